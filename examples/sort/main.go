// Sort orders the lines of text files by their first ten bytes.
package main

import "github.com/gamelan-dataflow/gamelan/rdd"

// Args are the job's flags.
type Args struct {
	In  string `required:"" help:"File, folder or glob to read."`
	Out string `required:"" help:"Folder to write."`
}

var sortLines = rdd.Define("sort", func(c *rdd.Context, a Args) (rdd.None, error) {
	sorted := rdd.SortBy(rdd.ReadText(c, a.In), func(line string) string { return line[:min(len(line), 10)] })
	return rdd.None{}, rdd.WriteText(sorted, a.Out)
})

func main() { rdd.Main(sortLines) }
