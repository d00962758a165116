package ui

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/term"

	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// ownPage is the page of --ui. It belongs to the process, so that it can outlast
// the run and the printing of its result.
type ownPage struct {
	*Server
	program string
}

var own atomic.Pointer[ownPage]

// ServeOwn serves the page of a process's one job until [Linger] returns, and
// says where on standard error.
func ServeOwn(program, address string, source view.Source, id string) error {
	server, err := Serve(address, Config{Source: source, Job: id})
	if err != nil {
		return err
	}
	if earlier := own.Swap(&ownPage{server, program}); earlier != nil {
		earlier.Close()
	}
	fmt.Fprintf(os.Stderr, "%s: watch at %s\n", program, server.URL)
	return nil
}

// Linger is the last call of a process that may have called [ServeOwn]. On a
// terminal it keeps the page up until ctx ends. Elsewhere, where nobody would
// press Ctrl-C, it only lets a page that is open see the end.
func Linger(ctx context.Context) {
	page := own.Swap(nil)
	if page == nil {
		return
	}
	defer page.Close()
	switch {
	case ctx.Err() != nil:
	case term.IsTerminal(int(os.Stderr.Fd())):
		fmt.Fprintf(os.Stderr, "%s: the page stays up until you press Ctrl-C\n", page.program)
		<-ctx.Done()
	default:
		page.awaitLook(ctx)
	}
}
