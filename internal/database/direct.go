package database

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Copies reports whether the database can write a statement's rows without returning them.
func (db *DB) Copies(from *Statement) bool {
	return from.reading.db.ID == db.ID && db.Dialect.Traits().Copies
}

// Copy is [DB.Write] for a statement that the database [DB.Copies].
func (db *DB) Copy(from *Statement, w dialect.Write) error {
	// The action's one task has nothing to stage, and its commit does the work.
	node := graph.New[batch.Batch](bridge.Run(db.c).Graph, graph.Label{Name: from.Name()}.Describe(1))
	node.Estimate, node.DriverOnly, node.Compute = 1, true, func(*graph.Task, int, func(batch.Batch)) {}
	return db.write(bridge.Dataset(db.c, node), w, from)
}

// Save has a statement's database write its rows to a folder of Parquet, which
// the driver then publishes as it does any output. If the database cannot, it
// reports that nothing was done.
func (s *Statement) Save(dir string) (done bool, err error) {
	db := s.reading.db
	if !db.Dialect.Traits().SeesFiles || dir == "" || s3.IsURL(dir) || storage.CheckPath(dir) != nil {
		return false, nil
	}
	run := bridge.Run(db.c)
	spec := output.Spec{Path: storage.Resolve(run.Dir, dir)}
	if run.Overwrite {
		spec.Mode = output.Overwrite
	}
	// With the same name, a later driver finds that the write was committed.
	if spec.Writer, err = rdd.Once(db.c, func(context.Context) (string, error) { return rand.Text(), nil }); err != nil {
		return false, err
	}
	keep := output.Kept{WorkingFolder: run.Dir, Inputs: slices.Values(s.files())}
	return rdd.Once(db.c, func(ctx context.Context) (done bool, err error) {
		write := output.New(run.Files).Write(spec)
		defer func() { err = errors.Join(err, write.Close(ctx)) }()
		if done, err = write.Check(ctx, keep); done || err != nil {
			return done, err
		} else if err := write.Begin(ctx); err != nil {
			return false, err
		}
		parts, err := s.stage(ctx, spec.Staging())
		if len(parts) == 0 {
			return false, err
		}
		return true, write.Commit(ctx, parts, keep)
	})
}

// files returns the paths of the files that a statement reads.
func (s *Statement) files() (paths []string) {
	for _, use := range s.Queries[0].Uses {
		for i := 0; use.Table.Files != nil && i < len(use.Table.Files.Files); i++ {
			paths = append(paths, use.Table.Files.Files[i].Path)
		}
	}
	return paths
}

// stage returns no parts if the database cannot write in the staging folder.
func (s *Statement) stage(ctx context.Context, staging string) (parts []output.Part, err error) {
	db, witness := s.reading.db, filepath.Join(staging, "witness")
	if err := os.WriteFile(witness, []byte(rand.Text()), 0o666); err != nil {
		return nil, err
	}
	info, err := os.Stat(witness)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, c := range s.Columns {
		names = append(names, c.Name)
	}
	var saved string
	var unable bool
	err = db.asMounter(ctx, func(m dialect.Mounter) error {
		saved = filepath.Join(staging, rand.Text())
		err := m.Save(ctx, s.complete(s.Queries[0], nil), names, saved, dialect.File{Path: witness, Size: info.Size(), Modified: info.ModTime().Unix()})
		unable = errors.Is(err, dialect.ErrCannotSave)
		return err
	})
	if unable && ctx.Err() == nil {
		db.service.run.Driver.Warn(fmt.Sprintf("the result is written through this process: %v", err))
		return nil, nil
	}
	if db.service.run.Driver.Sent(s.Report()); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(saved)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) != ".parquet" })
	if err != nil {
		return nil, fmt.Errorf("%s has saved the result, but not where this process sees it: %w", db.Name, err)
	}
	for i, entry := range entries {
		part := output.Part{Name: fmt.Sprintf("part-%0*d.parquet", max(5, len(strconv.Itoa(len(entries)-1))), i), Staged: entry.Name()}
		if info, err = entry.Info(); err == nil {
			part.Size, err = info.Size(), os.Rename(filepath.Join(saved, part.Staged), filepath.Join(staging, part.Staged))
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}
