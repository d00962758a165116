package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/gamelan-dataflow/gamelan/bench/launch"
)

// cores is what every engine gets: as threads of one process, or as that many workers of one core.
const cores = "2"

// minInputSize keeps scaled inputs large enough for every job; kmeans starts from 16 points.
const minInputSize = 1000

// A suite is one invocation of the benchmarks.
type suite struct {
	options
	launch.Launcher
	source  string // the folder bench
	setting string // of the runs that it makes
	results results
}

func newSuite(o options, l launch.Launcher) (s *suite, err error) {
	l.Env = append(l.Env, "CORES="+cores, "PEERS="+o.Peers, "PEER_JAR="+l.Temp(peerJar))
	s = &suite{options: o, Launcher: l}
	if s.Scale != 1 {
		s.Data = s.Temp("data")
	}
	if s.source, err = filepath.Abs("bench"); err != nil {
		return nil, err
	}
	if s.results, err = loadResults(s.Results, s.Scale); err != nil {
		return nil, err
	}
	if s.Print && len(s.results) == 0 {
		return nil, fmt.Errorf("%s holds no runs", s.Results)
	}
	if s.Again {
		maps.DeleteFunc(s.results, func(key entry, _ result) bool { return s.chosen(key) })
	}
	return s, nil
}

// prepare does all that must not be timed: it installs, compiles, generates and computes the reference answers.
func (s *suite) prepare(ctx context.Context) (err error) {
	if !launch.Exists(s.script("spark.sh")) {
		return fmt.Errorf("%s is missing; run the benchmarks from the repository's root", s.script("spark.sh"))
	}
	if len(s.results) == 0 && !s.needs(func(engine) bool { return true }) && !s.chose(pruningJob) && !s.chose(pushdownJob) {
		return fmt.Errorf("none of the jobs %v runs in the modes %v with the engines %v", s.Only, s.Modes, s.Engines)
	}
	inputs, programs := s.lackingWorkloads(), []string{s.gamelan()}
	for _, w := range inputs {
		programs = append(programs, s.example(w))
	}
	for _, program := range programs {
		if !launch.Exists(program) {
			return fmt.Errorf("%s is missing; run `make build`", program)
		}
	}
	if s.needs(engine.isPeer) {
		if err := s.preparePeers(ctx); err != nil {
			return err
		}
	}
	build := []string{"go", "build", "-C", s.source, "-o", s.Scratch + "/", "./gen", "./direct"}
	if s.lacksFresh(tasksJob, gamelan) {
		build = append(build, "./tasks")
	}
	if _, err := s.Output(ctx, build...); err != nil {
		return err
	}
	for _, w := range inputs {
		if err := s.prepareWorkload(ctx, w); err != nil {
			return err
		}
	}
	if s.setting, err = s.currentSetting(ctx); err != nil {
		return err
	}
	syscall.Sync() // or these files would be written back during timed runs
	return s.results.save(s.Results, s.Scale)
}

// lackingWorkloads returns those whose inputs and answers the runs still to be made need.
func (s *suite) lackingWorkloads() (lacking []workload) {
	for _, w := range workloads {
		first := w.small && (s.lacksFresh(firstResultJob, gamelan) || s.lacksFresh(firstResultJob, sparkRDD))
		if first || s.lacks(w, local, enginesIn[local]...) || s.lacks(w, clustered, enginesIn[clustered]...) {
			lacking = append(lacking, w)
		}
		if s.lacks(w, local, gamelanTenth) {
			lacking = append(lacking, w.tenth())
		}
	}
	return lacking
}

// needs reports whether an engine of some kind has a run still to make.
func (s *suite) needs(kind func(engine) bool) bool {
	for m, engines := range enginesIn {
		for _, e := range engines {
			if kind(e) && slices.ContainsFunc(workloads, func(w workload) bool { return s.lacks(w, m, e) }) {
				return true
			}
		}
	}
	return slices.ContainsFunc(tpchEngines, func(e engine) bool { return kind(e) && s.lacksTPCH(e) }) ||
		slices.ContainsFunc([]engine{gamelan, sparkRDD}, func(e engine) bool {
			return kind(e) && (s.lacksFresh(firstResultJob, e) || s.lacksFresh(tasksJob, e))
		})
}

const peerJar = "peer.jar"

func (s *suite) preparePeers(ctx context.Context) error {
	if !launch.Exists(s.duckdb()) {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return fmt.Errorf("%s holds no peers, and installing them takes micromamba; install it or pass --no-peers", s.Peers)
		}
		log.Printf("installing Spark and DuckDB in %s", s.Peers)
		// Unlike create, install leaves alone what an existing environment holds.
		verb := "create"
		if launch.Exists(filepath.Join(s.Peers, "conda-meta")) {
			verb = "install"
		}
		if _, err := s.Output(ctx, "micromamba", verb, "-y", "-p", s.Peers, "-c", "conda-forge", "pyspark=4.1", "duckdb-cli=1.5"); err != nil {
			return err
		}
	}
	if !s.needs(engine.isSpark) {
		return nil
	}
	if _, err := exec.LookPath("javac"); err != nil {
		return fmt.Errorf("%w; install JDK 17 or later for Spark, or pass --no-peers", err)
	}
	_, err := s.Output(ctx, s.script("compile.sh"), s.Temp(peerJar))
	return err
}

func (s *suite) prepareWorkload(ctx context.Context, w workload) error {
	for _, in := range w.inputs {
		if err := s.generate(ctx, in); err != nil {
			return err
		}
	}
	log.Printf("%s: computing the reference answer", w.name)
	_, err := s.Output(ctx, s.Temp("direct"), w.example, s.input(w), s.reference(w))
	return err
}

// generate writes a missing input under another name first, so that an interrupted run leaves no short file.
func (s *suite) generate(ctx context.Context, in input) error {
	path := filepath.Join(s.Data, in.file)
	if launch.Exists(path) {
		return nil
	}
	log.Printf("generating %s", path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial := path + ".partial"
	defer os.Remove(partial)
	if _, err := s.Output(ctx, s.Temp("gen"), in.kind, strconv.Itoa(max(int(in.size*s.Scale), minInputSize)), partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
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

func (s *suite) script(name string) string   { return filepath.Join(s.source, "peers", name) }
func (s *suite) gamelan() string             { return filepath.Join(s.Bin, "gamelan") }
func (s *suite) duckdb() string              { return filepath.Join(s.Peers, "bin", "duckdb") }
func (s *suite) example(w workload) string   { return filepath.Join(s.Bin, "examples", w.example) }
func (s *suite) input(w workload) string     { return filepath.Join(s.Data, w.in) }
func (s *suite) reference(w workload) string { return s.Temp("reference-" + w.name) }
