package relops

import (
	"fmt"
	"strings"
	"sync"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// commons is what an action's tasks in one process build once from the same blocks.
// Each thing is dropped when its stage seems to be over, since a query may have many.
type commons struct {
	sync.Mutex
	byKey map[string]*common
}

type common struct {
	stage       lineage.StageID
	users, uses int // at present, and so far

	building sync.Mutex
	value    any
}

// share calls use with what build makes of some blocks, unless another of the
// operator's tasks has made it.
func share[T any](w worker, blocks []lineage.Block, build func() T, use func(T)) {
	var key strings.Builder
	fmt.Fprintln(&key, w.op.ID)
	for _, b := range blocks {
		fmt.Fprintln(&key, b.ID)
	}
	found, _ := w.t.Shared.LoadOrStore("relops", &commons{byKey: map[string]*common{}})
	all := found.(*commons)
	c := all.borrow(key.String(), w.t.Stage.ID)
	defer all.release(key.String(), w.op.Partitions)
	use(c.get(func() any { return build() }).(T))
}

func (all *commons) borrow(key string, stage lineage.StageID) *common {
	all.Lock()
	defer all.Unlock()
	if all.byKey[key] == nil {
		for key, other := range all.byKey {
			if other.users == 0 && other.stage != stage {
				delete(all.byKey, key)
			}
		}
		all.byKey[key] = &common{stage: stage}
	}
	all.byKey[key].users++
	return all.byKey[key]
}

// release ends one use, of the number that are expected.
func (all *commons) release(key string, expected int) {
	all.Lock()
	defer all.Unlock()
	c := all.byKey[key]
	if c.users, c.uses = c.users-1, c.uses+1; c.users == 0 && c.uses >= expected {
		delete(all.byKey, key)
	}
}

// get is not a sync.Once, since a task that fails leaves the building to the next.
func (c *common) get(build func() any) any {
	c.building.Lock()
	defer c.building.Unlock()
	if c.value == nil {
		c.value = build()
	}
	return c.value
}
