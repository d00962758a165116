package statestore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

const (
	// readerGrace is how long a segment outlives the last commit that named it.
	readerGrace = time.Hour
	doomedName  = "_doomed.json"
)

// bucket is a state folder on S3. The lock only spares a second runner its
// work: what keeps two from both committing is that a commit names its predecessor.
type bucket struct {
	path      string
	store     *s3.Client
	etag      string // of the record
	nextSweep time.Time

	renewal, term time.Duration // of the lock
}

func (b *bucket) url(name string) string { return b.path + "/" + name }

// swap replaces an object that has the ETag old, and returns the new one.
func (b *bucket) swap(ctx context.Context, name string, data []byte, old string) (string, error) {
	if err := b.store.Swap(ctx, b.url(name), data, old); err != nil && !errors.Is(err, s3.ErrChanged) {
		return "", err
	}
	// A refusal may answer the repetition of a request that succeeded.
	now, etag, err := b.store.Get(ctx, b.url(name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Equal(now, data) {
		err = s3.ErrChanged
	}
	return etag, err
}

func (b *bucket) takenOver() error {
	return fmt.Errorf("the state %s %w, which has taken it over", b.path, ErrInUse)
}

func (b *bucket) readRecord(ctx context.Context) (data []byte, err error) {
	data, b.etag, err = b.store.Get(ctx, b.url(recordName))
	return data, err
}

func (b *bucket) writeRecord(ctx context.Context, data []byte) error {
	etag, err := b.swap(ctx, recordName, data, b.etag)
	if errors.Is(err, s3.ErrChanged) {
		return b.takenOver()
	} else if err == nil {
		b.etag = etag
	}
	return err
}

type bucketDraft struct {
	*s3.Upload
	complete func(s3.Pending) (s3.Object, error)
}

func (b *bucket) create(ctx context.Context, name string) (Draft, error) {
	return bucketDraft{
		b.store.Upload(ctx, b.url(segmentsDir+"/"+name)),
		func(p s3.Pending) (s3.Object, error) { return b.store.Complete(ctx, p) },
	}, nil
}

func (d bucketDraft) Finish() (Segment, error) {
	pending, err := d.Upload.Finish()
	if err != nil {
		return Segment{}, err
	}
	object, err := d.complete(pending)
	return Segment{Name: path.Base(object.URL), Size: object.Size, ETag: object.ETag}, err
}

func (b *bucket) locate(s Segment) (storage.File, error) {
	return storage.File{Path: b.url(segmentsDir + "/" + s.Name), Size: s.Size, Version: storage.Version{ETag: s.ETag}}, nil
}

func (b *bucket) segments(ctx context.Context) (names []string, err error) {
	objects, err := b.store.List(ctx, b.url(segmentsDir+"/"), true)
	for _, o := range objects {
		names = append(names, path.Base(o.URL))
	}
	return names, err
}

// doomed is the segments that were dead at some time.
type doomed struct {
	Version int       `json:"gamelan_stream"`
	At      time.Time `json:"at"`
	Names   []string  `json:"names"`
}

// sweep cannot know of readers. It notes what is dead, and removes that at the
// first call after their grace.
func (b *bucket) sweep(ctx context.Context, dead func(string) bool) error {
	if time.Now().Before(b.nextSweep) {
		return nil
	}
	var old doomed
	text, _, err := b.store.Get(ctx, b.url(doomedName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = json.Unmarshal(text, &old) // what a damaged note named is noted again
	if b.nextSweep = old.At.Add(readerGrace); time.Now().Before(b.nextSweep) {
		return nil
	}
	names, err := b.segments(ctx)
	if err != nil {
		return err
	}
	next, gone := doomed{Version: version, At: time.Now()}, []string(nil)
	slices.Sort(old.Names)
	for _, name := range names {
		if _, noted := slices.BinarySearch(old.Names, name); noted && dead(name) {
			gone = append(gone, b.url(segmentsDir+"/"+name))
		} else if dead(name) {
			next.Names = append(next.Names, name)
		}
	}
	text, _ = json.Marshal(next) // the present is a time that encodes
	_, err = b.store.Put(ctx, b.url(doomedName), text)
	return errors.Join(err, b.store.Remove(ctx, gone),
		b.store.Abandon(ctx, b.url(segmentsDir+"/"), func(url string) bool { return dead(path.Base(url)) }))
}

func (*bucket) pin(Table) (func(), error) { return func() {}, nil }

// empty takes the manifest first, so that it never lists a part that is gone.
func (b *bucket) empty(ctx context.Context, dir string) error {
	// A delivery can outlast the lock, and a successor's rows come with its commit.
	if _, etag, err := b.store.Get(ctx, b.url(recordName)); err != nil {
		return err
	} else if etag != b.etag {
		return b.takenOver()
	}
	if err := b.store.Remove(ctx, []string{dir + "/" + storage.ManifestName}); err != nil {
		return err
	}
	objects, err := b.store.List(ctx, dir+"/", true)
	urls := make([]string, len(objects))
	for i, o := range objects {
		urls[i] = o.URL
	}
	return errors.Join(err, b.store.Remove(ctx, urls))
}
