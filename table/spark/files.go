package spark

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// fileTable names the temporary view of some files, which every session makes anew.
func fileTable(name string, files *dialect.Files) *dialect.Table {
	return &dialect.Table{Name: fmt.Sprintf("%s#%08x", name, uint32(xxh3.HashString(fmt.Sprint(*files)))), Files: files}
}

func pathsOf(files []dialect.File) (paths []string) {
	for _, f := range files {
		if f.Size > 0 { // The driver has listed it, and a bare path may be on HDFS.
			f.Path = "file:" + f.Path
		}
		paths = append(paths, f.Path)
	}
	return paths
}

// view makes a table of files a temporary view. In that of CSV, all is text.
func (c *conn) view(ctx context.Context, t *dialect.Table) error {
	files := t.Files
	options := map[string]string{"datetimeRebaseMode": "CORRECTED", "int96RebaseMode": "CORRECTED"}
	if files.Format == "csv" {
		options = map[string]string{
			"header": "true", "enforceSchema": "false", "mode": "FAILFAST", "sep": files.Separator, "escape": `"`,
			"unescapedQuoteHandling": "RAISE_ERROR",
			// An empty field is read as this and so as NULL, while "" stays the empty text.
			"nullValue": "\x00\uffff",
			// Mount has checked that each line is a record, so that Spark can divide a file.
			"multiLine": strconv.FormatBool(files.Columns == nil),
		}
	}
	var schema []string
	if files.Columns != nil && files.Format == "csv" {
		for _, column := range files.Columns {
			schema = append(schema, quote(column.Name)+" STRING")
		}
	} else if files.Columns != nil {
		options["recursiveFileLookup"] = "true" // No folder makes a column.
	}
	rows := sparkconnect.Files(files.Format, strings.Join(schema, ", "), options, pathsOf(files.Files)...)
	return fault(c.session.View(ctx, quote(t.Name), rows))
}

// describeFiles describes a path that only Spark need see.
func (c *conn) describeFiles(ctx context.Context, format, path string) (*dialect.Table, error) {
	t := fileTable(path, &dialect.Files{Format: format, Separator: ",", Files: []dialect.File{{Path: path}}})
	if err := c.view(ctx, t); err != nil {
		return nil, err
	}
	if err := c.describeColumns(ctx, t); err != nil || format != "csv" {
		return t, err
	}
	return t, c.inferTypes(ctx, t)
}

// Mount implements [dialect.Mounter].
func (c *conn) Mount(ctx context.Context, name string, files dialect.Files) (*dialect.Table, error) {
	names := map[string]bool{}
	for _, column := range files.Columns {
		folded := strings.ToLower(column.Name)
		if names[folded] || strings.ContainsRune(folded, 0) {
			return nil, fmt.Errorf("it cannot have a column named %q beside the others", column.Name)
		}
		names[folded] = true
	}
	if err := c.sees(ctx, files.Files); err != nil {
		return nil, err
	}
	t := fileTable(name, &files)
	if files.Format == "csv" {
		for _, column := range files.Columns {
			column.Native, column.Opaque = "string", !has(column.Type)
			t.Columns = append(t.Columns, column)
		}
		return t, c.checkLines(ctx, files)
	}
	if err := c.view(ctx, t); err != nil {
		return nil, err
	}
	if err := c.describeColumns(ctx, t); err != nil {
		return nil, err
	}
	found := t.Columns
	t.Columns = nil
	for _, column := range files.Columns {
		i := slices.IndexFunc(found, func(c dialect.Column) bool { return c.Name == column.Name })
		// Spark takes INT96 for an instant, which in UTC is the same time.
		if i >= 0 && found[i].Note == "" &&
			(found[i].Type == column.Type || found[i].Type.Kind == dialect.TimestampTZ && column.Type.Kind == dialect.Timestamp) {
			column.Native = found[i].Native
		} else {
			column.Type = dialect.Type{}
		}
		t.Columns = append(t.Columns, column)
	}
	return t, nil
}

// sees has Spark's executors find each file, with the size and time that it has here.
func (c *conn) sees(ctx context.Context, files []dialect.File) error {
	const view = "`gamelan#files`"
	listing := sparkconnect.Files("binaryFile", "", map[string]string{"recursiveFileLookup": "true"}, pathsOf(files)...)
	if err := c.session.View(ctx, view, listing); err != nil {
		return fault(err)
	}
	rows, err := c.texts(ctx, "SELECT path, length, unix_seconds(modificationTime) FROM "+view)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, row := range rows {
		if u, err := url.Parse(row[0]); err == nil {
			seen[fmt.Sprintln(u.Path, row[1], row[2])] = true
		}
	}
	for _, f := range files {
		if !seen[fmt.Sprintln(f.Path, f.Size, f.Modified)] {
			return fmt.Errorf("it does not see the same %s", f.Path)
		}
	}
	if len(rows) != len(files) {
		return fmt.Errorf("it finds %d files, and not %d", len(rows), len(files))
	}
	return nil
}
