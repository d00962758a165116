package stateops

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/driver"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// pinned keeps a state's files for the length of a run.
type pinned struct {
	http.Handler
	release func()
}

func (p pinned) Close() { p.release() }

// Committed returns a state of a stream's last commit, whose files stay until
// the run ends. Without a name, the stream must have just one.
func Committed(c *rdd.Context, dir, name string) (statestore.State, Stored, error) {
	run := bridge.Run(c)
	state, err := rdd.Once(c, func(ctx context.Context) (statestore.State, error) {
		if err := storage.CheckPath(dir); err != nil {
			return statestore.State{}, err
		}
		folder := statestore.Open(run.Files, storage.Resolve(run.Dir, dir))
		state, release, err := folder.Pin(ctx, func(r statestore.Record) (statestore.State, error) { return pick(r, dir, name) })
		if err == nil {
			run.Driver.Service("/pinned/"+rand.Text(), func() driver.Service { return pinned{http.NotFoundHandler(), release} })
		}
		return state, err
	})
	run.Files.Offer(state.Table.Files())
	return state, Stored{Files: run.Files, Table: state.Table}, err
}

func pick(r statestore.Record, dir, name string) (statestore.State, error) {
	names := slices.Sorted(maps.Keys(r.States))
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	state, found := r.States[name]
	switch {
	case found:
		return state, nil
	case len(names) == 0:
		return state, fmt.Errorf("the stream in %s has committed no state yet", dir)
	case name == "":
		return state, fmt.Errorf("the stream in %s has the states %s; name one, as in %s/%s", dir, strings.Join(names, ", "), dir, names[0])
	}
	return state, fmt.Errorf("the stream in %s has no state %q, but %s", dir, name, strings.Join(names, ", "))
}

// Place is a stream's state folder, and perhaps one of its states.
type Place struct{ Dir, Name string }

// Find says whether a path is a stream's state folder, or that and a state's
// name. If not, the place is zero.
func Find(c *rdd.Context, given string) (Place, error) {
	dir, name := path.Split(strings.TrimRight(given, "/"))
	places := []Place{{given, ""}}
	// No state has such a name, and on S3 each look takes a request.
	if likeFiles := strings.ContainsAny(name, ".*?[{"); likeFiles && s3.IsURL(given) {
		return Place{}, nil
	} else if dir != "" && !likeFiles {
		places = append(places, Place{strings.TrimSuffix(dir, "/"), name})
	}
	run := bridge.Run(c)
	return rdd.Once(c, func(ctx context.Context) (Place, error) {
		for _, p := range places {
			if storage.CheckPath(p.Dir) == nil && statestore.Open(run.Files, storage.Resolve(run.Dir, p.Dir)).Exists(ctx) {
				return p, nil
			}
		}
		return Place{}, nil
	})
}
