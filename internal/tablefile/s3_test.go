package tablefile_test

import (
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/s3/s3test"
	"github.com/gamelan-dataflow/gamelan/internal/tablefile"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func TestTablesOnS3(t *testing.T) {
	server := s3test.Use(t)
	from, to := server.Folder(), server.Folder()
	server.Put(t, from+"/a.csv.gz", gzipped("n,s\n1,a\n2,\n"))
	must(t, locally(t, func(c *rdd.Context) error {
		source, err := tablefile.New(c, from, "", nil)
		must(t, err)
		rows, err := source.Open(c, scanOf(source, nil))
		must(t, err)
		return tablefile.Write(rows, source.Fields(), to, tablefile.Parquet, nil)
	}))
	got, err := read(t, to, nil, rdd.SplitSize(100))
	wantText(t, got, err, "n bigint, s text\n1|a\n2|NULL")
}
