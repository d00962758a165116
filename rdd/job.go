package rdd

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/crossplan"
	"github.com/gamelan-dataflow/gamelan/internal/audit"
	"github.com/gamelan-dataflow/gamelan/internal/callsite"
	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/executor"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/profile"
	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Job is a function from arguments A to a result R that can run anywhere.
type Job[A, R any] struct {
	name    string
	fn      func(*Context, A) (R, error)
	defined callsite.Call
	key     string // by which an executor finds it; empty if it could not
}

// Define names a job. Call it at package level, so that the job exists in
// every process that runs this binary.
func Define[A, R any](name string, fn func(*Context, A) (R, error)) *Job[A, R] {
	j := &Job[A, R]{name: name, fn: fn, defined: callsite.Here()}
	j.key = register(name, func(c *Context) error {
		_, err := j.call(c)
		return err
	})
	return j
}

// call runs the job function, on the calling goroutine.
func (j *Job[A, R]) call(c *Context) (R, error) {
	c.goroutine = callsite.Goroutine()
	call := callsite.Call{Func: "job " + j.name, Site: j.defined.Site}
	returned := false
	result, err := guarded(call, func() (result R, err error) {
		args, err := codec.Unmarshal[A](c.setup.Args)
		if err == nil {
			result, err = j.fn(c, args)
		}
		returned = true
		return result, err
	})
	if !returned {
		err = &causedError{describe(call, err), err}
	}
	return result, err
}

// Run runs the job and waits for it. Settings that no option gives come from
// the environment: GAMELAN_CLUSTER, GAMELAN_PLATFORM and the rest. When ctx
// ends, every task is stopped and no output that was being written is left.
func (j *Job[A, R]) Run(ctx context.Context, args A, opts ...RunOption) (R, error) {
	run, err := j.prepare(ctx, args, opts)
	if err != nil {
		var none R
		return none, err
	}
	run.execute(j.call)
	return run.Wait()
}

// Start is like [Job.Run], but returns at once. Its error is about the options.
func (j *Job[A, R]) Start(ctx context.Context, args A, opts ...RunOption) (*Run[R], error) {
	run, err := j.prepare(ctx, args, opts)
	if err == nil {
		go run.execute(j.call)
	}
	return run, err
}

func (j *Job[A, R]) prepare(ctx context.Context, args A, opts []RunOption) (*Run[R], error) {
	o := runOptionsOf(opts)
	config, s, err := o.resolve()
	if err != nil {
		return nil, err
	}
	if s.Args, err = codec.Marshal(args); err != nil {
		return nil, &Error{Site: j.defined.Site, Message: fmt.Sprintf("the arguments of job %s: %v", j.name, err)}
	}
	if s.Settings.Digest {
		if err := j.checkReplayable(); err != nil {
			return nil, err
		}
	}
	if o.report != "" {
		// A report that cannot be written is better found out before the work than after.
		if err := os.WriteFile(o.report, nil, 0o666); err != nil {
			return nil, &Error{Message: "writing the report: " + err.Error()}
		}
	}
	trail := audit.From(ctx)
	s.Settings.Audit, s.Settings.Profile = trail != nil, o.profile != ""
	config.Settings, config.Job.ID, config.Job.Name, config.Job.Dir = s.Settings, s.Run, j.name, s.Dir
	if config.Job.Setup, err = codec.Marshal(executorSetup{Job: j.key, Setup: s}); err != nil {
		return nil, err
	}
	files, routes := storage.NewFiles(s.Dir), http.NewServeMux()
	outputs := output.New(files)
	files.Routes(routes)
	outputs.Routes(routes)
	config.Files, config.Routes = files, routes
	var profiles *profile.Run
	if o.profile != "" {
		if profiles, err = profile.Start(o.profile, routes); err != nil {
			return nil, &Error{Message: err.Error()}
		}
	}
	display := o.newDisplay(&config)
	run := driver.Start(ctx, config)
	if err := o.watch(run, config, display); err != nil {
		if profiles != nil {
			err = errors.Join(err, profiles.Stop())
		}
		run.Close(err)
		run.Cancel(err)
		return nil, err
	}
	return &Run[R]{
		c:       &Context{setup: s, files: files, outputs: outputs, ctx: run.Context(), driver: run, secrets: config.Job.Secrets, causes: map[*Error]error{}, trail: trail},
		options: o, profiles: profiles, display: display, done: make(chan struct{}),
	}, nil
}

