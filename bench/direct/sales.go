package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
)

type sale struct {
	id, quantity   int64
	sold           time.Time
	store, product string
	price          float64
	paid           bool
}

type salesTotals struct{ sales, lastID, lastSold, online, gifts, unpaidCents int64 }

// sales is encoding/csv and strconv at their best: each core streams its own part of the file and reuses its record.
// Cutting at any line end is safe only because gen puts none inside quotes.
func sales(in string, w *bufio.Writer) {
	f := must(os.Open(in))
	size := must(f.Stat()).Size()
	cuts := make([]int64, cores+1)
	for core := range cores { // the first cut is after the header
		at := size * int64(core) / int64(cores)
		cuts[core] = at + int64(len(must(bufio.NewReader(io.NewSectionReader(f, at, size)).ReadBytes('\n'))))
	}
	cuts[cores] = size
	parts := make([]salesTotals, cores)
	each(func(core int) { parts[core] = sumSales(io.NewSectionReader(f, cuts[core], cuts[core+1]-cuts[core])) })
	var t salesTotals
	for _, p := range parts {
		t = salesTotals{
			t.sales + p.sales, max(t.lastID, p.lastID), max(t.lastSold, p.lastSold),
			t.online + p.online, t.gifts + p.gifts, t.unpaidCents + p.unpaidCents,
		}
	}
	fmt.Fprintf(w, "sales\t%d\nlast id\t%d\nlast sold\t%d\nonline\t%d\ngifts\t%d\nunpaid cents\t%d\n",
		t.sales, t.lastID, t.lastSold, t.online, t.gifts, t.unpaidCents)
}

func sumSales(part io.Reader) (t salesTotals) {
	r := csv.NewReader(bufio.NewReaderSize(part, 256<<10))
	r.ReuseRecord = true
	for {
		f, err := r.Read()
		if errors.Is(err, io.EOF) {
			return t
		}
		s := sale{
			id: must(strconv.ParseInt(must(f, err)[0], 10, 64)), sold: must(time.Parse(time.RFC3339, f[1])), store: f[2], product: f[3],
			quantity: must(strconv.ParseInt(f[4], 10, 64)), price: must(strconv.ParseFloat(f[5], 64)), paid: must(strconv.ParseBool(f[6])),
		}
		t.sales, t.lastID, t.lastSold = t.sales+1, max(t.lastID, s.id), max(t.lastSold, s.sold.Unix())
		if s.store == "online" {
			t.online++
		}
		if strings.HasSuffix(s.product, ", wrapped") {
			t.gifts++
		}
		if !s.paid {
			t.unpaidCents += s.quantity * int64(math.Round(100*s.price))
		}
	}
}
