package sqlgen_test

import (
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/internal/sqlgen"
	"github.com/gamelan-dataflow/gamelan/table"
)

// dataErrors matches the failures that values may cause. Any other, such as a
// statement that a database cannot parse, is a fault even where PostgreSQL fails.
var dataErrors = regexp.MustCompile(`(?i)division by zero|out of range|overflow|underflow|invalid input syntax|more than one row|` +
	`cannot take|negative substring length|must not be zero|raised to a`)

type row = []sql.NullString

var csvField = regexp.MustCompile(`("(?:[^"]|"")*"|[^,\n]*)([,\n])`)

// parseCSV tells NULL from "", as encoding/csv does not. It drops the header.
func parseCSV(text string) []row {
	var rows []row
	var current row
	for _, match := range csvField.FindAllStringSubmatch(text, -1) {
		field := sql.NullString{String: match[1], Valid: match[1] != ""}
		if strings.HasPrefix(field.String, `"`) {
			field.String = strings.ReplaceAll(field.String[1:len(field.String)-1], `""`, `"`)
		}
		if current = append(current, field); match[2] == "\n" {
			rows, current = append(rows, current), nil
		}
	}
	return rows[1:]
}

// difference returns how an answer differs from PostgreSQL's, or nil.
func difference(query sqlgen.Query, want dbtest.Result, got answer) error {
	if len(got.Schema) != len(want.Columns) {
		return fmt.Errorf("got %d columns, not %d", len(got.Schema), len(want.Columns))
	}
	alike := func(a, b row) bool {
		for i, field := range got.Schema {
			if a[i].Valid != b[i].Valid || !near(a[i].String, b[i].String, field.Type, query.Blurred) {
				return false
			}
		}
		return true
	}
	rows := parseCSV(got.CSV)
	if slices.EqualFunc(want.Rows, rows, alike) {
		return nil
	}
	// Exact matches go first, so that a near one does not take another row's.
	missing, extra := unmatched(want.Rows, slices.Clone(rows), slices.Equal)
	if missing, extra = unmatched(missing, extra, alike); len(missing)+len(extra) > 0 {
		return fmt.Errorf("of %d rows, %d are missing: %s\nand %d are extra: %s", len(want.Rows), len(missing), some(missing), len(extra), some(extra))
	}
	if query.Ordered {
		return fmt.Errorf("the order is %s\nand not %s", some(rows), some(want.Rows))
	}
	return nil
}

func unmatched(want, got []row, alike func(a, b row) bool) (missing, extra []row) {
	for _, a := range want {
		if i := slices.IndexFunc(got, func(b row) bool { return alike(a, b) }); i >= 0 {
			got = slices.Delete(got, i, i+1)
		} else {
			missing = append(missing, a)
		}
	}
	return missing, got
}

func some(rows []row) string {
	return fmt.Sprintf("%q", dbtest.Result{Rows: rows[:min(len(rows), 5)]}.Lines())
}

// maxDigits is the documented precision of decimals.
const maxDigits = 38

// near reports whether a value is spelled as PostgreSQL's is, but for the rounding
// of a float or of a decimal that is too long.
func near(want, got string, t table.Type, blurred bool) bool {
	switch {
	case want == got:
		return true
	case t == table.Float32 || t == table.Float64:
		a, errA := strconv.ParseFloat(want, 64)
		b, errB := strconv.ParseFloat(got, 64)
		if errA != nil || errB != nil || a == b {
			return a == b && errA == nil && errB == nil && blurred
		}
		return t == table.Float64 && !math.IsInf(a, 0) && math.Abs(a-b) <= 1e-13*math.Abs(a)
	case strings.HasPrefix(string(t), string(table.Numeric)):
		a, okA := new(big.Rat).SetString(want)
		b, okB := new(big.Rat).SetString(got)
		if !okA || !okB {
			return false
		}
		whole, fraction, _ := strings.Cut(strings.TrimLeft(want, "-0"), ".")
		if len(whole)+len(fraction) > maxDigits {
			return a.FloatString(maxDigits-len(whole)) == b.FloatString(maxDigits-len(whole))
		}
		return blurred && a.Cmp(b) == 0
	}
	return false
}

func TestOnlyRoundingIsTolerated(t *testing.T) {
	const third = "0.33333333333333333333333333333333333333"
	for _, c := range []struct {
		want, got     string
		t             table.Type
		blurred, near bool
	}{
		{"0.30000000000000004", "0.3", table.Float64, false, true},
		{"0.3000001", "0.3", table.Float64, true, false},
		{"Infinity", "1e308", table.Float64, true, false},
		{"NaN", "0", table.Float64, true, false},
		{"-0", "0", table.Float64, false, false},
		{"-0", "0", table.Float64, true, true},
		{"1.0", "1.00", table.Numeric, false, false},
		{"1.0", "1.00", table.Numeric, true, true},
		{third + "33", third, table.Numeric, false, true},
		{third, third[:30], table.Numeric, true, false},
		{"1", "1.0", table.Text, true, false},
	} {
		if near(c.want, c.got, c.t, c.blurred) != c.near {
			t.Errorf("wrong about %+v", c)
		}
	}
}
