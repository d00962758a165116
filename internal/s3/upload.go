package s3

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

const (
	// ChunkSize is how many bytes of an upload one request carries, at first.
	ChunkSize = 8 << 20
	// The size doubles after this many chunks, since an object may have only 10,000.
	chunksOfOneSize = 1000
)

// Pending is an object that has been uploaded, and that nobody can see until
// [Client.Complete]. Any process may call that. Several may have one URL.
type Pending struct {
	URL   string
	Size  int64
	ID    string // empty if it has no bytes
	ETags []string
}

// Upload writes a [Pending] object. It holds two chunks: one is sent while the
// next fills.
type Upload struct {
	client        *Client
	ctx           context.Context
	stop          context.CancelFunc
	filling, sent []byte
	chunks        int
	sending       errgroup.Group
	pending       Pending // belongs to the sender, while there is one
}

// Upload starts an object. End it with Finish or Discard.
func (c *Client) Upload(ctx context.Context, url string) *Upload {
	ctx, stop := context.WithCancel(ctx)
	return &Upload{client: c, ctx: ctx, stop: stop, pending: Pending{URL: url}}
}

func (u *Upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		size := ChunkSize << (u.chunks / chunksOfOneSize)
		n := min(len(rest), size-len(u.filling))
		if u.filling, rest = append(u.filling, rest[:n]...), rest[n:]; len(u.filling) == size {
			if err := u.flush(); err != nil {
				return len(p) - len(rest), err
			}
		}
	}
	return len(p), nil
}

func (u *Upload) flush() error {
	if err := u.sending.Wait(); err != nil || len(u.filling) == 0 {
		return err
	}
	u.chunks++
	u.filling, u.sent = u.sent[:0], u.filling
	u.sending.Go(func() error { return u.send(u.sent) })
	return nil
}

func (u *Upload) send(chunk []byte) error {
	c, p := u.client, &u.pending
	opts := minio.PutObjectPartOptions{Md5Base64: checksum(chunk), DisableContentSha256: true}
	return c.do(u.ctx, p.URL, func(bucket, key string) (err error) {
		if p.ID == "" {
			if p.ID, err = c.core.NewMultipartUpload(u.ctx, bucket, key, minio.PutObjectOptions{}); err != nil {
				return err
			}
		}
		part, err := c.core.PutObjectPart(u.ctx, bucket, key, p.ID, len(p.ETags)+1, bytes.NewReader(chunk), int64(len(chunk)), opts)
		if err == nil {
			p.ETags, p.Size = append(p.ETags, part.ETag), p.Size+int64(len(chunk))
		}
		return err
	})
}

// Finish sends what is left.
func (u *Upload) Finish() (Pending, error) {
	defer u.stop()
	err := u.flush()
	if err == nil {
		err = u.sending.Wait()
	}
	return u.pending, err
}

// Discard stops sending. What was sent stays until [Client.Abandon].
func (u *Upload) Discard() {
	u.stop()
	_ = u.sending.Wait()
}

// Complete makes a pending object appear.
func (c *Client) Complete(ctx context.Context, p Pending) (Object, error) {
	object := Object{URL: p.URL, Size: p.Size}
	var err error
	if p.ID == "" {
		object.ETag, err = c.Put(ctx, p.URL, nil)
		return object, err
	}
	chunks := make([]minio.CompletePart, len(p.ETags))
	for i, etag := range p.ETags {
		chunks[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
	}
	err = c.do(ctx, p.URL, func(bucket, key string) error {
		info, err := c.core.CompleteMultipartUpload(ctx, bucket, key, p.ID, chunks, minio.PutObjectOptions{})
		object.ETag = strings.Trim(info.ETag, `"`)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		// An earlier try may have succeeded, and its answer been lost.
		if found, statErr := c.Stat(ctx, p.URL); statErr == nil && found.Size == p.Size {
			return found, nil
		}
	}
	return object, err
}

// Abandon frees the pending objects under a prefix whose URLs are doomed.
func (c *Client) Abandon(ctx context.Context, prefix string, doomed func(url string) bool) error {
	return c.do(ctx, prefix, func(bucket, key string) error {
		var uploads []minio.ObjectMultipartInfo
		for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated; {
			var err error
			if page, err = c.core.ListMultipartUploads(ctx, bucket, key, page.NextKeyMarker, page.NextUploadIDMarker, "", 1000); err != nil {
				return err
			}
			uploads = append(uploads, page.Uploads...)
		}
		for _, upload := range uploads {
			if doomed(Scheme + bucket + "/" + upload.Key) {
				if err := c.core.AbortMultipartUpload(ctx, bucket, upload.Key, upload.UploadID); err != nil && minio.ToErrorResponse(err).Code != minio.NoSuchUpload {
					return err
				}
			}
		}
		return nil
	})
}
