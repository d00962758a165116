package shuffle_test

import (
	"fmt"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/codec"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// A table that overflowed after every batch would combine nothing, and would
// scan all its slots each time.
func TestCombinerKeepsCombiningAfterItOverflows(t *testing.T) {
	numbers, err := codec.For[int64]()
	if err != nil {
		t.Fatal(err)
	}
	const (
		slots    = 1 << 14 // of 24 bytes each
		repeated = 500     // keys, which fit many times over
		rounds   = 20
	)
	for _, memory := range []int64{24 * slots, 24*slots + 1, 36 * slots} {
		for _, format := range []string{"%d", "a key too long for its slot, %d"} {
			fold := shuffle.Fold[int64, int64]{
				First: func(n int64) int64 { return n }, Add: func(x, y int64) int64 { return x + y },
				Values: numbers, Accumulators: numbers, Slots: new(shuffle.Slots[int64]),
			}
			var parts, total int64
			take := func(key []byte, sum *int64) {
				if key[0] != '-' {
					parts, total = parts+1, total+*sum
				}
			}
			c := shuffle.NewCombiner(fold, 1, memory, take)
			for i := range 2 * slots {
				c.Add(fmt.Append(nil, -1-i), 1)
			}
			for i := range repeated * rounds {
				c.Add(fmt.Appendf(nil, format, i%repeated), 1)
			}
			c.Drain(take)
			c.Close()
			if !c.Overflowed() || total != repeated*rounds || parts > 3*repeated {
				t.Errorf("in %d bytes, %d keys like %q came out in %d parts that sum to %d", memory, repeated, format, parts, total)
			}
		}
	}
}
