package statestore

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
)

// A runner on S3 rewrites its lock this often. One that stays the same for
// lockTerm is a dead runner's.
const (
	lockRenewal = 2 * time.Second
	lockTerm    = 20 * time.Second
)

type lease struct {
	Owner
	Beat int64 `json:"beat"`
}

func (l lease) encode() []byte {
	text, _ := json.Marshal(l) // texts and numbers always encode
	return text
}

// renew writes the lock again, unless it is another's by now.
func (b *bucket) renew(ctx context.Context, mine lease) error {
	holder, etag, err := b.holder(ctx)
	if err == nil && holder.Token != mine.Token {
		return s3.ErrChanged
	} else if err == nil {
		_, err = b.swap(ctx, lockName, mine.encode(), etag)
	}
	return err
}

// holder returns an empty ETag if there is no lock.
func (b *bucket) holder(ctx context.Context) (o Owner, etag string, err error) {
	text, etag, err := b.store.Get(ctx, b.url(lockName))
	if errors.Is(err, fs.ErrNotExist) {
		return o, "", nil
	}
	_ = json.Unmarshal(text, &o) // the lock counts even if its holder is unknown
	return o, etag, err
}

func (b *bucket) acquire(ctx context.Context, owner Owner) error {
	for seen, since := "", time.Now(); ; {
		holder, etag, err := b.holder(ctx)
		switch {
		case err != nil:
			return err
		case etag == "" || etag == seen && time.Since(since) > b.term:
			if _, err := b.swap(ctx, lockName, lease{Owner: owner}.encode(), etag); !errors.Is(err, s3.ErrChanged) {
				return err
			}
		case etag != seen && seen != "" && !owner.succeeds(holder):
			return inUse(b.path, holder)
		case etag != seen:
			seen, since = etag, time.Now()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(b.renewal / 4):
		}
	}
}

func (b *bucket) lock(ctx context.Context, owner Owner, lost func(error)) (func(), error) {
	if err := b.acquire(ctx, owner); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	held, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for mine := (lease{Owner: owner}); ; {
			select {
			case <-held.Done():
				return
			case <-time.After(b.renewal):
			}
			if mine.Beat++; errors.Is(b.renew(held, mine), s3.ErrChanged) {
				lost(b.takenOver())
				return
			}
		}
	})
	return func() {
		stop()
		renewing.Wait()
		ctx, cancel := context.WithTimeout(ctx, lockRenewal)
		defer cancel()
		if holder, _, _ := b.holder(ctx); holder.Token == owner.Token {
			_ = b.store.Remove(ctx, []string{b.url(lockName)}) // or else it lapses
		}
	}, nil
}
