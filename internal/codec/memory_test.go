package codec

import (
	"bytes"
	"sync"
	"testing"
)

type branch struct {
	Name string
	Next *branch
}

//go:noinline
func atDepth(frames int, do func()) {
	if frames == 0 {
		do()
	} else {
		atDepth(frames-1, do)
	}
}

// A value on the stack moves when the stack grows. At some depth, that is in each call that coding makes.
func TestAValueIsCodedWhileItsStackMoves(t *testing.T) {
	want, err := Marshal(branch{Name: "root"})
	if err != nil {
		t.Fatal(err)
	}
	c, _ := For[branch]()
	for frames := range 1500 {
		var decoded, cloned branch
		var encoded []byte
		var calls sync.WaitGroup
		for _, do := range []func(){
			func() { var v branch; _, _ = c.Decode(want, &v); decoded = v },
			func() { encoded, _ = c.Append(nil, &branch{Name: "root"}) },
			func() { v := branch{Name: "root"}; _ = c.Clone(&v); cloned = v },
		} {
			calls.Go(func() { atDepth(frames, do) })
		}
		if calls.Wait(); decoded.Name != "root" || cloned.Name != "root" || !bytes.Equal(encoded, want) {
			t.Fatalf("under %d frames: decoded %+v, cloned %+v and encoded %q", frames, decoded, cloned, encoded)
		}
	}
}
