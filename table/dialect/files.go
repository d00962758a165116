package dialect

import (
	"context"
	"errors"
)

// Mounter is the [Conn] of a database that reads and writes files, and so may
// share some with a job. Its dialect's [Traits] have SeesFiles.
type Mounter interface {
	// Mount returns a table of files that the engine has listed, or says why the
	// database would not find the same rows in them. The table has the files'
	// columns, in order; one that cannot be read alike is Unmapped. Any connection
	// must be able to read it. The name is for people.
	Mount(ctx context.Context, name string, files Files) (*Table, error)

	// Save writes a query's rows into a folder, as files whose names start with
	// "part-" and sort in the rows' order. If the database does not see the witness,
	// or fails for anything but the rows' values, the error matches [ErrCannotSave].
	Save(ctx context.Context, q Query, to Folder) error
}

// Folder is a place for a query's rows, which does not exist yet.
type Folder struct {
	Path    string
	Witness File // beside it

	// Format is "parquet", or "csv" with the very bytes that package table writes.
	Format string
	Names  []string // of the columns

	// Of CSV: the separator, and the line that starts each file that is not empty.
	Separator, Header string
}

// ErrCannotSave makes the engine fetch the rows, and write them itself.
var ErrCannotSave = errors.New("it cannot write there")

// Files is the files of a table.
type Files struct {
	// Format is "parquet" or "csv". CSV is in UTF-8, with a header in each file.
	// An empty field is NULL, and "" is the empty text.
	Format    string
	Separator string // of CSV
	Files     []File
	Columns   []Column // as the engine reads them
}

// File is a file as the driver sees it.
type File struct {
	Path     string // absolute
	Size     int64
	Modified int64 // in seconds since 1970
}
