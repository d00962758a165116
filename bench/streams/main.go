// Streams measures a stream against its three targets, prints the figures, and fails if one is missed. Its stream is a
// running count of words that adds each batch's changed counts to a folder.
//
//	streams state     a small batch against a large state
//	streams flat      many batches
//	streams latency   from a new file to its committed result, beside Spark
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/gamelan-dataflow/gamelan/bench/launch"
	"github.com/gamelan-dataflow/gamelan/examples/streamcount/words"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/stream"
)

// site is the folder of a measurement.
type site struct {
	Dir string `required:""`
}

func (s site) path(names ...string) string { return filepath.Join(s.Dir, filepath.Join(names...)) }

var counting = stream.Define("count", func(b *stream.Batch, s site) error {
	lines := stream.Files(b, "lines", s.path("in"), rdd.ReadText)
	return rdd.WriteText(words.Format(stream.Merge(b, "counts", words.Count(lines), words.Add).Changed()), s.path("out"))
})

// total sums the counts in the committed state.
var total = rdd.Define("total", func(c *rdd.Context, s site) (int, error) {
	return rdd.Aggregate(stream.ReadState[string, int](c, s.path("state"), "counts"),
		func() int { return 0 }, func(sum int, p rdd.Pair[string, int]) int { return sum + p.Value }, words.Add)
})

// afresh computes the counts without any state.
var afresh = rdd.Define("afresh", func(c *rdd.Context, s site) (rdd.None, error) {
	return rdd.None{}, rdd.WriteText(words.Format(words.Count(rdd.ReadText(c, s.path("in")))), s.path("afresh"))
})

func main() {
	rdd.Init()
	// What is measured runs in a process of its own, with the flags that a user would give.
	if len(os.Args) > 1 && (os.Args[1] == "stream" || os.Args[1] == "afresh") {
		role := os.Args[1]
		if os.Args = slices.Delete(os.Args, 1, 2); role == "stream" {
			stream.Main(counting)
		} else {
			rdd.Main(afresh)
		}
		return
	}
	var commands struct {
		Scratch string         `help:"Where to work. Default: the folder for temporary files."`
		State   stateCommand   `cmd:"" help:"Time small batches against a large state."`
		Flat    flatCommand    `cmd:"" help:"See whether anything grows over many batches."`
		Latency latencyCommand `cmd:"" help:"Time a new file until its result is committed, beside Spark."`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	parsed := kong.Parse(&commands, kong.BindTo(ctx, (*context.Context)(nil)), kong.Vars{"cache": launch.Cache()})
	dir, err := os.MkdirTemp(commands.Scratch, "bench-streams-")
	if err == nil {
		if err = os.Mkdir(filepath.Join(dir, "in"), 0o777); err == nil {
			err = parsed.Run(site{dir})
		}
		os.RemoveAll(dir)
	}
	stop()
	parsed.FatalIfErrorf(err)
}

func word(i int) string { return "w" + strconv.Itoa(i) }

// lines returns a line for each of n words.
func lines(n int, wordAt func(i int) int) []byte {
	var text strings.Builder
	for i := range n {
		text.WriteString(word(wordAt(i)) + "\n")
	}
	return []byte(text.String())
}

// put moves a file into the input, and returns when it did.
func (s site) put(number int, text []byte) (time.Time, error) {
	if err := os.WriteFile(s.path("draft"), text, 0o666); err != nil {
		return time.Time{}, err
	}
	return time.Now(), os.Rename(s.path("draft"), s.path("in", fmt.Sprintf("%07d.txt", number)))
}

// check holds the state to the number of words that were put.
func (s site) check(ctx context.Context, want int) error {
	got, err := total.Run(ctx, s, rdd.Platform("local"))
	if err == nil && got != want {
		err = fmt.Errorf("the state counts %d words, and the input has %d", got, want)
	}
	return err
}

func quantile(times []time.Duration, q float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(q*float64(len(times)-1))].Round(10 * time.Microsecond)
}
