package rdd

// writeOptions is what the options of one write come to.
type writeOptions struct {
	overwrite bool
}
