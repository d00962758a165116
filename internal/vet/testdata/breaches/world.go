// Package breaches has each kind of breach of the replay rule.
package breaches

import (
	crand "crypto/rand"
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
)

type lines = rdd.Dataset[string]

var (
	started = time.Now()                // want time.Now reads the clock
	clock   = time.Now                  // want time.Now reads the clock
	folder  = flag.String("in", "", "") // want flag.String reads the environment
	region  string
)

func init() {
	region = os.Getenv("REGION") // want os.Getenv reads the environment
}

func use(...any) {}

var _ = rdd.Define("world", func(c *rdd.Context, in string) (rdd.None, error) {
	now := time.Now()                  // want time.Now reads the clock.*inside rdd.Once
	n := rand.IntN(10)                 // want rand.IntN draws a random number.*seed
	id := crand.Text()                 // want rand.Text draws
	home := os.Getenv("HOME")          // want os.Getenv reads the environment.*arguments
	text, _ := os.ReadFile(in)         // want os.ReadFile reads a file.*rdd.Once
	names, _ := filepath.Glob(in)      // want filepath.Glob reads a file
	_, err := http.Get(in)             // want http.Get reaches outside
	os.RemoveAll(in)                   // want os.RemoveAll changes files
	use(os.Args[1])                    // want os.Args reads the environment
	rand.Shuffle(n, func(i, j int) {}) // want rand.Shuffle draws
	use(now, n, id, home, text, names, started, clock(), *folder, region)
	use(outer(), settings{}.host(), teller(wall{}).tell(), generic[int]())
	later := func() int64 { return time.Now().Unix() } // want reads the clock
	use(later())
	use(call(os.TempDir))                           // want os.TempDir reads the environment
	use(table.SQL(c, "select $1", nil, time.Now())) // want reads the clock
	if os.Getenv("FAST") != "" {                    // want reads the environment
		return rdd.None{}, nil
	}
	return rdd.None{}, err
})

func call(fn func() string) string { return fn() }

func outer() time.Duration { return inner(3) }

func inner(n int) time.Duration {
	if n > 0 {
		return inner(n - 1)
	}
	return time.Since(time.Time{}) // want time.Since reads the clock
}

func generic[T any]() int { return rand.Int() } // want rand.Int draws

type settings struct{}

func (settings) host() string {
	name, _ := os.Hostname() // want os.Hostname
	return name
}

type teller interface{ tell() time.Time }

type wall struct{}

func (wall) tell() time.Time { return time.Now() } // want reads the clock

// Today is a library's helper: only a job function can call it.
func Today(c *rdd.Context) lines {
	return rdd.ReadText(c, time.Now().Format(time.DateOnly)) // want reads the clock
}

func inTasks(d lines) {
	d.Filter(func(string) bool { return rand.Float64() < 0.5 })          // want draws a random number in a closure.*Sample
	rdd.Map(d, func(s string) string { return s + time.Now().String() }) // want reads the clock in a closure
	rdd.Map(d, func(s string) string { return s + os.Getenv("SUFFIX") }) // want reads the environment in a closure
	rdd.TryMap(d, func(string) (string, error) {
		text, err := os.ReadFile("settings") // want reads a file in a closure
		return string(text), err
	})
}

func silenced() {
	rdd.Define("silenced", func(*rdd.Context, string) (rdd.None, error) {
		use(os.Getenv("A")) //gamelan:ignore a secret
		use(os.Getenv("B")) // want reads the environment
		//gamelan:ignore a secret
		use(os.Getenv("C"))
		return rdd.None{}, nil
	})
}
