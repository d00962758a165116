package stream

import (
	"context"
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/statestore"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

// Files returns the rows of the files under a folder, or that a glob matches,
// which no earlier batch had. read is any function that reads files, such as
// [rdd.ReadText], [rdd.ReadCSV] or [table.Read], and is given the path and options.
// One of your own must pass that path on unchanged.
//
// Files are taken whole, in the order of their names. One that is empty is left
// until it is not, and so on Linux is one that a process has open for writing, if
// the runner may ask. Otherwise, write a file under a name that starts with "."
// or "_", and rename it.
//
// A file that has been taken may be deleted. If its size or time changes, or
// another takes its name, the stream stops with an error. One that is renamed is
// a new file.
func Files[D any](b *Batch, name, path string, read func(*rdd.Context, string, ...rdd.ReadOption) D, opts ...rdd.ReadOption) (rows D) {
	// A table without new files finds its columns in an old one.
	_, isTable := any(rows).(table.Table)
	listed, err := b.newFiles(name, path, isTable)
	run := bridge.Run(b.c)
	// Only the driver lists files.
	if used := run.Files.Pin(path, listed.Files, bare(err), func() { rows = read(b.c, path, opts...) }); !used && run.Driver != nil {
		_ = b.refuse(fmt.Errorf("the function of the source %q did not read %s, and so cannot be kept to the new files; "+
			"have it pass its path on unchanged, at once, to a function such as rdd.ReadText", name, path))
	}
	if listed.Old {
		return any(any(rows).(table.Table).Limit(0)).(D)
	}
	return rows
}

// listing is a batch's files of one source.
type listing struct {
	Files []storage.File
	Old   bool // they stand in for none
	More  bool
}

func (b *Batch) newFiles(name, path string, needsOne bool) (listing, error) {
	mistake := b.claim("source", name)
	listed, err := rdd.Once(b.c, func(ctx context.Context) (l listing, err error) {
		if mistake != nil {
			return l, mistake
		}
		r := runnerOf(ctx)
		f, err := r.folderFeed(ctx, name, path)
		if err != nil {
			return l, err
		}
		files, taken, left := f.take(r.config.BatchSize)
		r.noteTake(name, take{f, taken, left, func(ctx context.Context) (statestore.Source, error) {
			return f.remember(ctx, r, files)
		}})
		if l = (listing{Files: files, More: left.any}); len(files) == 0 && needsOne {
			l.Files, err = f.sample(ctx, r)
			l.Old = len(l.Files) > 0
		}
		return l, err
	})
	b.more = b.more || listed.More
	return listed, b.fail(err)
}
