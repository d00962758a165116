package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func byCursor(f *File, leaf *Node) (values []string, _ error) {
	scan := f.Scan()
	c := scan.Cursor(leaf)
	for scan.Start(f.groups[0]); len(values) < int(f.groups[0].Rows) && c.Def() == leaf.Def; c.Take() {
		values = append(values, string(c.Bytes()))
	}
	return values, scan.Err()
}

func byVectors(f *File, leaf *Node) (values []string, _ error) {
	v, err := f.Vectors([]*Node{leaf}, false)
	if err != nil {
		return nil, err
	}
	defer v.Close()
	if err := v.Start(f.groups[0]); err != nil {
		return nil, err
	}
	b, err := v.Next()
	for i := 0; err == nil && i < b.Len; i++ {
		values = append(values, string(b.Columns[0].Bytes(i)))
	}
	return values, err
}

// A changed letter still decodes, so only the checksum can tell.
func TestChecksumsOfPages(t *testing.T) {
	for _, path := range []string{"testdata/checksums-v1.parquet", "testdata/checksums-v2.parquet"} {
		whole, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for column, name := range []string{"indexed", "plain", "delta"} {
			var want []string
			for i := range 40 {
				want = append(want, fmt.Sprintf("%sword%03d", name, i))
			}
			for _, reader := range []func(*File, *Node) ([]string, error){byCursor, byVectors} {
				read := func(content []byte) ([]string, error) {
					f, err := Open(bytes.NewReader(content), int64(len(content)))
					if err != nil {
						t.Fatal(err)
					}
					return reader(f, f.Schema.Children[column])
				}
				if got, err := read(whole); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s gave %q (%v), want %q", path, got, err, want)
				}
				for _, value := range want {
					damaged := bytes.Replace(whole, []byte(value), []byte("X"+value[1:]), 1)
					if _, err := read(damaged); !errors.Is(err, errChecksum) || !strings.Contains(err.Error(), "rows 1 to 40") {
						t.Errorf("a change to %s in %s gave the error %v", value, path, err)
					}
				}
			}
		}
	}
}
