package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// Object is one version of an object or, if its URL ends in "/", a folder.
type Object struct {
	URL      string
	Size     int64
	ETag     string
	Modified time.Time
}

func objectOf(bucket string, info minio.ObjectInfo) Object {
	return Object{Scheme + bucket + "/" + info.Key, info.Size, strings.Trim(info.ETag, `"`), info.LastModified}
}

// List returns the objects whose URLs start with prefix. Unless it is to go
// deep, it returns each folder in place of what that holds.
func (c *Client) List(ctx context.Context, prefix string, deep bool) (objects []Object, err error) {
	err = c.do(ctx, prefix, func(bucket, key string) error {
		objects = nil
		for info := range c.core.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: key, Recursive: deep}) {
			if info.Err != nil {
				return info.Err
			}
			objects = append(objects, objectOf(bucket, info))
		}
		return ctx.Err() // which ends a listing as if it were whole
	})
	return objects, err
}

// Stat describes an object.
func (c *Client) Stat(ctx context.Context, url string) (object Object, err error) {
	err = c.do(ctx, url, func(bucket, key string) error {
		info, err := c.core.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
		object = objectOf(bucket, info)
		return err
	})
	return object, err
}

// Range returns the bytes in [from, to), which is not empty, of one version of an object.
func (c *Client) Range(ctx context.Context, url, etag string, from, to int64) (body io.ReadCloser, err error) {
	var opts minio.GetObjectOptions
	if err := errors.Join(opts.SetRange(from, to-1), opts.SetMatchETag(etag)); err != nil {
		return nil, err
	}
	err = c.do(ctx, url, func(bucket, key string) error {
		got, info, _, err := c.core.GetObject(ctx, bucket, key, opts)
		// Not every store honours conditions and ranges.
		if body = got; err == nil && (strings.Trim(info.ETag, `"`) != etag || info.Size >= 0 && info.Size != to-from) {
			got.Close()
			return ErrChanged
		}
		return err
	})
	return body, err
}

// Get returns a small object's content and ETag.
func (c *Client) Get(ctx context.Context, url string) (data []byte, etag string, err error) {
	err = c.do(ctx, url, func(bucket, key string) error {
		body, info, _, err := c.core.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		etag = strings.Trim(info.ETag, `"`)
		data, err = io.ReadAll(body)
		return err
	})
	return data, etag, err
}

// Put writes a small object, and returns its ETag.
func (c *Client) Put(ctx context.Context, url string, data []byte) (etag string, err error) {
	return c.put(ctx, url, data, minio.PutObjectOptions{})
}

// Swap writes a small object if its ETag is still old or, if that is empty, it
// does not exist. Otherwise the error is [ErrChanged]; but the change may be
// this call's own, whose answer was lost.
func (c *Client) Swap(ctx context.Context, url string, data []byte, old string) error {
	var opts minio.PutObjectOptions
	if old == "" {
		opts.SetMatchETagExcept("*")
	} else {
		opts.SetMatchETag(old)
	}
	_, err := c.put(ctx, url, data, opts)
	if old != "" && errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	}
	return err
}

func (c *Client) put(ctx context.Context, url string, data []byte, opts minio.PutObjectOptions) (etag string, err error) {
	opts.DisableContentSha256 = true
	err = c.do(ctx, url, func(bucket, key string) error {
		info, err := c.core.PutObject(ctx, bucket, key, bytes.NewReader(data), int64(len(data)), checksum(data), "", opts)
		etag = strings.Trim(info.ETag, `"`)
		return err
	})
	return etag, err
}

// checksum is the one that every store verifies.
func checksum(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// Remove deletes objects of one bucket. One that is not there is no error.
func (c *Client) Remove(ctx context.Context, urls []string) error {
	const mostInRequest = 1000
	for batch := range slices.Chunk(urls, mostInRequest) {
		objects := make([]minio.ObjectInfo, len(batch))
		for i, url := range batch {
			_, objects[i].Key = split(url)
		}
		err := c.do(ctx, batch[0], func(bucket, _ string) error {
			results, err := c.core.RemoveObjectsWithIter(ctx, bucket, slices.Values(objects), minio.RemoveObjectsOptions{})
			if err != nil {
				return err
			}
			for result := range results {
				if result.Err != nil {
					return result.Err
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
