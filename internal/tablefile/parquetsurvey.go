package tablefile

import (
	"context"
	"fmt"
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/parquetfile"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// tally sums up what footers say of a column.
type tally struct {
	sighting
	firstPath string

	rows, nulls, bytes float64
	mayHaveNull        bool
	low, high          *rel.Value
	unbounded          bool // whether some values have no bounds

	// Of the row groups that count their distinct values:
	countedRows, distinct, mostDistinct, span float64
}

func (s *Source) surveyParquet(ctx context.Context) ([]sighting, error) {
	var tallies []*tally
	var names []string
	var rows, size, allSize float64
	files := s.sampled()
	for i, f := range files {
		err := s.withFile(ctx, f, func(r storage.Reader) error {
			file, err := s.footers.open(f, r)
			if err != nil {
				return err
			}
			groups, own, known := file.Groups(0, f.Size, nil), file.Schema.Names(), names
			for _, g := range groups {
				rows += float64(g.Rows)
			}
			for _, leaf := range file.Schema.Children {
				at := find(known, leaf.Name)
				if at >= 0 && known[at] != leaf.Name && slices.Contains(own, known[at]) {
					at = -1
				}
				if at < 0 && (i == 0 || s.merge) {
					at, names, tallies = len(names), append(names, leaf.Name), append(tallies, &tally{firstPath: f.Path})
					tallies[at].Name = leaf.Name
				}
				if at >= 0 {
					tallies[at].add(f.Path, file, groups, leaf)
				}
			}
			return nil
		})
		if size += float64(f.Size); err != nil {
			return nil, err
		}
	}
	complete, stats := len(files) == len(s.found.Files), &s.found.Stats
	if stats.Rows, stats.From = rows, "the files' footers"; !complete {
		for _, f := range s.found.Files {
			allSize += float64(f.Size)
		}
		stats.Rows, stats.From = rows*allSize/size, "the files' sizes and some of their footers"
	}
	seen := make([]sighting, len(tallies))
	for i, t := range tallies {
		seen[i] = t.sum(rows, stats.Rows, complete)
	}
	return seen, nil
}

func (t *tally) add(path string, file *parquetfile.File, groups []parquetfile.Group, leaf *parquetfile.Node) {
	own, err := typeOf(leaf)
	both, ok := widest(t.Type, own)
	switch {
	case t.Refusal != "":
		return
	case err != nil:
		t.Type, t.Refusal = own, fmt.Sprintf("%s: %v", path, err)
		return
	case !ok:
		t.Refusal = fmt.Sprintf("column %q is %v in %s, and %v in %s; give it a type for all with table.WithTypes", t.Name, t.Type, t.firstPath, own, path)
		return
	case both != own || t.Type != both && t.Type.Kind != rel.Unknown:
		t.unbounded = true
	}
	t.Type = both
	c := &converter{column{Field: rel.Field{Type: own}}, leaf, own}
	for _, g := range groups {
		chunk := file.Chunk(g, leaf)
		t.rows, t.nulls, t.bytes = t.rows+float64(g.Rows), t.nulls+float64(chunk.Nulls), t.bytes+float64(chunk.Bytes)
		b := c.bounds(chunk)
		if t.mayHaveNull = t.mayHaveNull || b.nulls || own.Kind == rel.Unknown; !b.other {
			continue
		}
		if t.unbounded = t.unbounded || b.low == nil || b.high == nil; !t.unbounded {
			if t.low == nil || scalar.Compare(*b.low, *t.low) < 0 {
				t.low = b.low
			}
			if t.high == nil || scalar.Compare(*b.high, *t.high) > 0 {
				t.high = b.high
			}
		}
		if distinct := float64(chunk.Distinct); distinct > 0 {
			t.countedRows, t.distinct, t.mostDistinct = t.countedRows+float64(g.Rows), t.distinct+distinct, max(t.mostDistinct, distinct)
			t.span += wholeSpan(b.low, b.high)
		}
	}
}

// wholeSpan counts the integers or dates from one to another, or else returns zero.
func wholeSpan(low, high *rel.Value) float64 {
	if low == nil || high == nil || !low.Type.Kind.Integer() && low.Type.Kind != rel.Date {
		return 0
	}
	return float64(high.Int) - float64(low.Int) + 1
}

// sum scales what was seen in some rows to all. It promises things only if every file was seen.
func (t *tally) sum(seen, all float64, complete bool) sighting {
	out, stats := t.sighting, rel.FieldStats{Width: 8}
	if t.Refusal != "" || t.rows == 0 {
		out.stats = stats
		return out
	}
	out.NotNull = complete && !t.mayHaveNull && t.rows == seen
	stats.NullShare = min(max((t.nulls+seen-t.rows)/seen, 0), 1)
	if t.unbounded {
		t.low, t.high = nil, nil
	} else if complete {
		stats.Min, stats.Max = t.low, t.high
	}
	if kind := t.Type.Kind; kind == rel.Text || kind == rel.Bytes {
		// What a dictionary stores says little of its values' length.
		if stats.Width = max(t.bytes/t.rows, 4); t.low != nil {
			stats.Width = max(stats.Width, 4+float64(len(t.low.Text)+len(t.high.Text))/2)
		}
	}
	if t.countedRows > t.rows/2 {
		// If no row groups shared a value, there would be this many.
		apart := t.distinct * all / t.countedRows
		switch span := wholeSpan(t.low, t.high); {
		case span > 0 && t.span > 0: // the whole range is as dense as theirs
			stats.Distinct = min(max(span*t.distinct/t.span, t.mostDistinct), apart)
		case t.distinct < t.countedRows/10:
			stats.Distinct = t.mostDistinct
		default:
			stats.Distinct = apart
		}
	}
	out.stats = stats
	return out
}
