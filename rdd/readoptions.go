package rdd

import (
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/csvstruct"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// readOptions is what the options of one read come to, whatever its format.
type readOptions struct {
	splitSize int64
	paths     []string
	keep      []func(key, value string) bool
	uncut     bool
	aside     func(*fileRead)
	custom    []any // from DecoderOption

	listed bool // whether files holds them already
	files  []storage.File
}

// AlsoRead adds more files, folders or globs to a read, after its own path. A
// file that several of them name is read once.
func AlsoRead(paths ...string) ReadOption {
	paths = slices.Clone(paths)
	return option(func(o *options) { o.read.paths = append(o.read.paths, paths...) })
}

// KeepFolders prunes a read: a folder named key=value is not even listed,
// unless keep accepts its value. Files under no folder of that key are read.
// keep runs on the driver, and gets "" for a value that is NULL.
func KeepFolders(key string, keep func(value string) bool) ReadOption {
	return option(func(o *options) {
		*o = o.with("pruned by", key)
		o.read.keep = append(o.read.keep, func(k, value string) bool { return k != key || keep(value) })
	})
}

// Uncut gives each file to its decoder in one piece. It is for formats that
// can only be read from their start.
func Uncut() ReadOption {
	return option(func(o *options) {
		*o = o.with("uncut", true)
		o.read.uncut = true
	})
}

// SetAside makes a read skip its bad rows, whatever the run's [BadRows] says,
// and sets *bad to a dataset of them. Computing that reads the files again.
func SetAside(bad *Dataset[BadRow]) ReadOption {
	return option(func(o *options) {
		o.require(bad != nil, "SetAside needs the address of a dataset")
		*o = o.with("bad rows", "aside")
		if bad != nil {
			o.read.aside = func(r *fileRead) { *bad = badRowsOf(r) }
		}
	})
}

// DecoderOption makes an option for a format of your own, which gets the value
// back from [DecoderOptions]. The description names the option, and must differ
// wherever the rows would. The built-in formats refuse such an option.
func DecoderOption[V any](description string, value V) ReadOption {
	return option(func(o *options) {
		*o = o.with("option", description)
		o.read.custom, o.format.unused = append(o.read.custom, value), append(o.format.unused, customPrefix+description)
	})
}

const customPrefix = "of another format, "

// DecoderOptions returns the values of type V that [DecoderOption] put in opts.
func DecoderOptions[V any](opts []ReadOption) (values []V) {
	for _, value := range gather(opts, ReadOption.readOption).read.custom {
		if v, ok := value.(V); ok {
			values = append(values, v)
		}
	}
	return values
}

// formatOptions is what the options of the built-in formats come to.
type formatOptions struct {
	unused []string // the names of those that no format has taken

	text            records.Options
	recordSeparator string
	csv             csvstruct.Format
}

// formatOption is an option that only some formats take.
func formatOption(name string, value any, set func(*options)) option {
	return func(o *options) {
		*o = o.with(name, fmt.Sprintf("%#v", value))
		o.format.unused = append(o.format.unused, name)
		set(o)
	}
}

// take says which format options an operator honours.
func (o *options) take(names ...string) {
	o.format.unused = slices.DeleteFunc(o.format.unused, func(name string) bool { return slices.Contains(names, name) })
}

// Encoding names the encoding of text, CSV or JSON files as a web page would:
// "windows-1252", "latin1", "utf-16le", "shift_jis" and so on. A file's byte
// order mark overrides it. A file that is not UTF-8 is read by one task.
func Encoding(name string) ReadOption {
	return formatOption("Encoding", name, func(o *options) {
		var err error
		o.format.text.Encoding, err = records.FindEncoding(name)
		o.require(err == nil, "%w", err)
	})
}

// RecordLimit sets the most bytes that a line, a record or a whole file may
// have: 64 MiB by default, and 1 GiB at most. A longer one fails the job.
func RecordLimit(bytes int) ReadOption {
	return formatOption("RecordLimit", bytes, func(o *options) {
		o.require(bytes >= 1 && bytes <= records.MaxLimit, "a record limit of %d bytes is outside the limits of 1 byte to 1 GiB", bytes)
		o.format.text.Limit = bytes
	})
}

// RecordSeparator sets what ends a record of text or JSON, in place of "\n" and
// "\r\n". If it can overlap itself, as "\n\n" can, each file is read by one task.
func RecordSeparator(separator string) ReadOption {
	return formatOption("RecordSeparator", separator, func(o *options) {
		o.require(separator != "", "the record separator is empty")
		o.format.recordSeparator = separator
	})
}
