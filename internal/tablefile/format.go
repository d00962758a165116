// Package tablefile is tables in files: CSV, TSV, JSON Lines and Parquet as
// sources of batches, with their schemas given or inferred, and as encoders of
// batches. Listing, cutting, compression, bad rows and publishing are rdd's.
//
// It is an engine part, not offered to users: it may change in any release.
package tablefile

import (
	"fmt"
	"path"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// Format is a format of files, and their extension.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONLines Format = "jsonl"
	Parquet   Format = "parquet"
)

var layouts = map[Format]inside.Layout{CSV: {Separator: ','}, TSV: {Separator: '\t'}, JSONLines: {Lines: true}, Parquet: {}}

func (f Format) check() error {
	if _, ok := layouts[f]; !ok {
		return fmt.Errorf("there is no format %q; use csv, tsv, jsonl or parquet", string(f))
	}
	return nil
}

var extensions = map[string]Format{
	".csv": CSV, ".tsv": TSV, ".jsonl": JSONLines, ".ndjson": JSONLines, ".json": JSONLines, ".parquet": Parquet,
}

// formatOf returns the format that the names of a path's files agree on.
func formatOf(named string, files []storage.File) (format Format, err error) {
	if len(files) == 0 {
		return "", fmt.Errorf("%s has no files to tell a format by", named)
	}
	for _, f := range files {
		name := strings.ToLower(f.Path)
		if f.Compressed() {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
		switch own := extensions[path.Ext(name)]; {
		case own == "":
			return "", fmt.Errorf("the name of %s does not end in .csv, .tsv, .jsonl or .parquet; "+
				"name the format, as with table.ReadCSV, or leave the file out with a glob", f.Path)
		case format != "" && own != format:
			return "", fmt.Errorf("%s and %s are in different formats; choose one with a glob, such as *.%s", files[0].Path, f.Path, format)
		default:
			format = own
		}
	}
	return format, nil
}
