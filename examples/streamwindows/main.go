// Streamwindows counts the views of each page in windows of event time. It reads
// CSV files with the columns time and page, adds each window to OUT/windows once
// it is closed, and sets late views aside in OUT/late.
package main

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

// Args are the stream's flags, beside --state and --follow.
type Args struct {
	In       string        `required:"" help:"Folder in which CSV files arrive."`
	Out      string        `required:"" help:"Folder to add to."`
	Window   time.Duration `default:"1m" help:"The size of a window."`
	Lateness time.Duration `default:"30s" help:"How far a view may be behind the latest one."`
}

type view struct {
	Time time.Time `csv:"time"`
	Page string    `csv:"page"`
}

type total struct {
	Start time.Time `csv:"start"`
	Page  string    `csv:"page"`
	Views int       `csv:"views"`
}

var pageViews = stream.Define("streamwindows", func(b *stream.Batch, a Args) error {
	events := rdd.Map(stream.Files(b, "views", a.In, rdd.ReadCSV[view]), func(v view) stream.Event[string, int] {
		return stream.Event[string, int]{Key: v.Page, Time: v.Time, Value: 1}
	})
	windows := stream.MergeWindows(b, "open", events, stream.Tumbling(a.Window).Lateness(a.Lateness), func(x, y int) int { return x + y })

	closed := rdd.Map(windows.Closed(), func(p rdd.Pair[stream.Window[string], int]) total {
		return total{p.Key.Start, p.Key.Key, p.Value}
	})
	if err := rdd.WriteCSV(closed, a.Out+"/windows"); err != nil {
		return err
	}
	late := rdd.Map(windows.Late(), func(e stream.Event[string, int]) view { return view{e.Time, e.Key} })
	return rdd.WriteCSV(late, a.Out+"/late")
})

func main() { stream.Main(pageViews) }
