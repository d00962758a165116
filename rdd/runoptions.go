package rdd

import (
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/console"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// RunOption adjusts one run of a job. It overrides the environment variable
// of the same meaning.
type RunOption interface{ runOption(*runOptions) }

// EngineOption adjusts an [Engine]. As a [RunOption], it gives the run an
// engine of its own.
type EngineOption interface {
	RunOption
	engineOption(*runOptions)
}

type runOptions struct {
	cluster, platform, compression string
	pushdown                       string
	badRows, badRowsDir            string
	checkpointDir, scratchDir      string
	slots                          int
	memory                         int64
	splitSize, collectLimit        int64
	overwrite                      bool
	secrets                        []string
	timeout                        time.Duration
	engine                         *Engine
	explain                        io.Writer
	explainPicture, stateDir       string
	report                         string
	progress                       console.Mode  // "" for no display at all
	ui                             string        // the address of the run's own page; "" for none
	runID                          lineage.JobID // "" for a random one
	profile                        string
	warn                           func(string)
}

type runOption func(*runOptions)

func (f runOption) runOption(o *runOptions)    { f(o) }
func (f runOption) engineOption(o *runOptions) { f(o) }

// Cluster names the file with a cluster's addresses and credentials, as
// --cluster does. With "", nothing leaves the process.
func Cluster(file string) RunOption { return runOption(func(o *runOptions) { o.cluster = file }) }

// Platform says where operators run: "auto", "local" or "cluster".
func Platform(name string) RunOption { return runOption(func(o *runOptions) { o.platform = name }) }

// Pushdown says whether databases do more than scan their tables: "auto" (the
// default), "always" or "never". It changes no answer.
func Pushdown(mode string) RunOption { return runOption(func(o *runOptions) { o.pushdown = mode }) }

// Slots sets how many tasks run at once in this process. The default is one
// for each core.
func Slots(n int) EngineOption { return runOption(func(o *runOptions) { o.slots = n }) }

// Memory sets the bytes that the engine works within. The default is 512 MiB a
// slot, and 1 GiB for a single one, up to half of the machine's memory.
func Memory(bytes int64) EngineOption { return runOption(func(o *runOptions) { o.memory = bytes }) }

// OnEngine runs the job's local tasks on an engine that other runs may share.
func OnEngine(e *Engine) RunOption { return runOption(func(o *runOptions) { o.engine = e }) }

// Compression sets how blocks are compressed: "s2" (the default), "zstd" or "none".
func Compression(name string) RunOption {
	return runOption(func(o *runOptions) { o.compression = name })
}

// CheckpointDir names the folder for [Dataset.Checkpoint], which the driver and
// every worker must share, or an s3:// URL.
func CheckpointDir(dir string) RunOption {
	return runOption(func(o *runOptions) { o.checkpointDir = dir })
}

// ScratchDir names the folder in which local tasks keep what does not fit in
// memory. The default is the system's folder for temporary files.
func ScratchDir(dir string) RunOption { return runOption(func(o *runOptions) { o.scratchDir = dir }) }

// CollectLimit sets the most bytes of rows that an action brings to the
// driver at once. The default is 1 GiB.
func CollectLimit(bytes int64) RunOption {
	return runOption(func(o *runOptions) { o.collectLimit = bytes })
}

// Secret passes the named environment variables to this run's executors, which
// otherwise see none of the driver's. Masters keep the values only encrypted, and
// they are blanked out of errors, logs and reports.
func Secret(names ...string) RunOption {
	return runOption(func(o *runOptions) { o.secrets = append(o.secrets, names...) })
}

// Timeout fails the run, with an error that matches context.DeadlineExceeded,
// if it lasts longer than d. Zero is no limit.
func Timeout(d time.Duration) RunOption { return runOption(func(o *runOptions) { o.timeout = d }) }

// Explain writes to w, when the run ends, where each operator ran and why.
func Explain(w io.Writer) RunOption { return runOption(func(o *runOptions) { o.explain = w }) }

// ExplainPicture draws to a file, when the run ends, the operators and where each ran.
func ExplainPicture(file string) RunOption {
	return runOption(func(o *runOptions) { o.explainPicture = file })
}

// StateDir names the folder in which the planner keeps what earlier runs
// measured. The default is under the user's cache folder.
func StateDir(dir string) RunOption { return runOption(func(o *runOptions) { o.stateDir = dir }) }

// Report writes the run's figures to a file as JSON, on failure too.
func Report(file string) RunOption { return runOption(func(o *runOptions) { o.report = file }) }

// Profile writes pprof profiles of CPU and heap to a folder: of this process, and
// of each executor on the cluster. A process can profile one run at a time.
func Profile(dir string) RunOption { return runOption(func(o *runOptions) { o.profile = dir }) }

// BadRows says what a row that cannot be parsed does in every read of a run:
// "fail" (the default) or "skip".
func BadRows(mode string) RunOption { return runOption(func(o *runOptions) { o.badRows = mode }) }

// dualOption serves one call, or every call of a run.
type dualOption struct {
	option
	run runOption
}

func (d dualOption) runOption(o *runOptions) { d.run(o) }

// SplitSize sets how many bytes of input a task reads, for one read or for a
// whole run. The default is a 32nd of the input, within 2 to 64 MiB.
func SplitSize(bytes int64) interface {
	ReadOption
	RunOption
} {
	return dualOption{
		func(o *options) {
			o.require(bytes > 0, "a split size of %d bytes is less than 1", bytes)
			o.read.splitSize = max(0, bytes)
		},
		func(o *runOptions) { o.splitSize = bytes },
	}
}

// Overwrite lets one write, or every write of a run, replace an existing output.
func Overwrite() interface {
	WriteOption
	RunOption
} {
	return dualOption{writeMode(output.Overwrite), func(o *runOptions) { o.overwrite = true }}
}

func runOptionsOf(opts []RunOption) runOptions {
	o := runOptions{
		cluster:       os.Getenv("GAMELAN_CLUSTER"),
		platform:      os.Getenv("GAMELAN_PLATFORM"),
		pushdown:      os.Getenv("GAMELAN_PUSHDOWN"),
		checkpointDir: os.Getenv("GAMELAN_CHECKPOINT_DIR"),
		scratchDir:    os.Getenv("GAMELAN_SCRATCH_DIR"),
		stateDir:      os.Getenv("GAMELAN_STATE_DIR"),
		warn:          func(message string) { slog.Warn("gamelan: " + message) },
	}
	for _, opt := range opts {
		opt.runOption(&o)
	}
	return o
}
