package gossip

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// rememberedSeeds bounds the addresses that replaced masters leave behind.
const rememberedSeeds = 16

// heardAt puts a master's gossip address last in the node's memory. The caller
// holds the lock.
func (n *Node) heardAt(address string) {
	heard := slices.DeleteFunc(slices.Clone(n.heard), func(other string) bool { return other == address })
	heard = append(heard, address)
	n.heard = heard[max(0, len(heard)-rememberedSeeds):]
}

func recall(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(text)), err
}

// joinMasters keeps joining the seeds and every master that was ever heard of,
// and writes the latter down, so that the node finds its cluster even after all
// the seeds were replaced.
func (n *Node) joinMasters(ctx context.Context, c Config) {
	joining := map[string]bool{n.Address(): true}
	for {
		n.mu.Lock()
		heard, changed := n.heard, n.changed
		n.mu.Unlock()
		for _, seed := range slices.Concat(c.Seeds, heard) {
			if !joining[seed] {
				joining[seed] = true
				n.joiners.Go(func() { n.keepJoining(ctx, seed, c.Log) })
			}
		}
		if c.Memory != "" && len(heard) > 0 {
			draft := c.Memory + ".new"
			err := os.WriteFile(draft, []byte(strings.Join(heard, "\n")+"\n"), 0o600)
			if err == nil {
				err = os.Rename(draft, c.Memory)
			}
			if err != nil {
				c.Log.Warn("cannot note where the masters are", "error", err)
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
