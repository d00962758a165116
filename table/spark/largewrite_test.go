//go:build large

package spark_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func TestAWriteWithAnIDHappensOnce(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	conn, err := dialect.Lookup("sc").Connect(t.Context(), db.URL, "")
	check(t, err)
	defer conn.Close()
	write := func(mode dialect.Mode, id string) error {
		return conn.(dialect.Writer).Write(t.Context(), dialect.Write{
			Name: "t", Mode: mode, ID: id, Columns: []dialect.Column{{Name: "x", Type: dialect.Type{Kind: dialect.Int32}}},
			From: &dialect.Query{SQL: "SELECT 1 AS c1"}, Log: func(string) {},
		})
	}
	for range 2 {
		check(t, write(dialect.Create, "A"))
		check(t, write(dialect.Append, "B"))
	}
	db.Exec(t, "ALTER TABLE t SET TBLPROPERTIES ('gamelan.write.C' = 'begun')")
	if write(dialect.Append, "C") == nil {
		t.Error("a write whose outcome is unknown was done again")
	}
	wantInSpark(t, db, "SELECT count(*) FROM t", "2")
}

func TestSparkWritesTheEnginesCSV(t *testing.T) {
	db := dbtest.New(t, dbtest.Spark)
	db.Exec(t, `CREATE TABLE t (id int, s string, n decimal(20,10), c char(2), o boolean, y binary, d date, m timestamp_ntz, z timestamp);
		INSERT INTO t VALUES ('1', 'a,"b"', '0', 'a', 'true', 'é', '0001-01-01', '2024-01-01 00:00:00.50', '2024-03-10 10:30:00'),
		('2', '', '-0.0000000001', '', 'false', '', '9999-12-31', NULL, NULL), ('3', 'a\rb', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
		('4', '\\.', NULL, ',', NULL, NULL, NULL, NULL, NULL), ('5', ' sep=; ', NULL, NULL, NULL, NULL, NULL, NULL, NULL)`)
	for sql, direct := range map[string]bool{
		`select *, s "a,b" from s.t order by id limit 9`: true,
		"select s from s.t where id > 9":                 true,
		"select d + 1 d from s.t order by id limit 9":    false, // Spark spells the year 10000 with a sign.
	} {
		var files [2]string
		for i, mode := range []string{"never", "always"} {
			folder := filepath.Join(t.TempDir(), "out")
			o := run(t, db.URL, func(c *rdd.Context, spark table.Database) ([]string, error) {
				return nil, table.SQL(c, sql, table.Tables{"s": spark}).WriteCSV(folder)
			}, rdd.Pushdown(mode)).wantRows(t)
			data, err := os.ReadFile(filepath.Join(folder, "part-00000.csv"))
			if files[i] = string(data); err != nil || mode == "always" && direct != (o.report.Tasks == 0) {
				t.Errorf("%s: %v\n%s", sql, err, o.explain)
			}
		}
		if files[0] != files[1] {
			t.Errorf("%s\nthe engine writes %q\nand Spark writes  %q", sql, files[0], files[1])
		}
	}
}

func TestSparkWritesPathsOfItsOwn(t *testing.T) {
	db, folder := dbtest.New(t, dbtest.Spark), t.TempDir()
	run(t, db.URL, func(c *rdd.Context, spark table.Database) (rows []string, _ error) {
		for _, format := range []string{"parquet", "csv"} {
			files, path := spark.In(format), filepath.Join(folder, format)
			if err := files.Create(path, table.SQL(c, `select 7 x, ' a,"b"' s`, nil)); err != nil {
				return nil, err
			} else if files.Replace(path, files.Table(path)) == nil {
				return []string{"the files were replaced"}, nil
			}
			found, err := printed(files.Table(path))
			if rows = append(rows, found...); err != nil {
				return nil, err
			}
		}
		return rows, nil
	}).wantRows(t, `7," a,""b"""`, `7," a,""b"""`)
}
