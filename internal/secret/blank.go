package secret

import (
	"bytes"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const blank = "[secret]"

// Blank returns text without the set's values.
func (s Set) Blank(text string) string {
	if len(s) == 0 {
		return text
	}
	out, _ := s.NewWriter(nil).scan([]byte(text), true)
	return string(out)
}

// Brief is [Set.Blank], and then cuts what is longer than most characters. In the
// other order, a value that was cut short would no longer be recognised.
func (s Set) Brief(text string, most int) string {
	runes := []rune(s.Blank(text))
	if len(runes) > most {
		runes = append(runes[:most-1], '…')
	}
	return string(runes)
}

// Writer blanks a set's values out of a stream, however its writes cut them.
type Writer struct {
	out    io.Writer
	values [][]byte // the longest first
	starts [256]bool
	held   []byte
}

// NewWriter returns a writer, which must be flushed at the end of the stream.
// It also knows each value as Go, JSON and URLs escape it.
func (s Set) NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out}
	for name, value := range s {
		if value == "" || isSetting(name) {
			continue
		}
		quoted := strconv.Quote(value)
		encoded, _ := json.Marshal(value) // A string always encodes.
		forms := []string{
			value, quoted[1 : len(quoted)-1], string(encoded[1 : len(encoded)-1]),
			url.QueryEscape(value), url.PathEscape(value), url.User(value).String(),
		}
		for _, form := range slices.Compact(forms) {
			w.values = append(w.values, []byte(form))
			w.starts[form[0]] = true
		}
	}
	slices.SortFunc(w.values, func(a, b []byte) int { return len(b) - len(a) })
	return w
}

// isSetting picks out the region, the endpoint and the like. They travel with
// the keys, but hiding them would garble messages and results.
func isSetting(name string) bool {
	return strings.HasPrefix(name, "AWS_") &&
		!slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD"}, func(word string) bool { return strings.Contains(name, word) })
}

func (w *Writer) Write(p []byte) (int, error) { return len(p), w.pass(p, false) }

// Flush writes what was held back because it might have begun a value.
func (w *Writer) Flush() error { return w.pass(nil, true) }

func (w *Writer) pass(p []byte, last bool) error {
	var out []byte
	if out, w.held = w.scan(append(w.held, p...), last); len(out) == 0 {
		return nil
	}
	_, err := w.out.Write(out)
	return err
}

// scan blanks text up to where it cannot yet tell.
func (w *Writer) scan(text []byte, last bool) (out, rest []byte) {
	out = make([]byte, 0, len(text))
next:
	for len(text) > 0 {
		if w.starts[text[0]] {
			for _, value := range w.values {
				if bytes.HasPrefix(text, value) {
					out, text = append(out, blank...), text[len(value):]
					continue next
				}
				if !last && bytes.HasPrefix(value, text) {
					return out, text
				}
			}
		}
		out, text = append(out, text[0]), text[1:]
	}
	return out, nil
}
