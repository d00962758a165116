package scheduler

import "container/heap"

// set is a set whose order depends only on the calls that built it, unlike a
// map's. The zero value is empty.
type set[T comparable] struct {
	items []T
	index map[T]int
}

func (s *set[T]) add(item T) {
	if _, ok := s.index[item]; ok {
		return
	}
	if s.index == nil {
		s.index = map[T]int{}
	}
	s.index[item] = len(s.items)
	s.items = append(s.items, item)
}

func (s *set[T]) remove(item T) {
	i, ok := s.index[item]
	if !ok {
		return
	}
	last := len(s.items) - 1
	s.items[i] = s.items[last]
	s.index[s.items[i]] = i
	delete(s.index, item)
	clear(s.items[last:])
	s.items = s.items[:last]
}

// take empties the set and returns what it held.
func (s *set[T]) take() []T {
	items := s.items
	*s = set[T]{}
	return items
}

// ranked is an item of a queue.
type ranked[T any] interface {
	before(T) bool
	// place points to the item's position in its queue, counted from 1, or
	// is nil if the item may stand in several queues and is never moved.
	place() *int
}

// queue is a priority queue. The zero value is empty.
type queue[T ranked[T]] []T

// put adds an item, or moves it after its rank has changed.
func (q *queue[T]) put(item T) {
	if at := item.place(); at != nil && *at > 0 {
		heap.Fix(q, *at-1)
	} else {
		heap.Push(q, item)
	}
}

// remove takes an item out, if it is in.
func (q *queue[T]) remove(item T) {
	if at := *item.place(); at > 0 {
		heap.Remove(q, at-1)
	}
}

// first discards items until the first is valid, and returns that one, or the
// zero value if none is left.
func (q *queue[T]) first(valid func(T) bool) (item T) {
	for len(*q) > 0 {
		if valid((*q)[0]) {
			return (*q)[0]
		}
		heap.Pop(q)
	}
	return item
}

func (q *queue[T]) Len() int           { return len(*q) }
func (q *queue[T]) Less(i, j int) bool { return (*q)[i].before((*q)[j]) }

func (q *queue[T]) Swap(i, j int) {
	items := *q
	items[i], items[j] = items[j], items[i]
	setPlace(items[i], i+1)
	setPlace(items[j], j+1)
}

func (q *queue[T]) Push(item any) {
	*q = append(*q, item.(T))
	setPlace(item.(T), len(*q))
}

func (q *queue[T]) Pop() any {
	last := len(*q) - 1
	item := (*q)[last]
	clear((*q)[last:])
	*q = (*q)[:last]
	setPlace(item, 0)
	return item
}

func setPlace[T ranked[T]](item T, position int) {
	if at := item.place(); at != nil {
		*at = position
	}
}
