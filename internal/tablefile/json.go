package tablefile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/inside"
	"github.com/gamelan-dataflow/gamelan/internal/jsonrow"
	"github.com/gamelan-dataflow/gamelan/internal/records"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

// member is a member of a line's object. The text of a string is what it stands
// for, and that of any other value is as the line has it.
type member struct {
	name, text string
	kind       jsontext.Kind
}

// objects cuts lines into members.
type objects struct {
	decoder jsontext.Decoder
	buffer  bytes.Buffer
	members []member
}

// cut returns a line's members until the next call, or else the one at fault, if one is.
func (o *objects) cut(line string) (members []member, name string, err error) {
	// Files that were joined end to end have byte order marks inside.
	line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	if !strings.HasPrefix(line, "{") {
		return nil, "", errors.New("the line is not a JSON object" + jsonrow.OneALine)
	}
	o.buffer.Reset()
	o.buffer.WriteString(line)
	o.decoder.Reset(&o.buffer)
	o.members = o.members[:0]
	_, err = o.decoder.ReadToken()
	for err == nil && o.decoder.PeekKind() != '}' {
		var m member
		if m.name, _, err = o.value(line); err == nil {
			m.text, m.kind, err = o.value(line)
		}
		o.members = append(o.members, m)
	}
	if err == nil {
		_, err = o.decoder.ReadToken()
	}
	if errors.Is(err, io.EOF) {
		err = &jsontext.SyntacticError{Err: io.ErrUnexpectedEOF}
	}
	if err != nil {
		name, err = jsonrow.Explain(line, err)
		return nil, name, err
	} else if int(o.decoder.InputOffset()) < len(line) {
		return nil, "", errors.New("text follows the line's object" + jsonrow.OneALine)
	}
	return o.members, "", nil
}

// value reads a name or a value, as a part of the line if it can be.
func (o *objects) value(line string) (string, jsontext.Kind, error) {
	raw, err := o.decoder.ReadValue()
	if err != nil {
		return "", 0, err
	}
	end := int(o.decoder.InputOffset())
	switch text := line[end-len(raw) : end]; {
	case raw[0] != '"':
		return text, raw.Kind(), nil
	case strings.IndexByte(text, '\\') < 0:
		return text[1 : len(text)-1], '"', nil
	}
	plain, err := jsontext.AppendUnquote(nil, raw)
	return string(plain), '"', err
}

// suits reports whether a column that is inferred to be of a kind may take the
// member, going by its kind in JSON: "12" is not a number.
func (m member) suits(kind rel.Kind) bool {
	if m.kind != '"' {
		return !kind.Instant()
	}
	return !kind.Number() && kind != rel.Bool || kind.Float() && (m.text == "NaN" || strings.TrimPrefix(m.text, "-") == "Infinity")
}

var errSampled = errors.New("enough rows have been seen")

// sampleJSON takes in the first rows of a file. Bad ones are left for the read
// to report, unless there are no others.
func (s *Source) sampleJSON(text *records.Text, m *sample) error {
	lines, err := text.Lines(s.RecordSeparator)
	if err != nil {
		return err
	}
	var o objects
	var firstFlaw *records.Flaw
	err = lines.Each(func(line string) {
		if strings.TrimSpace(line) == "" {
			return
		}
		members, _, err := o.cut(line)
		if err != nil {
			firstFlaw = cmp.Or(firstFlaw, &records.Flaw{Offset: lines.Offset(), Err: err})
		}
		for _, member := range members {
			if _, ok := m.index[member.name]; !ok && s.whole && find(namesIn(s.given), member.name) < 0 {
				continue
			} else if !ok && len(m.names) >= mostMembers {
				lines.Fail(text.Errorf(lines.Offset(), "the lines have over %d different members; choose some with table.WithSchema", mostMembers))
				return
			}
			if g := m.guess(member.name); member.kind != 'n' {
				g.keep(member.suits)
				g.see(member.text)
				g.numeric = true // what is not a number in JSON has been ruled out
			}
		}
		if !m.count(line) {
			lines.Fail(errSampled)
		}
	}, func(f records.Flaw) error {
		firstFlaw = cmp.Or(firstFlaw, &f)
		return nil
	})
	switch {
	case err != nil && !errors.Is(err, errSampled):
		return err
	case firstFlaw != nil && len(m.names) == 0 && !s.whole:
		return text.Errorf(firstFlaw.Offset, "%w", firstFlaw.Err)
	}
	return nil
}

// mostMembers bounds the columns that are inferred, since names may be data.
const mostMembers = 4096

// What may become of a member, besides going into a column.
const (
	unwanted = -1
	unknown  = -2
)

func (d *decoder) readJSON(piece *rdd.Piece, stored []int, emit func(batch.Batch)) error {
	return inside.WithText(piece, d.Text, func(text *records.Text, reject func(records.Flaw) error) error {
		lines, err := text.Lines(d.RecordSeparator)
		if err != nil {
			return err
		}
		var o objects
		out, place := d.newRows(piece.Path, text, stored, d.CSV.Style, emit), d.memberPlacer(stored)
		defer bridge.Task(piece.Task()).Locate(out.place)
		err = lines.Each(func(line string) {
			if strings.TrimSpace(line) == "" {
				return
			}
			members, name, err := o.cut(line)
			if err == nil {
				name, err = fillJSON(out, members, place)
				out.end(lines.Offset(), len(line), err == nil)
			}
			if err != nil {
				if err := reject(records.Flaw{Offset: lines.Offset(), Text: line, Column: name, Err: err}); err != nil {
					lines.Fail(err)
				}
			}
		}, reject)
		if err == nil {
			out.flush()
		}
		return err
	})
}

// memberPlacer returns what gives a member's place among stored. Only a column
// of a schema takes a member whose name is merely like its own.
func (s *Source) memberPlacer(stored []int) func(name string) int {
	names, places := namesIn(s.Fields()), make(map[string]int, len(s.found.Columns))
	for _, name := range names {
		places[name] = unwanted
	}
	for place, i := range stored {
		places[names[i]] = place
	}
	return func(name string) int {
		place, ok := places[name]
		if ok {
			return place
		} else if !s.whole {
			return unknown
		}
		if place = unwanted; find(names, name) >= 0 {
			place = places[names[find(names, name)]]
		}
		if len(places) < len(names)+mostMembers {
			places[strings.Clone(name)] = place
		}
		return place
	}
}

func fillJSON(out *rows, members []member, place func(string) int) (name string, err error) {
	for _, m := range members {
		at := place(m.name)
		if at == unwanted || m.kind == 'n' {
			continue
		} else if at == unknown {
			return m.name, errors.New("the first rows, from which the columns were inferred, have no such member " +
				"(add the column with table.WithTypes, or choose columns with table.WithSchema)")
		}
		p, v := out.parsers[at], out.vectors[at]
		if v.Len > out.count {
			return m.name, fmt.Errorf("another member is the column %q too", p.Name)
		} else if !p.Given && !m.suits(p.Type.Kind) && m.kind == '"' {
			return m.name, fmt.Errorf("%s is a string, and %v is the type inferred from the first rows (give the column the type text with table.WithTypes)",
				columns.Quote(m.text), p.Type)
		}
		if err := p.add(v, m.text); err != nil {
			return m.name, p.explain(m.text, err)
		}
	}
	return "", nil
}
