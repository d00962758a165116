package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

const s3Variable = "GAMELAN_S3_CREDENTIALS"

// driverSettings are the engine's variables that mean the same on a worker.
var driverSettings = []string{"GAMELAN_PLATFORM", "GAMELAN_PUSHDOWN", "GAMELAN_CHECKPOINT_DIR", s3Variable}

// detach runs the job's driver on a worker. Unless that was asked for, it
// stays with the job as if that ran here.
func (c *submitCommand) detach(ctx context.Context, client *remote.Client, target system) error {
	s, err := c.submission(ctx)
	if err != nil {
		return err
	}
	if err := c.Flags.checkShared(ctx, client); err != nil {
		return err
	}
	var unlock func()
	if s.Binary, unlock, err = program(ctx, c.Job, target); err != nil {
		return err
	}
	err = client.Submit(ctx, s)
	unlock()
	if errors.Is(err, remote.ErrUncertain) {
		return fmt.Errorf("%w; to run it once, submit it again with --id %s", err, s.ID)
	} else if err != nil {
		return err
	}
	if c.Detach {
		_, err := fmt.Println(s.ID)
		return err
	}
	fmt.Fprintf(os.Stderr, "gamelan: the workers run %v, so the driver of job %s runs among them\n", target, s.ID)
	if err := client.Log(ctx, s.ID, true, os.Stderr); ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
		if _, err := client.Cancel(ctx, s.ID); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	_, err = awaitJob(ctx, client, s.ID)
	return err
}

func (c *submitCommand) submission(ctx context.Context) (s remote.Submission, err error) {
	s = remote.Submission{ID: cmp.Or(c.ID, lineage.JobID(strings.ToLower(rand.Text()[:16]))), Args: c.Flags, Timeout: c.Flags.timeout()}
	if c.Timeout != nil {
		s.Timeout = *c.Timeout
	}
	if s.Dir, err = os.Getwd(); err != nil {
		return s, err
	}
	s.Name = strings.TrimSuffix(filepath.Base(filepath.Join(s.Dir, c.Job)), ".go")
	for _, name := range driverSettings {
		if value := os.Getenv(name); value != "" {
			s.Settings = append(s.Settings, name+"="+value)
		}
	}
	if s.Secrets, err = secret.FromEnvironment(append(c.Flags.secrets(), c.Secret...)); err != nil || !c.Flags.nameS3() {
		return s, err
	}
	aws, err := awsSecrets(ctx)
	maps.Copy(s.Secrets, aws)
	return s, err
}

// awsSecrets resolves this machine's variables and files to variables alone.
// Empty ones are set too, so that none of a worker's is mixed in.
func awsSecrets(ctx context.Context) (secret.Set, error) {
	access, err := s3.Place()
	if os.Getenv(s3Variable) == "" {
		access, err = s3.FromEnvironment(ctx)
	}
	if !access.Expires.IsZero() {
		slog.Warn("the job's S3 keys cannot be renewed once it is detached", "expire", access.Expires.Format(time.RFC3339))
	}
	return secret.Set{
		"AWS_ENDPOINT_URL": access.Endpoint, "AWS_ENDPOINT_URL_S3": access.Endpoint, "AWS_REGION": access.Region,
		"AWS_ACCESS_KEY_ID": access.KeyID, "AWS_SECRET_ACCESS_KEY": access.Secret, "AWS_SESSION_TOKEN": access.Token,
	}, err
}