func (j *Job[A, R]) checkReplayable() error {
	switch {
	case !initialised.Load():
		return &Error{Site: callsite.Here().Site, Message: "a run with a cluster needs rdd.Init() as the first call of main or TestMain, " +
			"so that workers can start this program as an executor"}
	case j.key == "":
		return &Error{Site: j.defined.Site, Message: fmt.Sprintf(
			"job %s was defined after rdd.Init, so executors would not know it; call Define at package level", j.name)}
	}
	return nil
}

const defaultCollectLimit = 1 << 30

// resolve checks the options, and fills in what they leave out.
func (o runOptions) resolve() (driver.Config, setup, error) {
	config := driver.Config{Cluster: o.cluster, ScratchDir: o.scratchDir, StateDir: o.stateDir, Warn: o.warn}
	s := setup{
		Run:       cmp.Or(o.runID, lineage.JobID(strings.ToLower(rand.Text()[:16]))),
		SplitSize: o.splitSize, CollectLimit: cmp.Or(o.collectLimit, defaultCollectLimit), Overwrite: o.overwrite,
	}
	switch platform := crossplan.Platform(o.platform); platform {
	case "", "auto":
	case crossplan.Local, crossplan.Cluster:
		config.Platform = platform
	default:
		return config, s, fmt.Errorf("unknown platform %q: use auto, local or cluster", o.platform)
	}
	if s.Pushdown = cmp.Or(o.pushdown, "auto"); !slices.Contains([]string{"auto", "always", "never"}, s.Pushdown) {
		return config, s, fmt.Errorf("unknown pushdown %q: use auto, always or never", o.pushdown)
	}
	var err error
	if config.Job.Secrets, err = secret.FromEnvironment(o.secrets); err != nil {
		return config, s, err
	}
	if config.Detached, err = remote.Detached(); err != nil {
		return config, s, &Error{Message: err.Error()}
	} else if config.Detached != nil {
		if config.Platform == crossplan.Local {
			return config, s, errors.New("a detached job runs on the cluster; leave out --platform local")
		}
		config.Platform, s.Run, s.Detached = crossplan.Cluster, config.Detached.ID, true
	}
	if config.Platform == crossplan.Cluster && !config.HasCluster() {
		return config, s, errors.New("the platform is cluster, but no cluster is given: pass --cluster or set GAMELAN_CLUSTER")
	}
	if s.SkipBadRows = o.badRows == "skip"; !s.SkipBadRows && cmp.Or(o.badRows, "fail") != "fail" {
		return config, s, fmt.Errorf("unknown way with bad rows %q: use fail or skip", o.badRows)
	}
	s.BadRowsDir = o.badRowsDir
	if s.SplitSize < 0 || s.CollectLimit < 0 {
		return config, s, errors.New("a split size or a collect limit is less than 1 byte")
	}
	if o.timeout < 0 {
		return config, s, fmt.Errorf("a timeout of %v is negative", o.timeout)
	}
	engine, err := o.pickEngine()
	if err != nil {
		return config, s, err
	}
	config.Engine = engine.engine
	if s.Dir, err = os.Getwd(); err != nil {
		return config, s, err
	}
	s.Settings = executor.Settings{Digest: config.HasCluster() && config.Platform != crossplan.Local}
	if o.checkpointDir != "" {
		if err := storage.CheckPath(o.checkpointDir); err != nil {
			return config, s, fmt.Errorf("the folder for checkpoints: %w", err)
		}
		s.Settings.CheckpointDir = storage.Resolve(storage.Resolve(s.Dir, o.checkpointDir), "gamelan-"+string(s.Run))
	}
	s.Settings.Compression, err = shuffle.ParseCompression(cmp.Or(o.compression, "s2"))
	return config, s, err
}
