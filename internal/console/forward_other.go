//go:build !linux

package console

import (
	"io"
	"os"
)

// forward copies a pipe. What it has read and not yet written is lost if the
// process exits, for only Linux can look into a pipe without emptying it.
func forward(to io.Writer, pipe *os.File) error {
	_, err := io.Copy(to, pipe)
	return err
}
