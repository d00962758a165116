package watch

import (
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// jobVariable makes the test program a job's.
const jobVariable = "WATCH_TEST_JOB"

// markup would show as an image and set a variable, if it were taken for HTML.
const markup = `<img src=x onerror="window.injected=1">`

type args struct {
	Gate  string // a file whose arrival lets the later tasks end
	Then  string // what they do next
	Input string
}

const partitions, quick = 8, 4

func await(t *rdd.Task, file string) error {
	for {
		if _, err := os.Stat(file); err == nil {
			return nil
		}
		select {
		case <-t.Context().Done():
			return t.Context().Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// sumBehindGate adds up 0 to 7,999 through a shuffle.
func sumBehindGate(c *rdd.Context, a args) (int64, error) {
	held := rdd.MapPartitions(rdd.Range(c, 8000, rdd.Partitions(partitions)), func(t *rdd.Task, rows iter.Seq[int64], emit func(int64)) error {
		fmt.Println("partition", t.Partition(), "says", markup)
		if t.Partition() >= quick {
			if err := await(t, a.Gate); err != nil {
				return err
			}
			if err := goOn(t, a); err != nil {
				return err
			}
		}
		for row := range rows {
			emit(row)
		}
		return nil
	}, rdd.Named("<b>held</b>"))
	return held.Repartition(2).Reduce(func(x, y int64) int64 { return x + y })
}

func goOn(t *rdd.Task, a args) error {
	switch a.Then {
	case "chatter":
		for i := range 10 {
			fmt.Println("out", t.Partition(), i)
		}
		log.SetFlags(0)
		log.Print("logged ", t.Partition())
		fmt.Fprintln(os.Stderr, "err", t.Partition())
		return await(t, a.Gate+"2")
	case "exit":
		fmt.Fprintln(os.Stderr, "last words")
		os.Exit(1)
	case "log":
		log.Fatal("last words")
	case "fail":
		return errors.New(markup)
	}
	return nil
}

type number struct{ N int64 }

func picky(n int64) int64 { return 100 / (n - 1841) }

var (
	gated  = rdd.Define("gated", sumBehindGate)
	script = rdd.Define("<script>", sumBehindGate)

	// parse fails on the number 1841.
	parse = rdd.Define("parse", func(c *rdd.Context, a args) (int64, error) {
		var numbers rdd.Dataset[number]
		switch filepath.Ext(a.Input) {
		case ".csv":
			numbers = rdd.ReadCSV[number](c, a.Input)
		default:
			numbers = rdd.ReadJSONLines[number](c, a.Input)
		}
		return rdd.TryMap(numbers, func(row number) (int64, error) {
			if row.N == 1841 && a.Then == "fail" {
				return 0, errors.New("an unlucky number")
			}
			return picky(row.N), nil
		}).Count()
	})
)

func TestMain(m *testing.M) {
	rdd.Init()
	switch os.Getenv(jobVariable) {
	case "gated":
		rdd.Main(gated)
	case "parse":
		rdd.Main(parse)
	default:
		m.Run()
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
