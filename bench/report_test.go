package main

import (
	"strings"
	"testing"
)

func TestTable(t *testing.T) {
	r := results{
		{"sort", local, gamelan}:            {runs: []measurement{{9, 100}, {1, 300}, {2, 200}}},
		{"sort", local, sparkRDD}:           {runs: []measurement{{10, 400}}},
		{"sort", local, sparkDataFrame}:     {runs: []measurement{{4, 500}, {6, 700}}},
		{"join", clustered, gamelan}:        {runs: []measurement{{0.5, 50}}},
		{"join", clustered, sparkRDD}:       {runs: []measurement{{8, 80}}},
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
