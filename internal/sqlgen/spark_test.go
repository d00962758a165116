//go:build large

package sqlgen_test

import (
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/sqlgen"
	_ "github.com/gamelan-dataflow/gamelan/table/spark"
)

func TestSpark(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	pushed := compareAll(t, sqlgen.Spark, func(tables []sqlgen.Table, _ uint64) work {
		for _, each := range tables {
			db.Exec(t, each.Script(sqlgen.Spark))
		}
		return work{URL: db.URL}
	})
	t.Logf("%6d ran wholly in Spark", pushed)
	if *queryCount >= enough && pushed < *queryCount/10 {
		t.Error("too few queries reach the dialect")
	}
}
