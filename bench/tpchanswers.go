package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// tiedQueries have an order in which the copies of a row tie, so an engine may give the key of any.
var tiedQueries = []string{"q03", "q10", "q11", "q18"}

// quotients are the columns whose last places depend on the engine.
var quotients = []string{"avg_qty", "avg_price", "avg_disc", "mkt_share", "promo_revenue", "avg_yearly"}

// compare says how an answer in CSV differs from the reference, if it does.
func (k keyStrides) compare(query, got, want string) error {
	gotRows, gotErr := parseAnswer(got)
	wantRows, wantErr := parseAnswer(want)
	if err := errors.Join(gotErr, wantErr); err != nil {
		return err
	} else if len(gotRows) != len(wantRows) || len(gotRows[0]) != len(wantRows[0]) {
		return fmt.Errorf("the answer has %d rows of %d columns, and not %d of %d", len(gotRows)-1, len(gotRows[0]), len(wantRows)-1, len(wantRows[0]))
	}
	seen := map[string]bool{}
	for i, row := range gotRows[1:] {
		for c, name := range wantRows[0] {
			stride := 0
			if slices.Contains(tiedQueries, query) {
				stride = k.of(name)
			}
			if !sameValue(row[c], wantRows[i+1][c], stride, slices.Contains(quotients, name)) {
				return fmt.Errorf("row %d has %q for %s, and not %q", i+1, row[c], name, wantRows[i+1][c])
			}
		}
		whole := fmt.Sprintf("%q", row)
		if seen[whole] && slices.Contains(tiedQueries, query) {
			return fmt.Errorf("row %d repeats an earlier one", i+1)
		}
		seen[whole] = true
	}
	return nil
}

func parseAnswer(text string) ([][]string, error) {
	// The reader would pass over the empty line of a row that is one NULL.
	rows, err := csv.NewReader(strings.NewReader(strings.ReplaceAll(text, "\n\n", "\n\"\"\n"))).ReadAll()
	if err == nil && len(rows) == 0 {
		err = errors.New("the answer has no header")
	}
	return rows, err
}

func sameValue(got, want string, stride int, quotient bool) bool {
	a, errA := strconv.ParseFloat(got, 64)
	b, errB := strconv.ParseFloat(want, 64)
	switch {
	case errA != nil || errB != nil:
		return got == want
	case stride > 0:
		return math.Mod(a-b, float64(stride)) == 0
	case quotient:
		return math.Abs(a-b) <= 1e-6
	}
	return got == want
}
