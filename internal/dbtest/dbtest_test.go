package dbtest

import (
	"slices"
	"testing"
)

func TestRowsComeBack(t *testing.T) {
	for _, kind := range Kinds {
		t.Run(string(kind), func(t *testing.T) {
			db := Foreign(t, kind)
			db.Exec(t, "CREATE TABLE t (n int, s text); INSERT INTO t VALUES (1, '')")
			db.Insert(t, "t", [][]string{{"2", `it's \`}, {"3", Null}})
			got, want := db.Session(t).Rows(t, "SELECT * FROM t ORDER BY n"), []string{"1|", `2|it's \`, "3|NULL"}
			if !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
