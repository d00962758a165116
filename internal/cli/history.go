package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/gamelan-dataflow/gamelan/internal/history"
)

type historyCommand struct {
	Job      string `arg:"" optional:"" help:"The name given to rdd.Define; default all jobs, and the measured rates."`
	Clear    bool   `xor:"output" help:"Forget it, in place of showing it."`
	JSON     bool   `xor:"output" name:"json" help:"Print JSON."`
	StateDir string `env:"GAMELAN_STATE_DIR" placeholder:"DIR" help:"Where the history is; default under the user's cache folder."`
}

func (c *historyCommand) Run() error {
	if c.Clear {
		removed, err := history.Clear(c.StateDir, c.Job)
		if err == nil && removed == 0 {
			fmt.Fprintln(os.Stderr, "there was nothing to forget")
		}
		return err
	}
	pages, err := history.List(c.StateDir, func(message string) { fmt.Fprintln(os.Stderr, "gamelan: passing over", message) })
	if err != nil {
		return err
	}
	pages = slices.DeleteFunc(pages, func(p history.Page) bool { return c.Job != "" && p.Job != c.Job })
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(pages)
	}
	if len(pages) == 0 {
		fmt.Fprintln(os.Stderr, "there is no history yet; every run adds to it")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, page := range pages {
		if page.Job == "" {
			fmt.Fprintln(table, "rates\n  of\tvalue\truns\tlast")
		} else {
			fmt.Fprintf(table, "job %q\n  operator\trows\tbytes\tcomputing\twaiting\truns\tlast\n", page.Job)
		}
		for _, r := range slices.SortedFunc(maps.Values(page.Records), func(a, b history.Record) int { return cmp.Compare(a.Label, b.Label) }) {
			figures := fmt.Sprintf("%.3g", r.Rate)
			if f := r.Figures; r.Rate == 0 {
				figures = fmt.Sprintf("%s\t%s\t%.3f s\t%.3f s", humanize.Comma(int64(f.Rows)), humanize.Bytes(uint64(f.Bytes)), f.CPU, f.Wait)
			}
			fmt.Fprintf(table, "  %s\t%s\t%d\t%s\n", r.Label, figures, r.Runs, humanize.Time(r.Seen))
		}
	}
	return table.Flush()
}
