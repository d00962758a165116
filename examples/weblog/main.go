// Weblog finds the sessions and the top pages in web server logs of the combined
// format. It writes three folders under --out, and prints its counts:
//
//	sessions   CSV, a row for each visitor's run of requests without a long pause
//	pages      CSV, the pages that were fetched most often
//	bad        JSON Lines, each line that could not be parsed, with its place and why
package main

import (
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// Args are the job's flags.
type Args struct {
	In  string        `required:"" help:"File, folder or glob of logs, which may be compressed."`
	Out string        `required:"" help:"Folder to write sessions, pages and bad lines under."`
	Gap time.Duration `default:"30m" help:"A longer pause than this ends a session."`
	Top int           `default:"10" help:"How many pages to list."`
}

// Result is what the job prints.
type Result struct {
	Hits     int64 `json:"hits"`
	Sessions int64 `json:"sessions"`
	BadLines int64 `json:"bad_lines"`
}

type session struct {
	Host  string    `csv:"host"`
	Agent string    `csv:"agent"`
	Start time.Time `csv:"start"`
	End   time.Time `csv:"end"`
	Entry string    `csv:"entry_page"`
	Hits  int64     `csv:"hits"`
	Bytes int64     `csv:"bytes"`
}

type page struct {
	Page  string `csv:"page"`
	Views int64  `csv:"views"`
}

var weblog = rdd.Define("weblog", func(c *rdd.Context, a Args) (r Result, err error) {
	lines := rdd.ReadLines(c, a.In).Filter(func(l rdd.Line) bool { return strings.TrimSpace(l.Text) != "" })
	hits, rejected := rdd.Trap(lines, parse)
	bad := rdd.Map(rejected, func(r rdd.Rejected[rdd.Line]) rdd.BadRow {
		return rdd.BadRow{File: r.Row.File, Line: r.Row.Number, Reason: r.Reason, Text: strings.ToValidUTF8(r.Row.Text, "\ufffd")}
	})
	if r.Hits, err = hits.Count(); err != nil {
		return r, err
	}
	if r.BadLines, err = bad.Count(); err != nil {
		return r, err
	}
	if r.Hits == 0 && r.BadLines > 0 {
		first, err := bad.First()
		if err != nil {
			return r, err
		}
		return r, fmt.Errorf("no line is in the combined log format; the first is %v", first)
	}

	sessions := sessionsOf(hits, a.Gap)
	if r.Sessions, err = sessions.Count(); err != nil {
		return r, err
	}
	top, err := topPages(hits, a.Top)
	if err != nil {
		return r, err
	}
	return r, rdd.WriteAll(
		rdd.CSVOutput(sessions, a.Out+"/sessions"),
		rdd.CSVOutput(rdd.Parallelize(c, top, rdd.Partitions(1)), a.Out+"/pages"),
		rdd.JSONLinesOutput(bad, a.Out+"/bad", rdd.Partitions(1)),
	)
})

// sessionsOf streams each visitor's hits in order of time, so that a crawler's
// millions need not fit in memory.
func sessionsOf(hits rdd.Dataset[hit], gap time.Duration) rdd.Dataset[session] {
	byVisitor := rdd.Map(hits, func(h hit) rdd.Pair[visitor, hit] {
		return rdd.KV(h.Visitor, hit{Time: h.Time, Page: h.Page, Bytes: h.Bytes})
	})
	return rdd.MapSortedGroups(byVisitor, func(h hit) time.Time { return h.Time }, func(v visitor, hits iter.Seq[hit], emit func(session)) {
		var s session
		for h := range hits {
			if s.Hits > 0 && h.Time.Sub(s.End) > gap {
				emit(s)
				s.Hits = 0
			}
			if s.Hits == 0 {
				s = session{Host: v.Host, Agent: v.Agent, Start: h.Time, Entry: h.Page}
			}
			s.End, s.Hits, s.Bytes = h.Time, s.Hits+1, s.Bytes+h.Bytes
		}
		emit(s)
	})
}

// topPages counts the fetches that succeeded. Pages with equal counts are in
// the order of their names.
func topPages(hits rdd.Dataset[hit], n int) ([]page, error) {
	ones := rdd.FlatMap(hits, func(h hit, emit func(rdd.Pair[string, int64])) {
		if h.Method == http.MethodGet && (h.Status/100 == 2 || h.Status == 304) {
			emit(rdd.KV(h.Page, int64(1)))
		}
	})
	views := rdd.ReduceByKey(ones, func(x, y int64) int64 { return x + y })
	pages := rdd.Map(views, func(p rdd.Pair[string, int64]) page { return page{p.Key, p.Value} })
	return rdd.TakeOrdered(pages, n, func(p page) rdd.Pair[int64, string] { return rdd.KV(-p.Views, p.Page) })
}

func main() { rdd.Main(weblog) }
