package worker

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

func TestAJobThatIsOpenedAgainKeepsItsNewBlocks(t *testing.T) {
	s, err := openScratch(t.TempDir(), slog.Default(), new(atomic.Int64))
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	write := func(partition int) lineage.BlockID {
		id := lineage.BlockID{Partition: partition}
		w := s.open("job").Create(id, shuffle.WriteOptions{})
		w.Add(0, []byte("row"))
		if _, err := w.Close(); err != nil {
			t.Fatal(err)
		}
		return id
	}
	// There are enough old blocks that deleting them outlasts the next write.
	for partition := range 1000 {
		write(partition)
	}
	s.remove("job")
	id := write(0)
	s.deleters.Wait()
	if err := s.find("job").Export(new(strings.Builder), id); err != nil {
		t.Errorf("the new block is gone: %v", err)
	}
}

func TestANameThatLeavesNoRoomForAnIDIsRefused(t *testing.T) {
	err := Run(t.Context(), Config{Name: strings.Repeat("w", 128)})
	if err == nil || !strings.Contains(err.Error(), "made of the worker's name") {
		t.Errorf("got %v", err)
	}
}
