package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/lineage"
	"github.com/gamelan-dataflow/gamelan/shuffle"
)

// Checkpoints holds the blocks that no worker's loss can take: in a folder
// that all share, or on S3. Each has one segment.
type Checkpoints struct {
	dir    string
	files  *storage.Files
	folder *shuffle.Store // nil on S3
}

// NewCheckpoints returns the checkpoints in a run's own folder, which is a path or a URL.
func NewCheckpoints(dir string, files *storage.Files) *Checkpoints {
	c := &Checkpoints{dir: dir, files: files}
	if !s3.IsURL(dir) {
		c.folder = shuffle.NewStore(dir, nil)
	}
	return c
}

// Prepare makes the folder, or finds out whether the store can be reached.
func (c *Checkpoints) Prepare(ctx context.Context) error {
	if c.folder != nil {
		return os.MkdirAll(c.dir, 0o700)
	}
	_, err := c.files.Objects().List(ctx, c.dir+"/", false)
	return err
}

// Remove deletes every checkpoint, and the folder.
func (c *Checkpoints) Remove(ctx context.Context) error {
	if c.folder != nil {
		return os.RemoveAll(c.dir)
	}
	store := c.files.Objects()
	objects, err := store.List(ctx, c.dir+"/", true)
	if err != nil {
		return err
	}
	urls := make([]string, len(objects))
	for i, o := range objects {
		urls[i] = o.URL
	}
	return errors.Join(store.Remove(ctx, urls), store.Abandon(ctx, c.dir+"/", func(string) bool { return true }))
}

func (c *Checkpoints) url(id lineage.BlockID) string {
	return fmt.Sprintf("%s/%d/%d-%d", c.dir, id.Stage, id.Partition, id.Attempt)
}

// upload moves a block from a store to S3, as a stream.
func (c *Checkpoints) upload(ctx context.Context, from *shuffle.Store, id lineage.BlockID) error {
	defer from.Remove(id)
	store := c.files.Objects()
	upload := store.Upload(ctx, c.url(id))
	if err := from.Send(upload, lineage.Span{Block: id, To: shuffle.AllSegments}); err != nil {
		upload.Discard()
		return err
	}
	pending, err := upload.Finish()
	if err == nil {
		_, err = store.Complete(ctx, pending)
	}
	return err
}

// download returns the stream that upload stored.
func (c *Checkpoints) download(ctx context.Context, id lineage.BlockID) (io.ReadCloser, error) {
	object, err := c.files.Objects().Stat(ctx, c.url(id))
	if err != nil {
		return nil, err
	}
	return c.files.Stream(ctx, storage.File{Path: object.URL, Size: object.Size, Version: storage.Version{ETag: object.ETag}})
}
