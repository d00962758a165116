package placetest

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

type siftArgs struct {
	Rows   int64
	Edited bool
	Hint   int64
}

const siftName = `a tenth <&">`

func tenth(p pair) bool { return p.Key%10 == 0 }

var sift = rdd.Define("sift", func(c *rdd.Context, a siftArgs) (int64, error) {
	opts := []rdd.Option{rdd.Named(siftName)}
	if a.Hint > 0 {
		opts = append(opts, rdd.ExpectRows(a.Hint))
	}
	if !a.Edited {
		return numbers(c, a.Rows, 4).Filter(tenth, opts...).Count()
	}
	// The same, on another line and after other operators.
	if _, err := rdd.Range(c, 5).Filter(func(int64) bool { return true }).Count(); err != nil {
		return 0, err
	}
	return numbers(c, a.Rows, 4).Filter(tenth, opts...).Count()
})

func TestHistoryOutlastsAnEditAndScales(t *testing.T) {
	state := rdd.StateDir(t.TempDir())
	for _, c := range []struct {
		args  siftArgs
		basis string
		rows  int64
	}{
		{siftArgs{Rows: 10_000, Hint: 77}, "a hint", 77},
		{siftArgs{Rows: 10_000, Hint: 77}, "history", 1000},
		{siftArgs{Rows: 50_000, Edited: true}, "history", 5000},
	} {
		_, r := run(t, sift, c.args, state)
		if op := named(t, r, siftName); op.Basis != c.basis || max(op.EstimatedRows-c.rows, c.rows-op.EstimatedRows) > c.rows/100 {
			t.Errorf("%+v: expected %d rows from %s, want %d from %s", c.args, op.EstimatedRows, op.Basis, c.rows, c.basis)
		}
	}
}

func TestDamagedHistoryFailsNoJob(t *testing.T) {
	dir := t.TempDir()
	run(t, sift, siftArgs{Rows: 100}, rdd.StateDir(dir))
	files, _ := filepath.Glob(dir + "/*/*.json")
	for _, file := range files {
		if err := os.Truncate(file, 40); err != nil {
			t.Fatal(err)
		}
	}
	for _, basis := range []string{"a guess", "history"} {
		if n, r := run(t, sift, siftArgs{Rows: 100}, rdd.StateDir(dir)); n != 10 || named(t, r, siftName).Basis != basis {
			t.Errorf("counted %d, estimating from %s; want 10, from %s", n, named(t, r, siftName).Basis, basis)
		}
	}
}

func TestSmallJobIsExplainedWithoutTheNetwork(t *testing.T) {
	var text bytes.Buffer
	picture := filepath.Join(t.TempDir(), "plan.svg")
	// To ask a cluster whose file is missing would give another reason.
	run(t, sift, siftArgs{Rows: 1000}, rdd.Cluster(t.TempDir()+"/absent.json"), rdd.Explain(&text), rdd.ExplainPicture(picture))
	for _, want := range []string{"too little to repay", "history_test.go:", "a guess", "cluster, +", "s or more"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the explanation lacks %q:\n%s", want, &text)
		}
	}
	var svg struct {
		Lines []string `xml:"g>text>tspan"`
	}
	data, err := os.ReadFile(picture)
	if err == nil {
		err = xml.Unmarshal(data, &svg)
	}
	if all := strings.Join(svg.Lines, "\n"); err != nil || !strings.Contains(all, `a tenth <&`) || !strings.Contains(all, "100 rows") {
		t.Errorf("the picture says %q: %v", all, err)
	}
}
