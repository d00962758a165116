package sqlcommand

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/table"
)

// flags are the command's own, beside those of every job.
type flags struct {
	Query  string   `arg:"" optional:"" help:"One SELECT, in PostgreSQL's dialect."`
	File   string   `placeholder:"FILE" help:"Read the query from this file, or from standard input if it is -."`
	Table  []string `sep:"none" placeholder:"NAME=PATH" help:"A table: a file, folder or glob of .csv, .tsv, .jsonl or .parquet. May be repeated."`
	DB     []string `sep:"none" placeholder:"NAME=URL" help:"A database, whose tables are NAME.table: sqlite:PATH, postgres://…, mysql://…, sc://… for Spark, or env:VARIABLE for a URL that is kept there. May be repeated."`
	Schema []string `sep:"none" placeholder:"NAME=COLUMNS" help:"A table's columns, such as orders='id bigint, total numeric(12,2)'. Default: inferred."`
	Read   []string `sep:"none" placeholder:"NAME.OPTION[=VALUE]" help:"How a table is read, such as orders.separator=';'. The options are format, types, merge-columns, separator, record-separator, no-header, null-text, skip-lines, encoding, decimal-mark, thousands-mark, date-layout, no-quotes, trim-space and record-limit."`
	Param  []string `sep:"none" placeholder:"VALUE" help:"The value of $$1, then of $$2, and so on."`
	Format string   `placeholder:"FORMAT" help:"table, csv, tsv or jsonl; with --out, also parquet. Default: table; with --out, by its extension, or else csv."`
	Out    string   `placeholder:"DIR" help:"Write the result to this folder, and not to standard output."`
}

// queryLast keeps a query that starts with a comment from being taken for a flag.
func queryLast(args []string) []string {
	i := slices.IndexFunc(args, commentFirst.MatchString)
	if i < 0 || slices.Contains(args, "--") {
		return args
	}
	return slices.Concat(args[:i], args[i+1:], []string{"--", args[i]})
}

var (
	commentFirst = regexp.MustCompile(`^--[^=]*\s`)
	plainName    = regexp.MustCompile(`^[\pL\pN_][\pL\pN_$ -]*$`)
)

// named cuts a flag's value into a name and the rest. A bad value is not
// repeated, since it may be a URL.
func named(flag, value, shape string) (name, rest string, err error) {
	name, rest, _ = strings.Cut(value, "=")
	if !plainName.MatchString(name) || rest == "" {
		return "", "", fmt.Errorf("%s takes %s, with a name of letters, digits and '_'", flag, shape)
	}
	return name, rest, nil
}

// request returns all of the job's arguments but its databases, and a query in a file.
func (f flags) request() (r request, err error) {
	r = request{Query: f.Query, Params: f.Param, Out: f.Out}
	if (f.Query == "") == (f.File == "") {
		return r, errors.New("give either a query or --file (see --help)")
	}
	for _, value := range f.Table {
		var t file
		if t.Name, t.Path, err = named("--table", value, "NAME=PATH"); err != nil {
			return r, err
		} else if r.file(t.Name) != nil {
			return r, fmt.Errorf("two tables are named %s", t.Name)
		}
		r.Files = append(r.Files, t)
	}
	reads := slices.Clone(f.Read)
	for _, value := range f.Schema {
		name, columns, err := named("--schema", value, "NAME=COLUMNS")
		if err != nil {
			return r, err
		}
		reads = append(reads, name+".schema="+columns)
	}
	for _, read := range reads {
		if err := r.addOption(read); err != nil {
			return r, err
		}
	}
	return r, r.setFormat(table.Format(f.Format))
}

func (r *request) file(name string) *file {
	if i := slices.IndexFunc(r.Files, func(f file) bool { return f.Name == name }); i >= 0 {
		return &r.Files[i]
	}
	return nil
}

func (r *request) addOption(read string) error {
	key, value, _ := strings.Cut(read, "=")
	name, opt, ok := strings.Cut(key, ".")
	t := r.file(name)
	if !ok {
		return errors.New("--read takes NAME.OPTION or NAME.OPTION=VALUE, such as orders.separator=';'")
	} else if t == nil {
		return fmt.Errorf("the option %s is for %s, which no --table names", opt, name)
	}
	t.Options = append(t.Options, option{opt, value})
	_, err := t.readOptions()
	return err
}

var fileFormats = []table.Format{table.CSV, table.TSV, table.JSONLines, table.Parquet}

func (r *request) setFormat(given table.Format) error {
	if given != "" && given != table.Aligned && !slices.Contains(fileFormats, given) {
		return fmt.Errorf("unknown format %q: use table, csv, tsv, jsonl or parquet", given)
	}
	if r.Out == "" {
		if r.Format = cmp.Or(given, table.Aligned); given == table.Parquet {
			return errors.New("--format parquet needs --out")
		}
		return nil
	}
	name := strings.ToLower(path.Base(r.Out))
	if ext := path.Ext(name); compressions[ext] != nil {
		name, r.Compression = strings.TrimSuffix(name, ext), ext
	}
	r.Format = cmp.Or(given, table.CSV)
	switch implied := table.Format(strings.TrimPrefix(path.Ext(name), ".")); {
	case given == table.Aligned:
		return errors.New("--out writes csv, tsv, jsonl or parquet; the format table is only printed")
	case given == "" && slices.Contains(fileFormats, implied):
		r.Format = implied
	case given == "" && (implied == "json" || implied == "ndjson"):
		r.Format = table.JSONLines
	}
	return nil
}

// urls returns each database's URL, and adds only its name to the request.
func (f flags) urls(r *request) (map[string]string, error) {
	found := map[string]string{}
	for _, value := range f.DB {
		name, url, err := named("--db", value, "NAME=URL")
		if err != nil {
			return nil, err
		} else if found[name] != "" || r.file(name) != nil {
			return nil, fmt.Errorf("two tables or databases are named %s", name)
		}
		if variable, ok := strings.CutPrefix(url, "env:"); ok {
			if url = os.Getenv(variable); url == "" {
				return nil, fmt.Errorf("--db %s: the environment variable after env: is not set", name)
			}
		}
		found[name], r.Databases = url, append(r.Databases, name)
	}
	return found, nil
}

// readQuery reads enough of an endless file for it to be refused as too long.
func readQuery(name string) (string, error) {
	const enough = 2 << 20
	in := os.Stdin
	if name != "-" {
		var err error
		if in, err = os.Open(name); err != nil {
			return "", err
		}
		defer in.Close()
	}
	text, err := io.ReadAll(io.LimitReader(in, enough))
	return strings.TrimPrefix(string(text), "\ufeff"), err
}
