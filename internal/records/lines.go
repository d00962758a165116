package records

import (
	"cmp"
	"strings"
)

// Cuttable reports whether records that end in separator can be found from any
// offset. They cannot if it may overlap itself, as "\n\n" does in "\n\n\n".
func Cuttable(separator string) bool {
	for n := 1; n < len(separator); n++ {
		if strings.HasSuffix(separator, separator[:n]) {
			return false
		}
	}
	return true
}

// Lines reads the records of a piece that end in a separator, or with the file.
type Lines struct {
	w         *window
	separator string
	plain     bool // whether "\r\n" ends a record too
	err       error
}

// Lines prepares to read records that end in separator or, if that is empty, in
// "\n" or "\r\n". A separator that is not [Cuttable] needs the file in one piece.
func (t *Text) Lines(separator string) (*Lines, error) {
	l := &Lines{separator: separator, plain: separator == ""}
	if l.plain {
		l.separator = "\n"
		if err := t.refuseWide(); err != nil {
			return nil, err
		}
	} else if separator == "\r" {
		t.newline = '\r'
	}
	// Starting early shows whether a record starts just at the boundary.
	l.w = t.window(max(t.first, t.start-int64(len(l.separator))), t.end)
	return l, nil
}

// Offset returns where the record starts that Each is passing on.
func (l *Lines) Offset() int64 { return l.w.at }

// Fail makes Each return an error after the record that it is passing on.
func (l *Lines) Fail(err error) { l.w.wanted, l.err = 0, err }

// Each passes each record to emit without its separator, as a substring of a
// large block. One with invalid bytes goes to flawed, whose error ends the read.
func (l *Lines) Each(emit func(string), flawed func(Flaw) error) error {
	w, t, separator := l.w, l.w.of, l.separator
	defer w.close()
	if t.start >= t.end {
		return nil
	}
	if t.start > t.first {
		if err := l.skip(); err != nil {
			return err
		}
	}
	for w.at < w.wanted {
		var end int
		if l.plain {
			end = strings.IndexByte(w.text, '\n')
		} else {
			end = strings.Index(w.text, separator)
		}
		next := end + len(separator)
		if end < 0 {
			if !w.last && len(w.text) <= t.limit+len(separator) {
				if err := w.extend(); err != nil {
					return err
				}
				continue
			}
			if end, next = len(w.text), len(w.text); end == 0 {
				break
			}
			if l.plain && w.at == t.first && strings.Contains(strings.TrimRight(w.text, "\r"), "\r") {
				return t.Errorf(w.at, `the lines end in a carriage return alone; use rdd.RecordSeparator("\r")`)
			}
		}
		line := w.text[:end]
		if l.plain {
			line = strings.TrimSuffix(line, "\r")
		}
		if len(line) > t.limit {
			return w.tooLong("")
		}
		if w.sound || t.valid(line) {
			emit(line)
		} else if err := flawed(Flaw{Offset: w.at, Text: line, Err: t.whyInvalid(line)}); err != nil {
			return err
		}
		w.take(next)
	}
	return cmp.Or(l.err, w.close())
}

// skip passes over the end of a record that an earlier piece owns.
func (l *Lines) skip() error {
	for w := l.w; w.at < w.wanted; {
		if end := strings.Index(w.text, l.separator); end >= 0 {
			w.take(end + len(l.separator))
			break
		} else if w.last {
			w.take(len(w.text))
			break
		}
		w.take(max(0, len(w.text)-len(l.separator)+1))
		if err := w.extend(); err != nil {
			return err
		}
	}
	return nil
}
