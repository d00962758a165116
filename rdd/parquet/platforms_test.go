package parquet_test

import (
	"path/filepath"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/devcluster"
	"github.com/gamelan-dataflow/gamelan/internal/duckdbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

type sale struct {
	ID    int64           `parquet:"id"`
	Price parquet.Decimal `parquet:"price,decimal(12,2)"`
	Tags  []string        `parquet:"tags"`
	Shop  *string         `parquet:"shop,optional"`
}

var copySales = rdd.Define("copy-sales", func(c *rdd.Context, a struct{ In, Out string }) (rdd.None, error) {
	sales := parquet.Read[sale](c, a.In, parquet.Where("id", parquet.AtLeast(3000)), rdd.Partitions(4))
	return rdd.None{}, parquet.Write(sales.Repartition(3), a.Out)
})

func TestBothPlatforms(t *testing.T) {
	in := duckFile(t, "SELECT i AS id, i * 0.25 AS price, ['t' || i % 3] AS tags FROM range(9000) t(i)", "ROW_GROUP_SIZE 2048")
	want := duckdbtest.Run(t, "SELECT *, NULL"+from(in)+" WHERE id >= 3000")
	cluster, err := devcluster.InProcess(t.Context(), t.TempDir(), 2, 1)
	must(t, err)
	defer cluster.Close()
	for _, platform := range []string{"local", "cluster"} {
		out := filepath.Join(t.TempDir(), "out")
		_, err := copySales.Run(t.Context(), struct{ In, Out string }{in, out}, rdd.Cluster(cluster.File()), rdd.Platform(platform))
		must(t, err)
		wantLines(t, duckdbtest.Run(t, "SELECT *"+from(out+"/*.parquet")+" ORDER BY id"), want)
	}
}

func TestFileAndFolderFieldsAreNotColumns(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "years")
	duckdbtest.Run(t, "COPY (SELECT 2023 + i AS year, i AS v FROM range(2) t(i)) TO "+duckdbtest.Quote(dir)+" (FORMAT parquet, PARTITION_BY (year))")
	type row struct {
		V    int
		Year int    `gamelan:"folder=year"`
		File string `gamelan:"file"`
	}
	wantLines(t, show(read[row](t, dir)), "0|2023|"+dir+"/year=2023/data_0.parquet\n1|2024|"+dir+"/year=2024/data_0.parquet")
}
