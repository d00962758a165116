package database

import (
	"bytes"
	"io"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// KeyFilter narrows a statement to the rows that a join can use, once the keys of
// the join's other side have been computed. Such a statement has no ranges.
type KeyFilter struct {
	Feed rel.Feed
	On   string // what is filtered, for people

	// Query spells the statement for the feed's rows, or says why it must go unfiltered.
	Query func(keys []batch.Batch) (dialect.Query, error)
}

// keys is the rows of the feed of each of a reading's statements that has one.
type keys [][]batch.Batch

// Feeds returns what a task must have read before it asks for rows. The driver
// runs a reading's statements together, so each waits for the keys of all.
func (s *Statement) Feeds() (feeds []rel.Feed) {
	for _, other := range s.reading.statements {
		if other.Keys != nil && !s.ranged() {
			feeds = append(feeds, other.Keys.Feed)
		}
	}
	return feeds
}

// narrowed returns the query of a statement without ranges. It needs the reading's turn.
func (s *Statement) narrowed(all keys) (q dialect.Query, filtered bool) {
	if s.Keys == nil {
		return s.Queries[0], false
	}
	before := s.reading.statements[:slices.Index(s.reading.statements, s)]
	feed := len(slices.DeleteFunc(slices.Clone(before), func(s *Statement) bool { return s.Keys == nil }))
	q, err := s.Keys.Query(all[feed])
	if err != nil {
		q = s.Queries[0]
	}
	if !s.announced {
		spelled := s.report(q)
		s.record.SQL, s.record.Parameters = spelled.SQL, spelled.Parameters
		if err != nil {
			s.record.Stayed = append(s.record.Stayed, s.blank("filter by the keys for "+s.Keys.On+": "+err.Error()))
		}
	}
	return q, err == nil
}

// encode spells keys for a request: a stream for each feed.
func (k keys) encode() (*bytes.Buffer, error) {
	var out bytes.Buffer
	for _, batches := range k {
		for _, b := range batches {
			packed, err := pack(b)
			if err == nil {
				err = writeFrame(&out, frameBatch, packed)
			}
			if err != nil {
				return nil, err
			}
		}
		if err := endStream(&out, nil); err != nil {
			return nil, err
		}
	}
	return &out, nil
}

func decodeKeys(r io.Reader, feeds int) (keys, error) {
	k := make(keys, feeds)
	for i := range k {
		err := readStream(r, func(packed []byte) error {
			b, err := unpack(packed)
			k[i] = append(k[i], b)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return k, nil
}
