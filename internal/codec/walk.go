package codec

import (
	"errors"
	"fmt"
	"unsafe"
)

// maxMapDepth bounds maps within maps, the only nesting that uses the goroutine's stack.
const maxMapDepth = 10_000

var (
	errCyclic  = errors.New("the value is cyclic; replace the references that lead back, such as by ids")
	errTooDeep = fmt.Errorf("the value is cyclic or nests maps more than %d deep; flatten it", maxMapDepth)
)

// A walk visits one value of a recursive type, depth first, with a stack of its own. Other types need none: a nil
// walk postpones nothing.
type walk struct {
	pending   []visit
	trail     trail // of the span being visited
	mapDepth  int
	unclaimed int  // input bytes that no allocation has yet been justified by
	cyclic    bool // heapSize, which has no error to return, has met a cycle
}

type visit struct {
	span  span
	trail trail
}

// A trail finds cycles in constant space by Brent's method: it remembers the ancestor at the last depth that was a
// power of two. An endless descent is periodic, so it meets that ancestor again.
type trail struct {
	depth int
	mark  span
}

func (t trail) descend(s span) (trail, error) {
	if s == t.mark {
		return t, errCyclic
	}
	t.depth++
	if t.depth&(t.depth-1) == 0 {
		t.mark = s
	}
	return t, nil
}

// postpones reports whether s is to be visited later rather than at once.
func (w *walk) postpones(s span) bool { return w != nil && s.elem.deep && s.n > 0 }

// postpone schedules a visit to s, which is origin itself or a copy of it.
func (w *walk) postpone(s, origin span) error {
	t, err := w.trail.descend(origin)
	if err == nil {
		w.pending = append(w.pending, visit{s, t})
	}
	return err
}

// finish runs first, and then visits every span that is postponed from then on.
func (w *walk) finish(first func() error, next func(span) error) error {
	if w == nil {
		return first()
	}
	floor, trail := len(w.pending), w.trail
	err := first()
	for err == nil && len(w.pending) > floor {
		last := len(w.pending) - 1
		v := w.pending[last]
		w.pending, w.trail = w.pending[:last], v.trail
		err = next(v.span)
	}
	w.pending, w.trail = w.pending[:floor], trail
	return err
}

// inMap runs fn one level down, inside the map that id stands for.
func (w *walk) inMap(id span, fn func() error) error {
	if w == nil {
		return fn()
	}
	if w.mapDepth == maxMapDepth {
		return errTooDeep
	}
	outer := w.trail
	inner, err := outer.descend(id)
	if err != nil {
		return err
	}
	w.trail, w.mapDepth = inner, w.mapDepth+1
	err = fn()
	w.trail, w.mapDepth = outer, w.mapDepth-1
	return err
}

// claim reports whether src can hold n values of at least the given length each, before memory is allocated for
// them. In a recursive type each byte counts once, or nested lengths could all claim the same bytes.
func (w *walk) claim(src []byte, n, least int) bool {
	if least == 0 {
		return true
	}
	if n > len(src) || n*least > len(src) {
		return false
	}
	if w == nil {
		return true
	}
	w.unclaimed -= n * least
	return w.unclaimed >= 0
}

// encode appends the whole value at p, leaving nothing postponed; decode, clone and heapSize do likewise.
func (w *walk) encode(dst []byte, l *layout, p unsafe.Pointer) ([]byte, error) {
	err := w.finish(
		func() (err error) { dst, err = l.encode(dst, p, w); return err },
		func(s span) (err error) { dst, err = s.encode(dst, w); return err })
	return dst, err
}

func (w *walk) decode(src []byte, l *layout, p unsafe.Pointer) ([]byte, error) {
	err := w.finish(
		func() (err error) { src, err = l.decode(src, p, w); return err },
		func(s span) (err error) { src, err = s.decode(src, w); return err })
	return src, err
}

func (w *walk) clone(l *layout, p unsafe.Pointer) error {
	if w == nil {
		return l.clone(p, nil)
	}
	return w.finish(func() error { return l.clone(p, w) }, func(s span) error { return s.clone(w) })
}

func (w *walk) heapSize(l *layout, p unsafe.Pointer) int {
	if w == nil {
		return l.heapSize(p, nil)
	}
	total := 0
	add := func(n int) error {
		total += n
		if w.cyclic {
			return errCyclic
		}
		return nil
	}
	// The only error is the cycle, which w.cyclic already records.
	_ = w.finish(func() error { return add(l.heapSize(p, w)) }, func(s span) error { return add(s.heapSize(w)) })
	return total
}
