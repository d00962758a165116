package main

import (
	"encoding/xml"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/bench/launch"
)

func TestTable(t *testing.T) {
	r := results{
		{"sort", local, gamelan}:            measured(9, 100, 1, 300, 2, 200),
		{"sort", local, sparkRDD}:           measured(10, 400),
		{"sort", local, sparkDataFrame}:     measured(4, 500, 6, 700),
		{"join", clustered, gamelan}:        measured(0.5, 50),
		{"join", clustered, sparkRDD}:       measured(8, 80),
		{"join", clustered, sparkDataFrame}: {failed: true},
	}
	want := `| job | mode | Gamelan | Spark RDD | Spark DataFrame | faster Spark ÷ Gamelan |
| --- | --- | ---: | ---: | ---: | ---: |
| sort, 1 GB | local | 2.00 s, 200 MiB | 10.00 s, 400 MiB | 5.00 s, 600 MiB | 2.50×, 3.00× |
| join, 10M × 1M | cluster | 0.500 s, 50 MiB | 8.00 s, 80 MiB | failed | – |
`
	if got := r.table(workloads); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if err := r.failures(); err == nil || !strings.HasSuffix(err.Error(), ": join, cluster, Spark DataFrame") {
		t.Errorf("got the failures %v", err)
	}
}

// measured takes the seconds and mebibytes of each run.
func measured(values ...float64) (r result) {
	for pair := range slices.Chunk(values, 2) {
		r.runs = append(r.runs, run{launch.Measurement{Seconds: pair[0], Mebibytes: pair[1]}, "here"})
	}
	return r
}

func TestTargets(t *testing.T) {
	r := results{
		{"sort", local, duckDB}:         measured(0.8, 1),
		{"wordcount", local, duckDB}:    measured(0.5, 1),
		{"sort", clustered, gamelan}:    measured(1.5, 1),
		{"sort", local, gamelanOneSlot}: measured(1.9, 1),
		{"sort", local, sparkRDDWarm}:   measured(9, 0),
		{tasksJob, clustered, gamelan}:  measured(0.25, 0),
		{tasksJob, clustered, sparkRDD}: measured(6, 0),
	}
	// Spark's faster times multiply to 8 to the fifth.
	for job, seconds := range map[string]float64{"wordcount": 32, "sort": 2, "join": 8, "pagerank": 16, "kmeans": 4} {
		r[entry{job, local, gamelan}], r[entry{job, local, sparkRDD}] = measured(1, 100), measured(seconds, 300)
	}
	for _, job := range []string{"wordcount", "sort", "join"} {
		r[entry{job, local, sparkDataFrame}] = measured(50, 100)
	}
	got := r.targetTable()
	for _, want := range []string{
		"locally: geometric mean | at least 5× | 8.00× | yes |",
		"locally: worst example | at least 2.5× | 2.00× (sort) | **no** |",
		"warm JVM ÷ Gamelan: geometric mean | at least 3× | – | – |",
		"sort ÷ DuckDB's | at most 1.25× | 1.25× | yes |",
		"wordcount ÷ DuckDB's | at most 1.25× | 2.00× | **no** |",
		"at most 1.4× | 1.50× (sort), of 1 in 5 | **no** |",
		"at least 1.8× | 1.90× (sort), of 1 in 5 | – |",
		"at least 20× | 24.00× | yes |",
		"locally: worst example | at least 2× | 3.00× (wordcount) | yes |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}

	var chart struct {
		Bars []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	// After the background come wordcount's 1, 0.5 and 32 seconds.
	if err := xml.Unmarshal([]byte(r.chart()), &chart); err != nil || chart.Bars[1].Width != "12.5" || chart.Bars[3].Width != "400.0" {
		t.Errorf("got the bars %v, and %v", chart.Bars, err)
	}
}

func TestResultsResume(t *testing.T) {
	ours, theirs, failed := entry{"sort", local, gamelan}, entry{"sort", local, duckDB}, entry{"join", local, gamelan}
	kept := results{ours: measured(1, 2, 3, 4), theirs: measured(5, 6)}
	all := maps.Clone(kept)
	all[failed] = result{failed: true}
	o := options{
		Results: filepath.Join(t.TempDir(), "results.json"), Scale: 1,
		Only: []string{"sort", "join"}, Modes: []mode{local}, Engines: []string{"gamelan", "duckdb"},
	}
	if err := all.save(o.Results, o.Scale); err != nil {
		t.Fatal(err)
	}
	s, err := newSuite(o, launch.Launcher{})
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(s.results, kept) || s.wants(ours, 2) || !s.wants(theirs, 2) || !s.wants(failed, 2) {
		t.Errorf("resumed with %v", s.results)
	}
	o.Again, o.NoPeers = true, true
	if s, err = newSuite(o, launch.Launcher{}); err != nil || !reflect.DeepEqual(s.results, results{theirs: kept[theirs]}) {
		t.Errorf("--again --no-peers gave %v, %v", s, err)
	}
	if _, err := loadResults(o.Results, 0.1); err == nil || !strings.Contains(err.Error(), "--scale 1") {
		t.Errorf("another scale gave %v", err)
	}
}
