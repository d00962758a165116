package rdd

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/alecthomas/kong"

	"github.com/gamelan-dataflow/gamelan/internal/console"
)

// engineFlags are the flags of every job.
type engineFlags struct {
	Cluster        string        `name:"cluster" env:"GAMELAN_CLUSTER" placeholder:"FILE" help:"A cluster's addresses and credentials. Without one, nothing leaves the process."`
	Platform       string        `name:"platform" env:"GAMELAN_PLATFORM" enum:"auto,local,cluster," default:"auto" help:"Where operators run: auto, local or cluster."`
	Pushdown       string        `name:"pushdown" env:"GAMELAN_PUSHDOWN" enum:"auto,always,never," default:"auto" help:"Whether databases do more than scan: auto, always or never."`
	Slots          int           `name:"slots" env:"GAMELAN_SLOTS" placeholder:"N" help:"Tasks at once in this process. Default: one for each core."`
	Memory         byteSize      `name:"memory" env:"GAMELAN_MEMORY" placeholder:"SIZE" help:"This process's budget, such as 256MiB. Default: 512MiB a slot, and at least 1GiB."`
	SplitSize      byteSize      `name:"split-size" placeholder:"SIZE" help:"Input bytes a task."`
	Overwrite      bool          `name:"overwrite" help:"Replace an existing output."`
	BadRows        string        `name:"bad-rows" enum:"fail,skip" default:"fail" help:"What a row that cannot be parsed does: fail or skip."`
	BadRowsDir     string        `name:"bad-rows-dir" placeholder:"DIR" help:"Skip rows that cannot be parsed, and write them to this folder with their place and reason."`
	Explain        bool          `name:"explain" help:"Print where each operator ran, and why, to standard error."`
	ExplainPicture string        `name:"explain-picture" placeholder:"FILE" help:"Draw the operators, and where each ran, to this file."`
	Report         string        `name:"report" placeholder:"FILE" help:"Write the run's figures as JSON, on failure too."`
	Progress       string        `name:"progress" env:"GAMELAN_PROGRESS" enum:"auto,plain,none," default:"auto" help:"How progress is shown: auto (bars on a terminal), plain or none."`
	UI             bool          `name:"ui" help:"Serve a web page of this run, and print its address."`
	UIListen       string        `name:"ui-listen" placeholder:"ADDRESS" help:"Like --ui, at a loopback address such as :8080. Default: a free port."`
	Profile        string        `name:"profile" placeholder:"DIR" help:"Write pprof profiles of CPU and heap to this folder, from the cluster's executors too."`
	StateDir       string        `name:"state-dir" env:"GAMELAN_STATE_DIR" placeholder:"DIR" help:"Where the planner keeps what earlier runs measured. Default: under the user's cache folder."`
	CheckpointDir  string        `name:"checkpoint-dir" env:"GAMELAN_CHECKPOINT_DIR" placeholder:"DIR" help:"Where checkpoints go: a folder that every worker shares, or an s3:// URL."`
	ScratchDir     string        `name:"scratch-dir" env:"GAMELAN_SCRATCH_DIR" placeholder:"DIR" help:"Where local tasks spill. Default: the folder for temporary files."`
	Compression    string        `name:"compression" enum:"s2,zstd,none" default:"s2" help:"How blocks are compressed: s2, zstd or none."`
	Secret         []string      `name:"secret" placeholder:"NAME" help:"Pass this environment variable to the job's processes on the cluster. May be repeated."`
	Timeout        time.Duration `name:"timeout" placeholder:"DURATION" help:"Fail the job if it runs longer than this, such as 30m."`
	CollectLimit   byteSize      `name:"collect-limit" placeholder:"SIZE" help:"The most that an action brings to the driver. Default: 1GiB."`
}

// options returns the flags that were set, as options.
func (f engineFlags) options() []RunOption {
	opts := []RunOption{
		Slots(f.Slots), Memory(int64(f.Memory)), SplitSize(int64(f.SplitSize)), CollectLimit(int64(f.CollectLimit)),
		Report(f.Report), Compression(f.Compression), Cluster(f.Cluster), Platform(f.Platform), Pushdown(f.Pushdown),
		CheckpointDir(f.CheckpointDir), ScratchDir(f.ScratchDir), BadRows(f.BadRows), BadRowsDir(f.BadRowsDir), Timeout(f.Timeout), Secret(f.Secret...),
		Profile(f.Profile), StateDir(f.StateDir), ExplainPicture(f.ExplainPicture),
	}
	opts = append(opts, runOption(func(o *runOptions) {
		o.progress, o.ui = cmp.Or(console.Mode(f.Progress), console.Auto), f.UIListen
		if f.UI {
			o.ui = cmp.Or(o.ui, ":0")
		}
	}))
	if f.Overwrite {
		opts = append(opts, Overwrite())
	}
	if f.Explain {
		opts = append(opts, Explain(os.Stderr))
	}
	return opts
}

// parseFlags fills in a job's arguments, through a pointer, and the engine's
// flags from a command line.
func parseFlags(name string, args any, commandLine []string) (engineFlags, error) {
	var flags engineFlags
	t := reflect.TypeOf(args).Elem()
	if t.Kind() != reflect.Struct {
		return flags, fmt.Errorf("rdd.Main makes flags of a struct's fields, and the job's arguments are %v", t)
	}
	own, err := kong.New(reflect.New(t).Interface())
	if err != nil {
		return flags, err
	}
	taken := map[string]bool{}
	for _, flag := range own.Model.Flags {
		for _, name := range append(flag.Aliases, flag.Name) {
			taken[name] = true
		}
	}

	// A flag that the job's own shadows keeps its environment variable, under
	// a name that nobody types.
	fields := reflect.VisibleFields(reflect.TypeFor[engineFlags]())
	for i, field := range fields {
		if name := field.Tag.Get("name"); taken[name] {
			fields[i].Tag = reflect.StructTag(fmt.Sprintf(`name:"gamelan-%s" env:%q hidden:""`, name, field.Tag.Get("env")))
		} else {
			fields[i].Tag += ` group:"Engine flags"`
		}
	}
	// Tags are no part of a struct's layout, so the two types convert.
	renamed := reflect.ValueOf(&flags).Convert(reflect.PointerTo(reflect.StructOf(fields)))
	parser, err := kong.New(args, kong.Name(name), kong.Embed(renamed.Interface()))
	if err == nil {
		_, err = parser.Parse(commandLine)
	}
	return flags, err
}
