package codec

import (
	"bytes"
	"database/sql"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"
	"unique"
	"unsafe"
)

type pair[K, V any] struct {
	Key   K
	Value V
}

type padded struct {
	a int8
	b int64
	c bool
	d uint16
}

// hooked holds a func, and so can travel only by its methods.
type hooked struct {
	name string
	hook func()
}

var errNoName = errors.New("no name")

func (h hooked) MarshalBinary() ([]byte, error) {
	if h.name == "" {
		return nil, errNoName
	}
	return []byte(h.name), nil
}

func (h *hooked) UnmarshalBinary(b []byte) error { h.name = string(b); return nil }

// overriding declares its own methods over those of an embedded field.
type overriding struct{ hooked }

func (o *overriding) AppendBinary(b []byte) ([]byte, error) { return append(b, o.name+"!"...), nil }

func (o *overriding) UnmarshalBinary(b []byte) error { o.name = string(b[:len(b)-1]); return nil }

type (
	day     time.Time
	host    netip.Addr
	stamped struct {
		time.Time
		N int
	}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// travels checks that v survives encoding and cloning, and that no shorter input decodes.
func travels[T any](t *testing.T, v T) {
	t.Helper()
	c := must(For[T]())
	b := must(c.Append(nil, &v))
	var got T
	rest, err := c.Decode(append(b, "tail"...), &got)
	if err != nil || string(rest) != "tail" || !reflect.DeepEqual(got, v) {
		t.Errorf("%T: decoded %+v with rest %q and error %v, want %+v", v, got, rest, err, v)
	}
	got = v
	if err := c.Clone(&got); err != nil || !reflect.DeepEqual(got, v) {
		t.Errorf("%T: cloned %+v with error %v, want %+v", v, got, err, v)
	}
	for n := range b {
		if _, err := c.Decode(b[:n], &got); err == nil {
			t.Errorf("%T: %d of %d bytes decoded", v, n, len(b))
		}
	}
}

func TestValuesTravel(t *testing.T) {
	travels(t, "")
	travels(t, strings.Repeat("é\x00", 100))
	travels(t, math.MinInt64)
	travels(t, complex64(1-2i))
	travels(t, struct{}{})
	travels(t, padded{-1, 2, true, 4})
	travels(t, [2]padded{{a: 1}, {d: 2}})
	travels(t, pair[[0]func(), int]{Value: 1})
	travels(t, [][]byte{nil, {}, {1, 2, 3}})
	travels(t, [][]string{nil, {}, {"a", ""}})
	travels(t, []map[string][]int{nil, {}, {"a": nil, "b": {1}}})
	travels(t, map[struct{}]struct{}{{}: {}})
	travels(t, make([]struct{}, 300))
	travels(t, []**int{nil, new(*int), new(new(7))})
	travels(t, sql.NullString{String: "x", Valid: true})
	travels(t, must(url.Parse("https://me:secret@example.com/a%2Fb?q=1#top")))
	travels(t, url.URL{Host: "not a host", Path: "relative"})
	travels(t, new(big.Int).Lsh(big.NewInt(-3), 200))
	travels(t, big.NewRat(1, 3))
	travels(t, *big.NewFloat(2.5))
	travels(t, []hooked{{name: "a"}})
	travels(t, overriding{hooked{name: "a"}})
	travels(t, stamped{time.Unix(5, 6).UTC(), 7})
	travels(t, []*time.Location{nil, time.UTC, time.Local, time.FixedZone("x", 60)})
}

func TestBytesOfARow(t *testing.T) {
	type row struct {
		padded
		Name string
		Tags []uint16
		Next *int8
		Map  map[int8]bool
	}
	got := must(Marshal(row{padded{1, 2, true, 3}, "hi", []uint16{4}, nil, map[int8]bool{1: true, -1: false}}))
	want := []byte{1, 2, 0, 0, 0, 0, 0, 0, 0, 1, 3, 0, 2, 'h', 'i', 2, 4, 0, 0, 3, 0xFF, 0, 1, 1}
	if !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := Unmarshal[row](append(want, 0)); err == nil {
		t.Error("a trailing byte was accepted")
	}
}

func staysEqual[T comparable](t *testing.T, values ...T) {
	t.Helper()
	for _, v := range values {
		if got := must(Unmarshal[T](must(Marshal(v)))); got != v {
			t.Errorf("%T: got %v, want %v", v, got, v)
		}
	}
}

func TestStandardTypesStayEqual(t *testing.T) {
	zoned := netip.MustParseAddr("fe80::1%eth0")
	staysEqual(t, netip.Addr{}, netip.MustParseAddr("1.2.3.4"), netip.MustParseAddr("::ffff:1.2.3.4"), zoned)
	staysEqual(t, host(zoned))
	staysEqual(t, netip.AddrPort{}, netip.AddrPortFrom(zoned, 80))
	staysEqual(t, netip.Prefix{}, netip.MustParsePrefix("10.1.2.3/8"), netip.PrefixFrom(zoned, 200))
	staysEqual(t, time.Time{}, time.Now().Round(0), time.Date(-5000, 1, 2, 3, 4, 5, 6, time.UTC))
	staysEqual(t, day(time.Unix(1, 2)))
}

func TestTimesKeepTheirZones(t *testing.T) {
	const layout = time.RFC3339Nano + " MST"
	for _, loc := range []*time.Location{
		must(time.LoadLocation("Europe/Berlin")), time.FixedZone("CET", 3600), time.FixedZone("", -1234),
	} {
		winter := time.Date(2020, 1, 1, 0, 0, 0, 1, loc)
		got := must(Unmarshal[time.Time](must(Marshal(winter))))
		if got.Location().String() != loc.String() {
			t.Errorf("got location %q, want %q", got.Location(), loc)
		}
		for _, months := range []int{0, 6} {
			if got, want := got.AddDate(0, months, 0).Format(layout), winter.AddDate(0, months, 0).Format(layout); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
	b := must(Marshal(time.Date(2020, 1, 1, 0, 0, 0, 0, must(time.LoadLocation("Europe/Berlin")))))
	got := must(Unmarshal[time.Time](bytes.Replace(b, []byte("Berlin"), []byte("Absent"), 1)))
	if got, want := got.Format(layout), "2020-01-01T00:00:00+01:00 CET"; got != want {
		t.Errorf("in a location that this machine lacks: got %s, want %s", got, want)
	}
}

func keepsEntries[K comparable](t *testing.T, m map[K]int) {
	t.Helper()
	first := must(Marshal(m))
	for range 20 {
		if !bytes.Equal(must(Marshal(m)), first) {
			t.Fatalf("%T has two encodings", m)
		}
	}
	clone := m
	if err := must(For[map[K]int]()).Clone(&clone); err != nil || len(clone) != len(m) {
		t.Errorf("%T: cloned %d of %d entries, error %v", m, len(clone), len(m), err)
	}
	if got := must(Unmarshal[map[K]int](first)); len(got) != len(m) {
		t.Errorf("%T: decoded %d of %d entries", m, len(got), len(m))
	}
}

func TestMapsWithAwkwardKeys(t *testing.T) {
	now := time.Now()
	keepsEntries(t, map[float64]int{math.NaN(): 1, math.NaN(): 2, 0: 3})
	keepsEntries(t, map[*int]int{new(1): 1, new(1): 2, nil: 3})
	keepsEntries(t, map[stamped]int{{now, 1}: 1, {now.Round(0), 1}: 2})
	keepsEntries(t, map[time.Time]int{
		now: 1, now.Round(0): 2, now.UTC(): 3, now.In(time.FixedZone("x", 1)): 4, now.In(time.FixedZone("x", 1)): 5,
	})
}

func refusal[T any]() error { _, err := For[T](); return err }

func keyRefusal[T any]() error { _, err := KeyFor[T](); return err }

func TestRefusals(t *testing.T) {
	type inner struct{ Callback func() }
	type row struct{ Inner inner }
	for want, err := range map[string]error{
		"codec.row cannot travel between processes: field Inner.Callback is a func; ": refusal[row](),

		"it is a channel":                     refusal[chan int](),
		"field Value[] is an interface":       refusal[*pair[int, []error]](),
		"element [key] is an unsafe.Pointer":  refusal[map[unsafe.Pointer]int](),
		"field Key is a unique.Handle":        refusal[pair[unique.Handle[string], int]](),
		"cannot be a key: field Key is a map": keyRefusal[pair[map[int]int, int]](),
		"element [] is a pointer":             keyRefusal[[]*int](),
		"it is a pointer":                     keyRefusal[*time.Location](),
		"it is an interface":                  keyRefusal[any](),
		"it is a big.Int":                     keyRefusal[big.Int](),
		"recursive type":                      keyRefusal[nest](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestFailedMarshalKeepsItsCause(t *testing.T) {
	got, err := must(For[pair[int, hooked]]()).Append([]byte("head"), new(pair[int, hooked]{Value: hooked{hook: func() {}}}))
	if !errors.Is(err, errNoName) || string(got) != "head" {
		t.Errorf("got %q and %v", got, err)
	}
}

func traitsOf[T any]() [3]bool {
	c := must(For[T]())
	return [3]bool{c.Flat(), c.Aliases(), c.Mutable()}
}

func TestTraits(t *testing.T) {
	for i, c := range []struct{ got, want [3]bool }{
		{traitsOf[[3]padded](), [3]bool{true, false, false}},
		{traitsOf[pair[string, int]](), [3]bool{false, true, false}},
		{traitsOf[time.Time](), [3]bool{false, false, false}},
		{traitsOf[[]byte](), [3]bool{false, false, true}},
		{traitsOf[map[int]*string](), [3]bool{false, true, true}},
	} {
		if c.got != c.want {
			t.Errorf("case %d: flat, aliases and mutable are %v, want %v", i, c.got, c.want)
		}
	}
}

type shared struct {
	Text    string
	Bytes   []byte
	Pointer *string
	Map     map[string][]int
}

func newShared(text string) shared {
	return shared{text, append(make([]byte, 0, 99), text...), &text, map[string][]int{text: {len(text)}}}
}

func TestCloneSharesNothing(t *testing.T) {
	block := []byte("abc")
	origin := newShared(alias(block))
	clone := origin
	if err := must(For[shared]()).Clone(&clone); err != nil {
		t.Fatal(err)
	}
	origin.Map["abc"][0], origin.Bytes[0], *origin.Pointer, block[0] = 0, 0, "", 0
	if !reflect.DeepEqual(clone, newShared("abc")) {
		t.Errorf("the clone changed to %+v", clone)
	}
}

func TestDecodeReusesNothing(t *testing.T) {
	c, old := must(For[shared]()), newShared("old")
	for _, want := range []shared{newShared("new"), {}} {
		got := old
		must(c.Decode(must(Marshal(want)), &got))
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(old, newShared("old")) {
			t.Errorf("decoded %+v, and the old value became %+v", got, old)
		}
	}
}

func TestHeapSizeCountsLengths(t *testing.T) {
	v := newShared("abc")
	v.Map = nil
	if got, want := must(For[shared]()).HeapSize(&v), 3+3+16+3; got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestCommonRowsAllocateNothing(t *testing.T) {
	type row = pair[string, pair[padded, time.Time]]
	c, k, buf := must(For[row]()), must(KeyFor[row]()), make([]byte, 0, 100)
	if n := testing.AllocsPerRun(10, func() {
		v := row{Key: "word"}
		must(c.Decode(must(c.Append(buf, &v)), &v))
		if err := k.Decode(k.Append(buf, &v), &v); err != nil || c.HeapSize(&v) != 4 {
			t.Error("the row changed", err)
		}
	}); n > 0 {
		t.Errorf("%v allocations a row", n)
	}
}

func benchmarkRow[T any](b *testing.B, name string, v T) {
	c := must(For[T]())
	encoded := must(c.Append(nil, &v))
	b.Run(name+"/append", func(b *testing.B) {
		buf := make([]byte, 0, len(encoded))
		for b.Loop() {
			_, _ = c.Append(buf, &v)
		}
	})
	b.Run(name+"/decode", func(b *testing.B) {
		var got T
		for b.Loop() {
			_, _ = c.Decode(encoded, &got)
		}
	})
}

func BenchmarkRows(b *testing.B) {
	benchmarkRow(b, "int", 7)
	benchmarkRow(b, "string", "gamelan")
	benchmarkRow(b, "point", [16]float64{})
	benchmarkRow(b, "count", pair[string, int]{"gamelan", 7})
	benchmarkRow(b, "links", pair[int, []int]{7, make([]int, 10)})
}
