// Package stream runs a job again and again over what is new.
//
// A stream's function describes one batch. Its sources, such as [Files], give the
// new rows as an ordinary dataset or table, to which every operator applies. What
// spans batches is state: [Merge], [Update], [Distinct] and [MergeWindows].
//
//	var totals = stream.Define("totals", func(b *stream.Batch, a Args) error {
//		lines := stream.Files(b, "lines", a.In, rdd.ReadText)
//		counts := stream.Merge(b, "counts", countWords(lines), add)
//		return rdd.WriteText(format(counts.Changed()), a.Out)
//	})
//
//	func main() { stream.Main(totals) }
//
// When the function returns, one record commits how far the sources were read,
// the new state, and the batch's output: every write of files that it made, and
// every [Upsert]. Output is published only then, and exactly once, wherever the
// process is killed. A write adds to its folder, unless it is given
// [rdd.Overwrite] or [rdd.ReplaceFolders]. Any other effect of the function may be
// repeated.
//
// Each batch is a run of its own, so the function is under rdd's rule: it depends
// only on its arguments, the results of its actions, and [rdd.Once].
//
// Sources, states and sinks have names, by which a rebuilt program finds what an
// earlier one left. A name is up to 64 letters, digits, '_' and '-'.
package stream
