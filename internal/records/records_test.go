package records

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// pieces opens each piece of a file in turn, with what count makes of those before it.
func pieces(data string, size int, o Options, count func(*Text) (Summary, error), read func(*Text) error) error {
	var before Position
	for start := 0; start < len(data); start += size {
		source := Source{
			Path: "f", Size: int64(len(data)), Start: int64(start), End: int64(min(start+size, len(data))),
			Open: func(from, to int64) (io.ReadCloser, error) {
				return io.NopCloser(strings.NewReader(data[from:to])), nil
			},
		}
		counting, err := Open(source, o)
		if err != nil {
			return err
		}
		source.Before = before
		text, err := Open(source, o)
		if err == nil {
			err = read(text)
		}
		if err != nil {
			return err
		}
		summary, err := count(counting)
		if err != nil {
			return err
		}
		before = before.After(summary)
	}
	return nil
}

type record struct {
	Line   int64
	Fields []string // none if it is flawed
}

func readCSV(data string, size int, d Dialect, o Options) (all []record, err error) {
	err = pieces(data, size, o, func(t *Text) (Summary, error) {
		c, err := t.CSV(d)
		if err != nil {
			return Summary{}, err
		}
		return c.Count(size%2 == 0)
	}, func(t *Text) error {
		c, err := t.CSV(d)
		if err != nil {
			return err
		}
		for c.Next() {
			var r record
			if r.Line, err = t.Line(c.Offset()); err != nil {
				return err
			}
			for i := 0; i < c.Len() && c.Flaw() == nil; i++ {
				r.Fields = append(r.Fields, c.Fields()[i].Text)
			}
			all = append(all, r)
		}
		return c.Err()
	})
	return all, err
}

func readLines(data string, size int, separator string, o Options) (all []string, err error) {
	err = pieces(data, size, o, (*Text).Count, func(t *Text) error {
		lines, err := t.Lines(separator)
		if err != nil {
			return err
		}
		return lines.Each(func(line string) { all = append(all, line) }, func(f Flaw) error { return f.Err })
	})
	return all, err
}

var bareCSV = Dialect{Separator: ',', NoHeader: true}

// randomCSV returns a well-formed file and its records.
func randomCSV(rng *rand.Rand, rows, longest int) (string, []record) {
	var file strings.Builder
	var want []record
	newline, line := []string{"\n", "\r\n", "\r"}[rng.IntN(3)], int64(1)
	alphabet := [][]string{{"a", "bc", ",", `"`, "\n", "\r\n", " ", "é", "\t", "-"}, {"a", "0123456789", `"`}, {"abc", "\n"}}[rng.IntN(3)]
	for range rows {
		r, start := record{Line: line}, file.Len()
		for i := range 1 + rng.IntN(5) {
			var field string
			for range rng.IntN(longest) {
				field += alphabet[rng.IntN(len(alphabet))]
			}
			if r.Fields = append(r.Fields, field); i > 0 {
				file.WriteByte(',')
			}
			// A quote inside a bare field is text.
			if strings.ContainsAny(field, ",\r\n") || strings.HasPrefix(field, `"`) || rng.IntN(8) == 0 {
				field = `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
			}
			file.WriteString(field)
		}
		file.WriteString(newline)
		line += int64(strings.Count(file.String()[start:], newline[len(newline)-1:]))
		want = append(want, r)
	}
	return file.String(), want
}

func TestCSVAtEverySplitSize(t *testing.T) {
	for seed := range uint64(60) {
		data, want := randomCSV(rand.New(rand.NewPCG(seed, 0)), 6, 6)
		for size := 1; size <= len(data); size++ {
			if got, err := readCSV(data, size, bareCSV, Options{}); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, pieces of %d of %q:\ngot  %#v, %v\nwant %#v", seed, size, data, got, err, want)
			}
		}
	}
}

func TestCSVAcrossBlocks(t *testing.T) {
	for seed := range uint64(6) {
		data, want := randomCSV(rand.New(rand.NewPCG(seed, 1)), 12000, 16)
		for _, size := range []int{probeSize + 1, 100_000, blockSize + 2, len(data)} {
			if got, err := readCSV(data, size, bareCSV, Options{}); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, pieces of %d: %d records, %v; want %d", seed, size, len(got), err, len(want))
			}
		}
	}
}

// Nothing near the end of these pieces tells that they are inside quotes.
func TestQuotedFieldLongerThanPieces(t *testing.T) {
	long := strings.Repeat("1,x\n", 200_000)
	want := []record{{1, []string{"a", long}}, {200_002, []string{"b", "c"}}}
	for _, size := range []int{50_001, 300_000} {
		if got, err := readCSV(`a,"`+long+"\"\nb,c", size, bareCSV, Options{}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("pieces of %d: %d records, %v", size, len(got), err)
		}
	}
}

func TestLinesAtEverySplitSize(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 2))
		data := "\n"
		for range rng.IntN(30) {
			data += []string{"a", "é", "\n", "\r\n", "\r", "<", ">", "<>"}[rng.IntN(8)]
		}
		for size := 1; size <= len(data); size++ {
			checkLines(t, data, size, []string{"", "<>", "\r"}[seed%3])
		}
	}
}

