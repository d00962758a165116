package codec

import (
	"bytes"
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// sortsAs checks, for every pair of a few drawn keys, that canonical forms compare as the keys do, and that they decode
// to an equal key.
func sortsAs[K any](t *testing.T, name string, gen *rapid.Generator[K], compare func(a, b K) int) {
	k := must(KeyFor[K]())
	t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
		keys := rapid.SliceOfN(gen, 8, 8).Draw(t, "keys")
		for _, a := range keys {
			form, got := k.Append(nil, &a), keys[0]
			if err := k.Decode(form, &got); err != nil || compare(got, a) != 0 {
				t.Fatalf("%v decoded as %v, error %v", a, got, err)
			}
			for _, b := range keys {
				if got, want := bytes.Compare(form, k.Append(nil, &b)), compare(a, b); got != want {
					t.Fatalf("%v and %v compare as %d, want %d", a, b, got, want)
				}
			}
		}
	}))
}

func compareFloats[F float32 | float64](a, b F) int {
	if math.IsNaN(float64(a)) || math.IsNaN(float64(b)) {
		return -cmp.Compare(a, b) // which puts NaN first
	}
	return cmp.Compare(a, b)
}

type wideKey struct {
	Flag  bool
	_     int32
	Words []string
	Bytes []byte
	ID    [2]byte
	Pair  [2]string
}

func compareWide(a, b wideKey) int {
	rank := map[bool]int{true: 1}
	return cmp.Or(cmp.Compare(rank[a.Flag], rank[b.Flag]), slices.Compare(a.Words, b.Words), bytes.Compare(a.Bytes, b.Bytes),
		bytes.Compare(a.ID[:], b.ID[:]), slices.Compare(a.Pair[:], b.Pair[:]))
}

var (
	// Few values, so that ties are common, and those that the escaping uses.
	someBytes = rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0xFF}), 0, 3)
	someText  = rapid.Map(someBytes, func(b []byte) string { return string(b) })
	someFloat = rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{
		0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), -math.SmallestNonzeroFloat64,
	}))
	someAddr = rapid.Map(rapid.SampledFrom([]string{
		"", "0.0.0.0", "10.0.0.1", "10.128.0.0", "::", "::ffff:10.0.0.1", "fe80::1", "fe80::1%a", "fe80::1%ab",
	}), func(s string) netip.Addr { a, _ := netip.ParseAddr(s); return a })
)

func TestKeyOrder(t *testing.T) {
	sortsAs(t, "int", rapid.Int(), cmp.Compare)
	sortsAs(t, "int8", rapid.Int8(), cmp.Compare)
	sortsAs(t, "int16", rapid.Int16(), cmp.Compare)
	sortsAs(t, "int32", rapid.Int32(), cmp.Compare)
	sortsAs(t, "uint32", rapid.Uint32(), cmp.Compare)
	sortsAs(t, "uint64", rapid.Uint64(), cmp.Compare)
	sortsAs(t, "string", someText, strings.Compare)
	sortsAs(t, "bytes", someBytes, bytes.Compare)
	sortsAs(t, "ints", rapid.SliceOfN(rapid.IntRange(-1, 1), 0, 3), slices.Compare)
	sortsAs(t, "float64", someFloat, compareFloats)
	sortsAs(t, "float32", rapid.Map(someFloat, func(f float64) float32 { return float32(f) }), compareFloats)
	sortsAs(t, "complex", rapid.Custom(func(t *rapid.T) complex128 {
		return complex(someFloat.Draw(t, "real"), someFloat.Draw(t, "imag"))
	}), func(a, b complex128) int {
		return cmp.Or(compareFloats(real(a), real(b)), compareFloats(imag(a), imag(b)))
	})
	sortsAs(t, "time", rapid.Custom(func(t *rapid.T) time.Time {
		zone := time.FixedZone("", rapid.IntRange(-9, 9).Draw(t, "zone")*3600)
		return time.Unix(rapid.Int64().Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).In(zone)
	}), time.Time.Compare)
	sortsAs(t, "addr", someAddr, netip.Addr.Compare)
	sortsAs(t, "addrport", rapid.Custom(func(t *rapid.T) netip.AddrPort {
		return netip.AddrPortFrom(someAddr.Draw(t, "addr"), rapid.Uint16().Draw(t, "port"))
	}), netip.AddrPort.Compare)
	sortsAs(t, "prefix", rapid.Custom(func(t *rapid.T) netip.Prefix {
		return netip.PrefixFrom(someAddr.Draw(t, "addr"), rapid.IntRange(-1, 128).Draw(t, "bits"))
	}), netip.Prefix.Compare)
	sortsAs(t, "struct", rapid.Custom(func(t *rapid.T) wideKey {
		return wideKey{
			Flag:  rapid.Bool().Draw(t, "flag"),
			Words: rapid.SliceOfN(someText, 0, 2).Draw(t, "words"),
			Bytes: someBytes.Draw(t, "bytes"),
			ID:    [2]byte{1: rapid.ByteMax(1).Draw(t, "id")},
			Pair:  [2]string{someText.Draw(t, "first"), someText.Draw(t, "second")},
		}
	}), compareWide)
}

