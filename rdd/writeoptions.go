package rdd

import (
	"github.com/gamelan-dataflow/gamelan/internal/output"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// writeOptions is what the options of one write come to.
type writeOptions struct {
	mode        output.Mode
	compression string // its extension
}

func writeMode(mode output.Mode) option {
	return func(o *options) {
		o.require(o.write.mode == output.Create || o.write.mode == mode, "a write takes only one of Overwrite, Append and ReplaceFolders")
		o.write.mode = mode
	}
}

// Append adds a write's files to what its folder holds, all at once. The folder
// need not exist. It overrules a run's [Overwrite].
func Append() WriteOption { return writeMode(output.Append) }

// ReplaceFolders replaces the key=value folders for which a write has rows, all
// at once, and keeps the output's others. The output need not exist. It
// overrules a run's [Overwrite].
func ReplaceFolders() WriteOption { return writeMode(output.ReplaceFolders) }

// Gzip compresses each file of a write with gzip, and adds ".gz" to its name.
func Gzip() WriteOption { return option(func(o *options) { o.write.compression = storage.Gzip }) }

// Zstd compresses each file of a write with zstd, and adds ".zst" to its name.
func Zstd() WriteOption { return option(func(o *options) { o.write.compression = storage.Zstd }) }
