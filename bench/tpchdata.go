package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/tpch"
)

// keyStrides is how far each copy of the TPC-H data moves a key, by the ending of its columns' names.
type keyStrides map[string]int

// stridesOf finds the highest keys of the generator's output in a folder.
func stridesOf(source string) (keyStrides, error) {
	strides := keyStrides{}
	for _, t := range tpch.Tables {
		if t.Name == "nation" || t.Name == "region" || strings.Contains(t.Key, ",") {
			continue
		}
		rows, err := t.Read(source)
		if err != nil {
			return nil, err
		}
		_, name, _ := strings.Cut(t.Key, "_")
		for _, row := range rows {
			key, err := strconv.Atoi(row[0])
			if err != nil {
				return nil, fmt.Errorf("a key of %s: %w", t.Name, err)
			}
			strides[name] = max(strides[name], key)
		}
	}
	return strides, nil
}

// of returns a column's stride, or zero if all copies have the same values in it.
func (k keyStrides) of(column string) int {
	_, name, _ := strings.Cut(column, "_")
	return k[name]
}

// copySQL returns DuckDB's statements that write dir/TABLE.parquet, with its default settings.
func copySQL(source, dir string, strides keyStrides, copies int) string {
	var b strings.Builder
	for _, t := range tpch.Tables {
		var types, moved, selects []string
		for _, c := range t.Columns {
			types = append(types, c.Name+": "+sqlText(c.SQL))
			if stride := strides.of(c.Name); stride > 0 {
				moved = append(moved, fmt.Sprintf("%s + %d * COPY AS %[1]s", c.Name, stride))
			}
		}
		for n := 0; n < copies && len(moved) > 0; n++ {
			selects = append(selects, "SELECT * REPLACE ("+strings.ReplaceAll(strings.Join(moved, ", "), "COPY", strconv.Itoa(n))+") FROM one")
		}
		if len(moved) == 0 {
			selects = []string{"FROM one"}
		}
		fmt.Fprintf(&b, "CREATE OR REPLACE TABLE one AS SELECT * EXCLUDE (rest) FROM read_csv(%s, delim='|', header=false, auto_detect=false, columns={%s, rest: 'text'});\n",
			sqlText(filepath.Join(source, t.Name+".tbl.gz")), strings.Join(types, ", "))
		fmt.Fprintf(&b, "COPY (%s) TO %s;\n", strings.Join(selects, " UNION ALL "), sqlText(parquetPath(dir, t)))
	}
	return b.String()
}

func parquetPath(dir string, t tpch.Table) string { return filepath.Join(dir, t.Name+".parquet") }

func sqlText(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
