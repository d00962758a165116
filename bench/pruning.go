package main

import (
	"context"
	"fmt"
	"strconv"
)

const (
	// pruningJob is chosen by --only as the workloads are, but counts bytes instead of seconds.
	pruningJob = "parquet"

	// pruningRows make a file of 250 MB. In one of under minPruningRows, the footer would count for too much.
	pruningRows    = 2e6
	minPruningRows = 1e4
)

// reportPruning prints how much of a Parquet file a job reads for 2 of its 16 columns.
func (s *suite) reportPruning(ctx context.Context) error {
	if !s.chose(pruningJob) {
		return nil
	}
	if _, err := s.Output(ctx, "go", "build", "-C", s.source, "-o", s.Scratch+"/", "./pruning"); err != nil {
		return err
	}
	line, err := s.Output(ctx, s.Temp("pruning"), strconv.Itoa(int(max(pruningRows*s.Scale, minPruningRows))), s.Temp("columns"))
	if err == nil {
		fmt.Printf("\n%s\n", line)
	}
	return err
}
