// Package words counts words. It knows nothing of streams, and serves both
// streamcount and its backfill.
package words

import (
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Counts is words, each with a count.
type Counts = rdd.Dataset[rdd.Pair[string, int]]

// Count counts the words in some lines.
func Count(lines rdd.Dataset[string]) Counts {
	ones := rdd.FlatMap(lines, func(line string, emit func(rdd.Pair[string, int])) {
		for word := range strings.FieldsSeq(line) {
			emit(rdd.KV(word, 1))
		}
	})
	return rdd.ReduceByKey(ones, Add)
}

// Add joins two counts of a word.
func Add(x, y int) int { return x + y }

// Format returns "word<TAB>count" lines.
func Format(counts Counts) rdd.Dataset[string] {
	return rdd.Map(counts, func(p rdd.Pair[string, int]) string { return p.Key + "\t" + strconv.Itoa(p.Value) })
}
