// Package rdd runs jobs over typed, immutable, partitioned datasets: on the
// goroutines of this process, or on a cluster when that is faster.
//
// A job is a function, given a name by [Define] and run by [Main] or [Job.Run].
// In it, sources such as [ReadText] make a [Dataset]; transformations such as
// [Map] and [ReduceByKey] make others, and compute nothing; actions such as
// [Dataset.Collect] and [WriteText] do the work. A mistake in a transformation
// is reported by the next action that needs it, with the line that made it.
//
// # The replay rule
//
// Closures reach a cluster by replay: each worker runs the same binary and the
// same job function, and is handed the results of the actions that have
// finished. So:
//
//   - A job function depends only on its arguments, the results of its actions
//     and [Once]. Clocks, random numbers, the environment and files are read
//     inside Once.
//   - Its effects belong in Once, or in its caller.
//   - Closures read what they capture, and do not assign to it. A [Counter]
//     counts.
//
// Package rddtest checks a job against the rule.
//
// # Rows and keys
//
// A row is any Go value made of numbers, strings, times, arrays, slices, maps,
// pointers and structs, with unexported fields too. Functions, channels and
// interfaces cannot travel, and are refused. A row is read-only once emitted.
//
// A key holds no pointer or map. It has one meaning for grouping, joining and
// sorting: -0 equals 0, all NaNs are one key that sorts last, a time is its
// instant (and comes back in UTC), and a struct orders field by field.
package rdd
