// Streamcount keeps wordcount's totals over the files that arrive in a folder,
// and writes them as "word<TAB>count" lines.
package main

import (
	"github.com/gamelan-dataflow/gamelan/examples/streamcount/words"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

// Args are the stream's flags, beside --state and --follow.
type Args struct {
	In  string `required:"" help:"Folder in which files arrive."`
	Out string `required:"" help:"Folder to replace with the totals."`
}

var streamCount = stream.Define("streamcount", func(b *stream.Batch, a Args) error {
	lines := stream.Files(b, "lines", a.In, rdd.ReadText)
	totals := stream.Merge(b, "counts", words.Count(lines), words.Add)
	if b.More() {
		return nil // the last batch of a backlog writes the totals
	}
	return rdd.WriteText(words.Format(totals.All()), a.Out, rdd.Overwrite())
})

func main() { stream.Main(streamCount) }
