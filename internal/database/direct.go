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
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/graph"
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/records"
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

// Save has a statement's database write its rows to a folder of "parquet", "csv"
// or "tsv", which the driver then publishes as it does any output. If the database
// cannot, it reports that nothing was done.
func (s *Statement) Save(dir, format string) (done bool, err error) {
	db := s.reading.db
	folder, ok := s.folder(format)
	if !ok || !db.Dialect.Traits().SeesFiles || dir == "" || s3.IsURL(dir) || storage.CheckPath(dir) != nil {
		return false, nil
	}
	run := bridge.Run(db.c)
	spec := output.Spec{Path: storage.Resolve(run.Dir, dir), Extension: "." + format}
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
		parts, err := s.stage(ctx, spec, folder)
		if len(parts) == 0 {
			return false, err
		}
		return true, write.Commit(ctx, parts, keep)
	})
}

// folder describes the files of a format, unless the engine is to write or refuse them.
func (s *Statement) folder(format string) (_ dialect.Folder, ok bool) {
	folder := dialect.Folder{Format: format}
	for _, c := range s.Columns {
		if slices.Contains(folder.Names, c.Name) {
			return folder, false
		}
		folder.Names = append(folder.Names, c.Name)
	}
	if separator, ok := map[string]byte{"csv": ',', "tsv": '\t'}[format]; ok {
		header := csvstruct.NewQuoter(csvstruct.Format{Dialect: records.Dialect{Separator: separator}}).Head(folder.Names)
		folder.Format, folder.Separator, folder.Header = "csv", string(rune(separator)), string(header)
	}
	return folder, folder.Format == "csv" || format == "parquet"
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
func (s *Statement) stage(ctx context.Context, spec output.Spec, folder dialect.Folder) ([]output.Part, error) {
	db, witness := s.reading.db, filepath.Join(spec.Staging(), "witness")
	if err := os.WriteFile(witness, []byte(rand.Text()), 0o666); err != nil {
		return nil, err
	}
	info, err := os.Stat(witness)
	if err != nil {
		return nil, err
	}
	folder.Witness = dialect.File{Path: witness, Size: info.Size(), Modified: info.ModTime().Unix()}
	var unable bool
	err = db.asMounter(ctx, func(m dialect.Mounter) error {
		folder.Path = filepath.Join(spec.Staging(), rand.Text())
		err := m.Save(ctx, s.complete(s.Queries[0], nil), folder)
		unable = errors.Is(err, dialect.ErrCannotSave)
		return err
	})
	if unable && ctx.Err() == nil {
		db.service.run.Driver.Warn(fmt.Sprintf("the result is written by the engine: %v", err))
		return nil, nil
	}
	if db.service.run.Driver.Sent(s.Report()); err != nil {
		return nil, err
	}
	return adopt(folder, spec)
}

// adopt makes staged parts of the files that a database has saved.
func adopt(folder dialect.Folder, spec output.Spec) (parts []output.Part, err error) {
	entries, err := os.ReadDir(folder.Path)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasPrefix(e.Name(), "part-") })
	for i, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("part-%0*d%s", max(5, len(strconv.Itoa(len(entries)-1))), i, spec.Extension)
		part, staged := output.Part{Name: name, Staged: name, Size: info.Size()}, filepath.Join(spec.Staging(), name)
		if part.Size > 0 {
			err = os.Rename(filepath.Join(folder.Path, entry.Name()), staged)
		} else {
			part.Size, err = int64(len(folder.Header)), os.WriteFile(staged, []byte(folder.Header), 0o666)
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}
