package codec

import (
	"encoding/binary"
	"errors"
	"runtime"
	"testing"
)

type (
	list struct {
		Next *list
		N    int
	}
	tree struct {
		Name        string
		Left, Right *tree
		Twins       *[2]tree
		Children    []tree
		ByName      map[string]*tree
	}
	nest []nest
	trie map[string]trie
)

func TestRecursiveValuesTravel(t *testing.T) {
	leaf := &tree{Name: "leaf"}
	branch := tree{Name: "branch", Left: leaf, Right: leaf, ByName: map[string]*tree{"a": leaf, "b": nil}}
	travels(t, tree{Left: &branch, Twins: &[2]tree{branch, *leaf}, Children: []tree{branch, {}}, ByName: map[string]*tree{"c": &branch}})
	travels(t, nest{{}, nil, {{nil}}})
	travels(t, trie{"a": {"b": nil}, "c": {}})

	// The second element starts where the whole does, but is shorter, so this is no cycle.
	overlapping := make(nest, 2)
	overlapping[1] = overlapping[:1]
	travels(t, overlapping)
}

func TestLongList(t *testing.T) {
	const n = 1_000_000
	var head *list
	for i := range n {
		head = &list{head, i}
	}
	c := must(For[*list]())
	got := must(Unmarshal[*list](must(Marshal(head))))
	if err := c.Clone(&got); err != nil {
		t.Fatal(err)
	}
	if size := c.HeapSize(&got); size != 16*n {
		t.Errorf("the heap size is %d, want %d", size, 16*n)
	}
	for i := n - 1; i >= 0; i, got = i-1, got.Next {
		if got == nil || got.N != i {
			t.Fatalf("node %d is %v", i, got)
		}
	}
}

func isCyclic[T any](t *testing.T, v T) {
	t.Helper()
	c := must(For[T]())
	if _, err := c.Append(nil, &v); !errors.Is(err, errCyclic) {
		t.Errorf("encoding %T: got %v", v, err)
	}
	if size := c.HeapSize(&v); size <= 0 {
		t.Errorf("the heap size of %T is %d", v, size)
	}
	if err := c.Clone(&v); !errors.Is(err, errCyclic) {
		t.Errorf("cloning %T: got %v", v, err)
	}
}

func TestCycles(t *testing.T) {
	lasso := make([]list, 1000)
	for i := range lasso[1:] {
		lasso[i].Next = &lasso[i+1]
	}
	lasso[999].Next = &lasso[300]
	isCyclic(t, lasso[0])

	fork := new(tree)
	fork.Left, fork.Right = fork, fork
	isCyclic(t, fork)

	parent := new(tree)
	parent.ByName = map[string]*tree{"a": {Left: parent}, "b": {Right: parent}}
	isCyclic(t, parent)

	slice := make(nest, 1)
	slice[0] = slice
	isCyclic(t, slice)

	m := trie{}
	m["a"], m["b"] = m, m
	isCyclic(t, m)
}

func TestDamagedLengthsAllocateLittle(t *testing.T) {
	// Every length claims nearly all the bytes that follow it.
	var nested []byte
	for range 5000 {
		nested = binary.AppendUvarint(nested, 50_000)
	}
	nested = append(nested, make([]byte, 50_000)...)
	huge := binary.AppendUvarint(nil, 1<<61)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, errNested := Unmarshal[nest](nested)
	_, errSlice := Unmarshal[[]int64](huge)
	_, errMap := Unmarshal[map[struct{}]struct{}](huge)
	_, errPointer := Unmarshal[*[1 << 28]byte]([]byte{1})
	runtime.ReadMemStats(&after)
	for i, err := range []error{errNested, errSlice, errMap, errPointer} {
		if !errors.Is(err, errDamaged) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
	if n := after.TotalAlloc - before.TotalAlloc; n > 10<<20 {
		t.Errorf("allocated %d bytes", n)
	}
}

func TestMapsNestedTooDeep(t *testing.T) {
	var b []byte
	for range maxMapDepth + 1 {
		b = append(b, 2, 0) // one entry, whose key is empty
	}
	if _, err := Unmarshal[trie](append(b, 0)); !errors.Is(err, errTooDeep) {
		t.Errorf("got %v", err)
	}
}
