package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// cores is what every engine gets: as threads of one process, or as that many workers of one core.
const cores = "2"

// minInputSize keeps scaled inputs large enough for every job; kmeans starts from 16 points.
const minInputSize = 1000

// A suite is one invocation of the benchmarks.
type suite struct {
	options
	launcher
	source    string // the folder bench
	workloads []workload
	results   results
}

// prepare does all that must not be timed: it installs, compiles, generates and computes the reference answers.
func prepare(ctx context.Context, opts options, scratch string) (*suite, error) {
	source, err := filepath.Abs("bench")
	if err != nil {
		return nil, err
	}
	s := &suite{options: opts, source: source, results: results{}}
	s.launcher = launcher{scratch: scratch, env: environment(scratch, opts.Peers)}
	if s.Scale != 1 {
		s.Data = s.temp("data")
	}
	if !exists(s.script("spark.sh")) {
		return nil, fmt.Errorf("%s is missing; run the benchmarks from the repository's root", s.script("spark.sh"))
	}
	for _, w := range workloads {
		if !slices.Contains(s.Only, w.name) || !slices.ContainsFunc(s.Modes, w.runsIn) {
			continue
		}
		if !exists(s.example(w)) {
			return nil, fmt.Errorf("%s is missing; run `make build`", s.example(w))
		}
		s.workloads = append(s.workloads, w)
	}
	if (s.chose(tpchJob) || s.chose(pushdownJob)) && !exists(s.gamelan()) {
		return nil, fmt.Errorf("%s is missing; run `make build`", s.gamelan())
	}
	if len(s.workloads) == 0 && !slices.ContainsFunc([]string{pruningJob, tpchJob, pushdownJob}, s.chose) {
		return nil, fmt.Errorf("none of the jobs %v runs in the modes %v; change --only or --modes", s.Only, s.Modes)
	}
	if !s.NoPeers && (len(s.workloads) > 0 || s.chose(tpchJob)) {
		if err := s.preparePeers(ctx); err != nil {
			return nil, err
		}
	}
	if _, err := s.output(ctx, "go", "build", "-C", source, "-o", scratch+"/", "./gen", "./direct"); err != nil {
		return nil, err
	}
	for _, w := range s.workloads {
		if err := s.prepareWorkload(ctx, w); err != nil {
			return nil, err
		}
	}
	syscall.Sync() // or these files would be written back during timed runs
	return s, nil
}

// environment drops the caller's settings for the engines, and sends their temporary files to the scratch folder.
func environment(scratch, peers string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "GAMELAN_") || strings.HasPrefix(name, "SPARK_") ||
			slices.Contains([]string{"MEM_GB", "PARTS", "REPEAT"}, name)
	})
	return append(env, "TMPDIR="+scratch, "SPARK_LOCAL_DIRS="+scratch, "GAMELAN_STATE_DIR="+filepath.Join(scratch, "state"),
		"CORES="+cores, "PEERS="+peers, "PEER_JAR="+filepath.Join(scratch, peerJar))
}

const peerJar = "peer.jar"

func (s *suite) preparePeers(ctx context.Context) error {
	if !exists(s.duckdb()) {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return fmt.Errorf("%s holds no peers, and installing them takes micromamba; install it or pass --no-peers", s.Peers)
		}
		log.Printf("installing Spark and DuckDB in %s", s.Peers)
		// Unlike create, install leaves alone what an existing environment holds.
		verb := "create"
		if exists(filepath.Join(s.Peers, "conda-meta")) {
			verb = "install"
		}
		if _, err := s.output(ctx, "micromamba", verb, "-y", "-p", s.Peers, "-c", "conda-forge", "pyspark=4.1", "duckdb-cli=1.5"); err != nil {
			return err
		}
	}
	if !s.needsSpark() {
		return nil
	}
	if _, err := exec.LookPath("javac"); err != nil {
		return fmt.Errorf("%w; install JDK 17 or later for Spark, or pass --no-peers", err)
	}
	_, err := s.output(ctx, s.script("compile.sh"), s.temp(peerJar))
	return err
}

func (s *suite) prepareWorkload(ctx context.Context, w workload) error {
	for _, in := range w.inputs {
		if err := s.generate(ctx, in); err != nil {
			return err
		}
	}
	log.Printf("%s: computing the reference answer", w.name)
	_, err := s.output(ctx, s.temp("direct"), w.example, s.input(w), s.reference(w))
	return err
}

// generate writes a missing input under another name first, so that an interrupted run leaves no short file.
func (s *suite) generate(ctx context.Context, in input) error {
	path := filepath.Join(s.Data, in.file)
	if exists(path) {
		return nil
	}
	log.Printf("generating %s", path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial := path + ".partial"
	defer os.Remove(partial)
	if _, err := s.output(ctx, s.temp("gen"), in.kind, strconv.Itoa(max(int(in.size*s.Scale), minInputSize)), partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func (s *suite) needsSpark() bool {
	return !s.NoPeers && (s.chose(tpchJob) || slices.ContainsFunc(s.workloads, workload.hasSpark))
}

// chose reports whether to run one of the jobs that have a report of their own. They run only in local mode.
func (s *suite) chose(job string) bool {
	return slices.Contains(s.Only, job) && slices.Contains(s.Modes, local)
}

// skip passes over a job that lacks something, unless no other was asked for.
func (s *suite) skip(job, why string) error {
	if len(s.Only) == 1 {
		return fmt.Errorf("%s: %s", job, why)
	}
	fmt.Printf("\n%s was skipped: %s.\n", job, why)
	return nil
}

func (s *suite) temp(name string) string     { return filepath.Join(s.scratch, name) }
func (s *suite) script(name string) string   { return filepath.Join(s.source, "peers", name) }
func (s *suite) gamelan() string             { return filepath.Join(s.Bin, "gamelan") }
func (s *suite) duckdb() string              { return filepath.Join(s.Peers, "bin", "duckdb") }
func (s *suite) example(w workload) string   { return filepath.Join(s.Bin, "examples", w.example) }
func (s *suite) input(w workload) string     { return filepath.Join(s.Data, w.in) }
func (s *suite) reference(w workload) string { return s.temp("reference-" + w.name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
