package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/gamelan-dataflow/gamelan/internal/report"
)

// maxReport is about the longest text that a browser can parse.
const maxReport = 256 << 20

// Saved returns the configuration of a page that shows a file written by --report.
func Saved(path string) (Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return Config{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxReport+1))
	if err != nil {
		return Config{}, err
	}
	var r report.Report
	switch {
	case len(text) == 0:
		return Config{}, fmt.Errorf("%s is empty; a report is written when its run ends", path)
	case len(text) > maxReport:
		return Config{}, fmt.Errorf("%s is larger than the limit of %d MiB for a report", path, maxReport>>20)
	}
	switch err := json.Unmarshal(text, &r); {
	case r.Version > report.Version:
		return Config{}, fmt.Errorf("%s has version %d, and this program reads version %d: use a newer release", path, r.Version, report.Version)
	case err != nil:
		return Config{}, fmt.Errorf("%s is not a file that --report wrote: %w", path, err)
	case r.Version == 0 || r.Operators == nil:
		return Config{}, fmt.Errorf("%s is not a file that --report wrote", path)
	}
	return Config{Report: text}, nil
}
