package rdd

import (
	"errors"
	"fmt"

	"github.com/gamelan-dataflow/gamelan/internal/graph"
)

// Option adjusts a source or a transformation.
type Option interface{ operatorOption(*options) }

// ReadOption adjusts how files are read.
type ReadOption interface{ readOption(*options) }

// WriteOption adjusts how files are written.
type WriteOption interface{ writeOption(*options) }

// CommonOption is an [Option], a [ReadOption] and a [WriteOption].
type CommonOption interface {
	Option
	ReadOption
	WriteOption
}

// options is what the options of one call come to.
type options struct {
	name       string
	partitions int
	params     string
	err        error

	// An operator that honours one of these clears it.
	descending, replacement bool

	placing placing
	read    readOptions
	write   writeOptions
	format  formatOptions
}

// option serves as every kind. The functions that return one narrow its type.
type option func(*options)

func (f option) operatorOption(o *options) { f(o) }
func (f option) readOption(o *options)     { f(o) }
func (f option) writeOption(o *options)    { f(o) }

func gather[O any](opts []O, apply func(O, *options)) (o options) {
	for _, opt := range opts {
		apply(opt, &o)
	}
	return o
}

func optionsOf(opts []Option) options { return gather(opts, Option.operatorOption) }

func (o options) label() graph.Label { return graph.Label{Name: o.name, Params: o.params} }

// with adds an argument that decides the operator's rows to its fingerprint.
func (o options) with(name string, value any) options {
	if o.params != "" {
		o.params += ", "
	}
	o.params += fmt.Sprint(name, " ", value)
	return o
}

// require makes the operator a mistake, unless ok.
func (o *options) require(ok bool, format string, args ...any) {
	if !ok && o.err == nil {
		o.err = fmt.Errorf(format, args...)
	}
}

// check reports an option that is wrong, or that the operator did not take.
func (o options) check() error {
	switch {
	case o.err != nil:
		return o.err
	case o.descending:
		return errors.New("the option Descending is for operators that sort")
	case o.replacement:
		return errors.New("the option WithReplacement is for operators that sample")
	case len(o.format.unused) > 0:
		return fmt.Errorf("this format does not take the option %s", o.format.unused[0])
	}
	return nil
}

// orderBy takes the option Descending.
func orderBy[T, K any](o *options, key func(T) K) *graph.Order[T] {
	descending := o.descending
	*o = o.with("descending", descending)
	o.descending = false
	return graph.OrderBy(key, descending)
}

// Partitions sets how many partitions a dataset has, or how many files a write
// makes. By default that follows from the input and the graph, never from the
// platform, so that placement changes no answer.
func Partitions(n int) CommonOption {
	return option(func(o *options) {
		o.require(n >= 1 && n <= graph.MaxPartitions, "%d partitions is outside the limits of 1 to %d", n, graph.MaxPartitions)
		if o.err == nil {
			o.partitions = n
		}
	})
}

// Named labels an operator in explanations, reports and messages.
func Named(name string) CommonOption { return option(func(o *options) { o.name = name }) }

// Descending reverses the order of a sort. Equal keys keep their order.
func Descending() Option { return option(func(o *options) { o.descending = true }) }

// WithReplacement lets a sample take a row more than once.
func WithReplacement() Option { return option(func(o *options) { o.replacement = true }) }
