package parquet_test

import (
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

func TestDecimalText(t *testing.T) {
	nines := strings.Repeat("9", 38)
	for text, want := range map[string]string{"0": "0", "+1.50": "1.50", "-.05": "-0.05", "007.": "7", "-" + nines: "-" + nines, "0." + nines: "0." + nines} {
		wantLines(t, decimal(text).String(), want)
	}
	for _, text := range []string{"", ".", "-", "1e3", "1.2.3", ".-5", "1_000", " 1", nines + "9", "0.0" + nines} {
		_, err := parquet.ParseDecimal(text)
		wantError(t, err, text)
	}
}

func TestDecimalsCompareByValue(t *testing.T) {
	ascending := []string{"-18446744073709551616", "-1.5", "-1.4", "0", "0.001", "9223372036854775808", "18446744073709551616"}
	for i, text := range ascending[1:] {
		if a, b := decimal(ascending[i]), decimal(text); a.Cmp(b) != -1 || b.Cmp(a) != 1 {
			t.Errorf("%v is not below %v", a, b)
		}
	}
	if d := parquet.NewDecimal(150, 2); d.Cmp(decimal("1.5")) != 0 || d.Float64() != 1.5 {
		t.Errorf("%v is not 1.5", d)
	}
}
