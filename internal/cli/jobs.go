package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// shownLines is how much of a failed job's log wait prints.
const shownLines = 40

func (f clusterFlag) withClient(do func(*remote.Client) error) error {
	client, err := remote.Dial(f.Cluster)
	if err != nil {
		return err
	}
	defer client.Close()
	return do(client)
}

type jobsCommand struct {
	clusterFlag
	JSON bool `help:"Print JSON."`
}

func (c *jobsCommand) Run(ctx context.Context) error {
	return c.withClient(func(client *remote.Client) error {
		jobs, err := client.Jobs(ctx)
		if err != nil {
			return err
		}
		if c.JSON {
			return printJSON(jobs)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tNAME\tSTATE\tSUBMITTED\tTIME\tDRIVER")
		for _, j := range jobs {
			took, driver := time.Since(j.Submitted), "attached"
			if !j.Ended.IsZero() {
				took = j.Ended.Sub(j.Submitted)
			}
			if j.Worker != "" {
				driver = string(j.Worker)
			} else if j.Detached {
				driver = "detached"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%v\t%s\n", j.ID, printable(j.Name), j.State, j.Submitted.Format(time.DateTime), took.Round(time.Second), driver)
		}
		return table.Flush()
	})
}

// printable keeps another client's text from steering the terminal.
func printable(text string) string {
	return strings.Trim(fmt.Sprintf("%q", text), `"`)
}

// jobArgument names the job that a command is about.
type jobArgument struct {
	clusterFlag
	ID lineage.JobID `arg:"" help:"The job's id."`
}

// jobFailure makes the tool exit as a job did.
type jobFailure struct{ job remote.JobStatus }

func (f jobFailure) Error() string {
	if f.job.State == remote.Cancelled {
		return fmt.Sprintf("job %s was cancelled", f.job.ID)
	}
	return fmt.Sprintf("job %s failed: %s", f.job.ID, f.job.Failure)
}

// awaitJob prints a job's result. Its error is a jobFailure unless the job
// succeeded, or its end could not be learnt.
func awaitJob(ctx context.Context, client *remote.Client, id lineage.JobID) (remote.JobStatus, error) {
	job, result, err := client.Wait(ctx, id)
	if err != nil {
		return remote.JobStatus{}, err
	}
	if _, err = os.Stdout.Write(result); job.State != remote.Succeeded {
		err = jobFailure{job}
	}
	return job, err
}

type waitCommand struct{ jobArgument }

func (c *waitCommand) Run(ctx context.Context) error {
	return c.withClient(func(client *remote.Client) error {
		job, err := awaitJob(ctx, client, c.ID)
		var log bytes.Buffer
		if job.State == remote.Failed && job.Detached && client.Log(ctx, c.ID, false, &log) == nil && log.Len() > 0 {
			lines := strings.Split(strings.TrimSuffix(log.String(), "\n"), "\n")
			if len(lines) > shownLines {
				fmt.Fprintf(os.Stderr, "gamelan: the log ends as follows; `gamelan logs %s` shows more\n", c.ID)
			}
			fmt.Fprintln(os.Stderr, strings.Join(lines[max(0, len(lines)-shownLines):], "\n"))
		}
		return err
	})
}

type logsCommand struct {
	jobArgument
	Follow bool `short:"f" help:"Go on until the job ends."`
}

func (c *logsCommand) Run(ctx context.Context) error {
	return c.withClient(func(client *remote.Client) error { return client.Log(ctx, c.ID, c.Follow, os.Stdout) })
}

type cancelCommand struct{ jobArgument }

func (c *cancelCommand) Run(ctx context.Context) error {
	return c.withClient(func(client *remote.Client) error {
		job, err := client.Cancel(ctx, c.ID)
		if err == nil && job.State != remote.Cancelled {
			err = fmt.Errorf("job %s has already %s", c.ID, job.State)
		}
		return err
	})
}