func hasForm[K any](t *testing.T, key K, shape Shape, form string) {
	t.Helper()
	k := must(KeyFor[K]())
	if got := k.Append(nil, &key); string(got) != form || k.Shape() != shape {
		t.Errorf("%T: got %q of shape %d, want %q of shape %d", key, got, k.Shape(), form, shape)
	}
}

func TestCanonicalForms(t *testing.T) {
	type name string
	hasForm(t, name("a\x00"), Text, "a\x00")
	hasForm(t, time.Duration(-2), Signed64, "\x7f\xff\xff\xff\xff\xff\xff\xfe")
	hasForm(t, uintptr(258), Unsigned64, "\x00\x00\x00\x00\x00\x00\x01\x02")
	hasForm(t, pair[string, string]{"a\x00", "b\x00"}, General, "a\x00\xff\x00\x01b\x00")
	hasForm(t, struct{}{}, General, "")
}

func TestKeysDecodeToTheirRepresentative(t *testing.T) {
	k := must(KeyFor[pair[day, float64]]())
	key := pair[day, float64]{day(time.Unix(7, 8).In(time.FixedZone("x", 60))), math.Copysign(0, -1)}
	form := k.Append(nil, &key)
	if err := k.Decode(form, &key); err != nil || key.Key != day(time.Unix(7, 8).UTC()) || math.Signbit(key.Value) {
		t.Errorf("got %v and %v", key, err)
	}
	if k.Decode(form[:len(form)-1], &key) == nil || k.Decode(append(form, 0), &key) == nil {
		t.Error("a key of the wrong length decoded")
	}
}

func TestDelimitedKeys(t *testing.T) {
	invert := func(b []byte) []byte {
		b = bytes.Clone(b)
		for i := range b {
			b[i] ^= 0xFF
		}
		return b
	}
	rapid.Check(t, func(t *rapid.T) {
		a, b, tail := someBytes.Draw(t, "a"), someBytes.Draw(t, "b"), someBytes.Draw(t, "tail")
		x, y := append(AppendDelimited(nil, a), tail...), AppendDelimited(nil, b)
		if want := bytes.Compare(a, b); want != 0 && (bytes.Compare(x, y) != want || bytes.Compare(invert(x), invert(y)) != -want) {
			t.Fatalf("%x and %x are out of order", x, y)
		}
		if key, rest := CutDelimited([]byte("head"), x); string(key) != "head"+string(a) || !bytes.Equal(rest, tail) {
			t.Fatalf("%x was cut into %x and %x", x, key, rest)
		}
	})
}

func BenchmarkKey(b *testing.B) {
	k, key, buf := must(KeyFor[pair[string, int]]()), pair[string, int]{"gamelan", 7}, make([]byte, 0, 64)
	for b.Loop() {
		k.Append(buf, &key)
	}
}
