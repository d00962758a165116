package keyed

// Sieve is a set of hashes that takes two bytes for each. It also lets through
// about one in a hundred others: it is a Bloom filter with a word for each hash.
type Sieve struct{ words []uint64 }

// SieveKeyCost is the bytes that a sieve takes for each key.
const SieveKeyCost = 2

// NewSieve returns an empty sieve with room for some keys.
func NewSieve(keys int) *Sieve { return &Sieve{make([]uint64, keys*SieveKeyCost/8+1)} }

func bitsOf(hash uint64) uint64 { return 1<<(hash%64) | 1<<(hash>>6%64) | 1<<(hash>>12%64) }

// Add puts hashes in the set.
func (s *Sieve) Add(hashes []uint64) {
	for _, hash := range hashes {
		s.words[Part(hash, len(s.words))] |= bitsOf(hash)
	}
}

// Pass returns the places of the hashes that may be in the set, in the memory of
// rows. Goroutines may call it at once.
func (s *Sieve) Pass(hashes []uint64, rows []int32) []int32 {
	rows, n, words := sized(rows, len(hashes)), 0, s.words
	for i, hash := range hashes {
		if rows[n] = int32(i); bitsOf(hash)&^words[Part(hash, len(words))] == 0 {
			n++
		}
	}
	return rows[:n]
}
