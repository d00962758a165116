package dbtest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
)

// SparkHome returns SPARK_HOME, or else the installation of the spark-submit on
// PATH, or "".
func SparkHome() string {
	submit, err := exec.LookPath("spark-submit")
	if home := os.Getenv("SPARK_HOME"); home != "" || err != nil {
		return home
	}
	// That of a Python package would ask whichever Python is first on PATH.
	prefix := filepath.Dir(filepath.Dir(submit))
	if jars, _ := filepath.Glob(filepath.Join(prefix, "lib/python3*/site-packages/pyspark/jars")); len(jars) > 0 {
		return filepath.Dir(jars[0])
	}
	return filepath.Dir(filepath.Dir(find("spark-submit", "")))
}

// MortalSpark starts a server for one test, and returns its URL and what kills it.
func MortalSpark(t testing.TB) (url string, kill func()) {
	t.Helper()
	url, dir, err := startSpark()
	if errors.Is(err, errMissing) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(filepath.Join(dir, "pid"))
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	kill = sync.OnceFunc(func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
	t.Cleanup(kill)
	return url, kill
}

// startSpark runs the server as this user, so that it shares the tests' files.
// Its settings suit many small statements, and compile no code for them.
func startSpark() (url, dir string, err error) {
	home := SparkHome()
	if _, err := exec.LookPath("java"); home == "" || err != nil && os.Getenv("JAVA_HOME") == "" {
		return "", "", fmt.Errorf("Spark %w: conda-forge has it as pyspark, with openjdk; put both on PATH, or set SPARK_HOME", errMissing) //nolint:staticcheck // a name
	}
	if dir, err = scratch(); err == nil {
		dir, err = os.MkdirTemp(dir, "spark")
	}
	if err != nil {
		return "", "", err
	}
	url, err = place{dir: dir}.serve(Spark, "sc://127.0.0.1:%s", "KILL", func(port string) []string {
		command := []string{
			"sh", "-c", `echo $$ >pid; exec "$@"`, "sh",
			"env", "SPARK_HOME=" + home, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1", "SPARK_SCALA_VERSION=2.13",
			filepath.Join(home, "bin", "spark-submit"), "--master", "local[2]", "--driver-memory", "2g",
			"--class", "org.apache.spark.sql.connect.service.SparkConnectServer",
			"--driver-java-options", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Duser.timezone=America/Los_Angeles -Djava.io.tmpdir=" + dir,
		}
		for _, setting := range []string{
			"ui.enabled=false", "log.level=ERROR", "connect.grpc.binding.address=127.0.0.1", "connect.grpc.binding.port=" + port,
			"sql.ansi.enabled=false", "sql.shuffle.partitions=2", "sql.adaptive.enabled=false",
			"sql.codegen.wholeStage=false", "sql.codegen.factoryMode=NO_CODEGEN",
			// Long results then take several calls, as they do after two minutes by default.
			"connect.execute.reattachable.senderMaxStreamSize=1m",
		} {
			command = append(command, "-c", "spark."+setting)
		}
		return command
	})
	return url, dir, err
}

type sparkSession struct{ *sparkconnect.Session }

func dialSpark(url string) (session, error) {
	address, err := sparkconnect.Parse(url)
	if err != nil {
		return nil, err
	}
	s, err := sparkconnect.Open(context.Background(), address, "", map[string]string{
		"spark.sql.session.timeZone": "UTC", "spark.sql.variable.substitute": "false", "spark.sql.leafNodeDefaultParallelism": "1",
		"spark.sql.storeAssignmentPolicy": "LEGACY", // which converts strings
	})
	return sparkSession{s}, err
}

var sparkStatement = regexp.MustCompile("(?s)(?:[^;'`]|'(?:[^'\\\\]|\\\\.)*'|`[^`]*`)+")

func (s sparkSession) exec(statements string) error {
	for _, statement := range sparkStatement.FindAllString(statements, -1) {
		if _, err := s.Texts(context.Background(), statement); err != nil {
			return err
		}
	}
	return nil
}

// query gives no names of columns.
func (s sparkSession) query(statement string) (result Result, err error) {
	rows, err := s.Texts(context.Background(), statement)
	for _, fields := range rows {
		row := make([]sql.NullString, len(fields))
		for i, field := range fields {
			if field != nil {
				row[i] = sql.NullString{String: *field, Valid: true}
			}
		}
		result.Rows = append(result.Rows, row)
	}
	return result, err
}

func (s sparkSession) close() { _ = s.Close() }
