package rdd

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/internal/driver"
)

// Engine is the slots and memory that runs in this process share. It holds no
// goroutine or file between runs, and needs no closing.
type Engine struct{ engine *driver.Engine }

// Limits on an engine's settings.
const (
	maxSlots  = 1 << 14
	minMemory = 1 << 20
)

// NewEngine returns an engine for [OnEngine]. What the options leave unsaid
// comes from GAMELAN_SLOTS and GAMELAN_MEMORY.
func NewEngine(opts ...EngineOption) (*Engine, error) {
	var o runOptions
	for _, opt := range opts {
		opt.engineOption(&o)
	}
	if text := os.Getenv("GAMELAN_SLOTS"); text != "" && o.slots == 0 {
		var err error
		if o.slots, err = strconv.Atoi(text); err != nil {
			return nil, fmt.Errorf("GAMELAN_SLOTS: %q is not a whole number", text)
		}
	}
	if text := os.Getenv("GAMELAN_MEMORY"); text != "" && o.memory == 0 {
		var size byteSize
		if err := size.UnmarshalText([]byte(text)); err != nil {
			return nil, fmt.Errorf("GAMELAN_MEMORY: %w", err)
		}
		o.memory = int64(size)
	}
	if o.slots < 0 || o.slots > maxSlots {
		return nil, fmt.Errorf("%d slots is outside the limits of 1 to %d", o.slots, maxSlots)
	}
	if cmp.Or(o.memory, minMemory) < minMemory {
		return nil, fmt.Errorf("a memory budget of %d bytes is less than the least, 1 MiB; give a size such as 256MiB", o.memory)
	}
	return &Engine{driver.NewEngine(o.slots, o.memory)}, nil
}

var processEngine = sync.OnceValues(func() (*Engine, error) { return NewEngine() })

func (o runOptions) pickEngine() (*Engine, error) {
	switch own := o.slots != 0 || o.memory != 0; {
	case own && o.engine != nil:
		return nil, fmt.Errorf("a run on an engine has that engine's slots and memory; give those options to NewEngine")
	case own:
		return NewEngine(Slots(o.slots), Memory(o.memory))
	case o.engine != nil:
		return o.engine, nil
	}
	return processEngine()
}

// byteSize is a positive size as people write it, such as 256MiB.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > 1<<60 {
		return fmt.Errorf("%q is not a size such as 1B, 64kB or 256MiB", text)
	}
	*s = byteSize(n)
	return nil
}