func checkLines(t *testing.T, data string, size int, separator string) {
	t.Helper()
	text, ends := strings.TrimPrefix(data, bom), separator
	if separator == "" {
		ends = "\n"
	}
	want := strings.Split(text, ends)
	if want[len(want)-1] == "" {
		want = want[:len(want)-1]
	}
	for i := 0; i < len(want) && separator == ""; i++ {
		want[i] = strings.TrimSuffix(want[i], "\r")
	}
	if got, err := readLines(data, size, separator, Options{Bytes: true}); err != nil || !slices.Equal(got, want) {
		t.Fatalf("pieces of %d of %q at %q:\ngot  %q, %v\nwant %q", size, data, separator, got, err, want)
	}
}

func TestTheLimitIsExact(t *testing.T) {
	for _, limit := range []int{5, 600, blockSize + 77} {
		for _, newline := range []string{"", "\n", "\r\n"} {
			for over := range 2 {
				data, o := "a\n"+strings.Repeat("x", limit+over)+newline, Options{Limit: limit}
				_, linesErr := readLines(data, len(data)/2, "", o)
				_, csvErr := readCSV(data, len(data)/2, bareCSV, o)
				for _, err := range []error{linesErr, csvErr} {
					if refused := strings.HasPrefix(fmt.Sprint(err), "f:2: the record is longer"); refused != (over == 1) || !refused && err != nil {
						t.Errorf("%d over a limit of %d, before %q: %v", over, limit, newline, err)
					}
				}
			}
		}
	}
}

// endless is a file that would never end.
type endless struct{ read *int64 }

func (e endless) Read(p []byte) (int, error) {
	copy(p, bytes.Repeat([]byte("1,x\n"), len(p)/4+1))
	*e.read += int64(len(p))
	return len(p), nil
}

func TestUnclosedQuoteStopsAtTheLimit(t *testing.T) {
	const limit, size = 4 << 20, 1 << 40
	var read int64
	text, err := Open(Source{Path: "f", Size: size, End: size, Open: func(from, _ int64) (io.ReadCloser, error) {
		head := "a,b\n1,\""
		return io.NopCloser(io.MultiReader(strings.NewReader(head[min(from, int64(len(head))):]), endless{&read})), nil
	}}, Options{Limit: limit})
	if err != nil {
		t.Fatal(err)
	}
	c, err := text.CSV(Dialect{Separator: ','})
	if err != nil {
		t.Fatal(err)
	}
	if c.Next() || !strings.HasPrefix(fmt.Sprint(c.Err()), "f:2: the record is longer than the limit of 4 MiB; the quote that opens field 2") {
		t.Errorf("got %v", c.Err())
	}
	if read > limit+blockSize {
		t.Errorf("read %d bytes under a limit of %d", read, limit)
	}
}

// FuzzCSV holds any bytes to one result however they are cut, and to that of
// encoding/csv where the two dialects agree.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"k,v\n1,\"x\n2,y\"\n3,z\n", "a,5\" disk\n\"b\"\"\",c\r\n", "sep=;\na;b\r\r\n", "\ufeff\"a\"x,\"\n", "a\rb\n\r", "\xff\xfea\x00,\x00",
		strings.Repeat("abcdefg,", 9) + "\"q,\"\r\n" + strings.Repeat("1\t2,-", 20),
	} {
		f.Add(seed, uint8(2), uint8(0))
	}
	f.Fuzz(func(t *testing.T, data string, size, flags uint8) {
		d := Dialect{Separator: ",\t"[flags&1], NoHeader: flags&2 == 0, NoQuotes: flags&4 != 0, SkipLines: int(flags >> 3 & 1)}
		whole, wholeErr := readCSV(data, max(1, len(data)), d, Options{})
		cut, cutErr := readCSV(data, max(1+int(size), len(data)/64), d, Options{})
		if !reflect.DeepEqual(cut, whole) || fmt.Sprint(cutErr) != fmt.Sprint(wholeErr) {
			t.Fatalf("whole: %#v, %v\ncut:   %#v, %v", whole, wholeErr, cut, cutErr)
		}
		if d != bareCSV || !utf8.ValidString(data) || strings.ContainsAny(data, "\r\x00\x03\x15=\ufeff") || strings.Contains("\n"+data, "\n\n") {
			return
		}
		r := csv.NewReader(strings.NewReader(data))
		r.FieldsPerRecord = -1
		if want, err := r.ReadAll(); err == nil && !slices.EqualFunc(whole, want, func(r record, fields []string) bool { return slices.Equal(r.Fields, fields) }) {
			t.Fatalf("got %#v, %v\nencoding/csv: %q", whole, wholeErr, want)
		}
	})
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\r\nc", "", uint8(0))
	f.Add("\ufeffa<>b<<>", "<>", uint8(3))
	f.Add("a\n\n\nb", "\n\n", uint8(1))
	f.Fuzz(func(t *testing.T, data, separator string, size uint8) {
		_, err := readLines(data, max(1, len(data)), separator, Options{Bytes: true})
		if strings.HasPrefix(data, bom) && !utf8.ValidString(data) || err != nil || strings.HasPrefix(data, "\xff\xfe") ||
			strings.HasPrefix(data, "\xfe\xff") || strings.HasPrefix(data, "\x00\x00\xfe\xff") {
			return // refused, or in another encoding
		}
		if Cuttable(separator) {
			checkLines(t, data, max(1+int(size), len(data)/64), separator)
		} else {
			checkLines(t, data, max(1, len(data)), separator)
		}
	})
}
