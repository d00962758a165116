package shuffle

// Sorter sorts any number of records by key, stably, within a fixed amount of
// memory. Its first error sticks, and Sorted returns it.
type Sorter struct {
	scratch *Scratch
	memory  int64
	buffer  *buffer
	runs    []Run
	err     error
}

// Sorter returns an empty sorter that holds up to memory bytes. Close it.
func (s *Scratch) Sorter(memory int64) *Sorter {
	return &Sorter{scratch: s, memory: memory, buffer: sortBuffers.Get().(*buffer)}
}

// Add copies a record in.
func (s *Sorter) Add(key, value []byte) {
	s.buffer.add(key, value)
	if s.buffer.exceeds(s.memory) {
		s.spill()
	}
}

func (s *Sorter) spill() {
	if s.err == nil {
		var b *block
		b, s.err = s.scratch.write(s.buffer.sorted())
		s.runs = append(s.runs, spilledRun(b))
	}
	s.buffer.reset()
}

// Sorted returns the records in order. Nothing may be added after it.
func (s *Sorter) Sorted() (Records, error) {
	if s.err != nil {
		return nil, s.err
	}
	rest := s.buffer.sorted()
	return s.scratch.Merge(append(s.runs, func() Records { return rest }), 0)
}

// Close gives up the sorter's memory, and with it the records from Sorted.
func (s *Sorter) Close() { s.buffer.release() }
