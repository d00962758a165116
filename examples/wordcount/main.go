// Wordcount counts the words in text files, and writes "word<TAB>count" lines.
package main

import (
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Args are the job's flags.
type Args struct {
	In  string `required:"" help:"File, folder or glob to read."`
	Out string `required:"" help:"Folder to write."`
}

var wordCount = rdd.Define("wordcount", func(c *rdd.Context, a Args) (rdd.None, error) {
	ones := rdd.FlatMap(rdd.ReadText(c, a.In), func(line string, emit func(rdd.Pair[string, int])) {
		for word := range strings.FieldsSeq(line) {
			emit(rdd.KV(word, 1))
		}
	})
	counts := rdd.ReduceByKey(ones, func(x, y int) int { return x + y })
	lines := rdd.Map(counts, func(p rdd.Pair[string, int]) string { return p.Key + "\t" + strconv.Itoa(p.Value) })
	return rdd.None{}, rdd.WriteText(lines, a.Out)
})

func main() { rdd.Main(wordCount) }
