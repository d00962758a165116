package relops

import (
	"fmt"
	"strings"
	"sync"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// indexes is the broadcast sides that an action's tasks share in one process.
// Each is dropped when its stage seems to be over, since a query may have many.
type indexes struct {
	sync.Mutex
	byBlocks map[string]*sharedIndex
}

type sharedIndex struct {
	all   *indexes
	key   string
	stage lineage.StageID
	users int // at present
	uses  int // so far
	parts int // of the join, each of which uses it once

	building sync.Mutex
	built    *built
}

// borrow returns the place of the index of some blocks. Release it.
func borrow(w worker, blocks []lineage.Block) *sharedIndex {
	var key strings.Builder
	for _, b := range blocks {
		fmt.Fprintln(&key, b.ID)
	}
	found, _ := w.t.Shared.LoadOrStore("indexes of tables", &indexes{byBlocks: map[string]*sharedIndex{}})
	all := found.(*indexes)
	all.Lock()
	defer all.Unlock()
	s := all.byBlocks[key.String()]
	if s == nil {
		for key, other := range all.byBlocks {
			if other.users == 0 && other.stage != w.t.Stage.ID {
				delete(all.byBlocks, key)
			}
		}
		s = &sharedIndex{all: all, key: key.String(), stage: w.t.Stage.ID, parts: w.op.Partitions}
		all.byBlocks[s.key] = s
	}
	s.users++
	return s
}

// get returns the index, building it if no task has.
func (s *sharedIndex) get(build func() *built) *built {
	s.building.Lock()
	defer s.building.Unlock()
	if s.built == nil {
		s.built = build()
	}
	return s.built
}

func (s *sharedIndex) release() {
	s.all.Lock()
	defer s.all.Unlock()
	if s.users, s.uses = s.users-1, s.uses+1; s.users == 0 && s.uses >= s.parts {
		delete(s.all.byBlocks, s.key)
	}
}
