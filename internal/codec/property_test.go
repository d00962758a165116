package codec

import (
	"bytes"
	"flag"
	"net/netip"
	"os"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the properties; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type mixed struct {
	Flag    bool
	Small   int8
	Wide    uint64
	Real    float32
	Text    string
	Bytes   []byte
	Array   [3]pair[int16, string]
	Pairs   []pair[int8, float64]
	Pointer *pair[string, *int]
	Map     map[pair[string, int8]][]string
	List    *list
}

func TestAnyRowTravels(t *testing.T) {
	c := must(For[mixed]())
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.Make[mixed](), 1, 3).Draw(t, "rows")
		var b []byte
		for _, row := range rows {
			b = must(c.Append(b, &row))
		}
		var got mixed
		for _, want := range rows {
			b = must(c.Decode(b, &got))
			if err := c.Clone(&got); err != nil || !reflect.DeepEqual(got, want) || c.HeapSize(&got) != c.HeapSize(&want) {
				t.Fatalf("got %+v and %v, want %+v", got, err, want)
			}
		}
		if len(b) > 0 {
			t.Fatalf("%d bytes are left", len(b))
		}
	})
}

// FuzzDecode checks that any bytes are either refused or give a value that travels unchanged.
func FuzzDecode(f *testing.F) {
	type row struct {
		Mixed  mixed
		Tree   tree
		Times  map[time.Time]netip.Prefix
		Hooked *overriding
	}
	f.Add(must(Marshal(row{})))
	f.Add(must(Marshal(row{
		Mixed:  mixed{Text: "a", Bytes: []byte{1}, List: &list{Next: new(list)}},
		Tree:   tree{Children: []tree{{Name: "b"}}, ByName: map[string]*tree{"c": {}}},
		Times:  map[time.Time]netip.Prefix{time.Unix(1, 2).In(time.FixedZone("x", 3)): netip.MustParsePrefix("::1/64")},
		Hooked: &overriding{hooked{name: "d"}},
	})))
	keys := must(KeyFor[wideKey]())
	f.Add(keys.Append(nil, &wideKey{Words: []string{"a\x00"}}))
	f.Fuzz(func(t *testing.T, b []byte) {
		if v, err := Unmarshal[row](b); err == nil {
			first := must(Marshal(v))
			if second := must(Marshal(must(Unmarshal[row](first)))); !bytes.Equal(first, second) {
				t.Errorf("%x became %x", first, second)
			}
		}
		var key, again wideKey
		if keys.Decode(b, &key) == nil {
			if err := keys.Decode(keys.Append(nil, &key), &again); err != nil || compareWide(key, again) != 0 {
				t.Errorf("%+v became %+v, error %v", key, again, err)
			}
		}
	})
}
