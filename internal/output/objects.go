package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

const (
	// A write renews its lease this often, and is taken for dead after leaseTerm.
	leaseRenewal = time.Minute
	leaseTerm    = 10 * time.Minute

	// completions is how many uploads a commit completes at once.
	completions = 16
)

// objectWrite is a write to S3. Its commit completes the winners' uploads, and
// then replaces the manifest on the condition that nobody else has.
//
// The objects of another write are deleted only once a manifest names that
// write as committed or ousted. An ousted write cannot commit, so no manifest
// ever lists a deleted part, whatever the clocks say.
type objectWrite struct {
	Spec
	files *storage.Files
	store *s3.Client

	begun     bool
	undecided bool // a manifest of this write may yet arrive at the store
	obsolete  []string
	endLease  func()
}

func (w *objectWrite) url(name string) string { return w.Path + "/" + name }
func (w *objectWrite) lease() string          { return w.url(storage.LeasePrefix + tag(w.Writer)) }

// snapshot is an output's manifest, and the objects that were there after it was read.
type snapshot struct {
	storage.Manifest
	etag    string
	objects []s3.Object
}

// look reads the output, and refuses it if the write may not go on.
func (w *objectWrite) look(ctx context.Context) (s snapshot, committed bool, err error) {
	if s.Manifest, s.etag, err = w.files.Manifest(ctx, w.Path); err != nil || slices.Contains(s.Writers, w.Writer) {
		return s, err == nil, err
	}
	if s.objects, err = w.store.List(ctx, w.Path+"/", true); err != nil {
		return s, false, err
	}
	if s.Version == 0 {
		s.Parts = storage.Visible(w.Path, s.objects)
	}
	if w.Mode == Create && (s.etag != "" || len(s.Parts) > 0) {
		return s, false, &existsError{w.Path}
	}
	if slices.Contains(s.Ousted, tag(w.Writer)) {
		return s, false, fmt.Errorf("another job has written %s meanwhile, and removed this one's parts; run it again", w.Path)
	}
	return s, false, nil
}

func (w *objectWrite) Check(ctx context.Context, keep Kept) (bool, error) {
	if _, committed, err := w.look(ctx); committed || err != nil {
		w.begun = committed // the earlier life may not have cleaned up
		return committed, err
	}
	for dir, inner := storage.Enclosing(w.Path); inner; dir, inner = storage.Enclosing(dir) {
		if m, _, err := w.files.Manifest(ctx, dir); m.Version > 0 {
			return false, fmt.Errorf("%s is a folder of the output %s, whose readers would not see the change; write to that, with ReplaceFolders", w.Path, dir)
		} else if err != nil && !errors.Is(err, fs.ErrPermission) {
			return false, err
		}
	}
	if strings.Count(w.Path, "/") > strings.Count(s3.Scheme, "/") {
		if object, err := w.store.Stat(ctx, w.Path); err == nil && object.Size > 0 {
			return false, fmt.Errorf("%s is an object, and an output is a folder; remove it or write elsewhere", w.Path)
		}
	}
	for input := range keep.Inputs {
		if w.Mode == Overwrite && storage.Within(input, w.Path) {
			return false, destroys(w.Path, anInput, input)
		}
	}
	return false, nil
}

func (w *objectWrite) Begin(ctx context.Context) error {
	w.begun = true
	if _, err := w.store.Put(ctx, w.lease(), nil); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(leaseRenewal):
				_, _ = w.store.Put(ctx, w.lease(), nil) // if it lapses, the commit finds out
			}
		}
	})
	w.endLease = func() { stop(); renewing.Wait() }
	return nil
}

func (w *objectWrite) Commit(ctx context.Context, parts []Part, keep Kept) error {
	replaced := w.replaced(parts)
	for input := range keep.Inputs {
		if name, in := strings.CutPrefix(input, w.Path+"/"); in && replaced.holds(name) {
			return destroys(w.url(path.Dir(name)), anInput, input)
		}
	}
	if _, committed, err := w.look(ctx); committed || err != nil {
		return err
	}
	listed, completeErr := w.complete(ctx, parts)
	const tries = 100
	for range tries {
		// Being ousted is also the likeliest reason for an upload to be gone.
		old, committed, err := w.look(ctx)
		if committed || err != nil {
			return err
		} else if completeErr != nil {
			return completeErr
		}
		next, obsolete := w.succeed(old, listed, replaced)
		w.obsolete = obsolete
		err = w.store.Swap(ctx, w.url(storage.ManifestName), next.Encode(), old.etag)
		w.undecided = err != nil && !errors.Is(err, s3.ErrChanged) && !errors.Is(err, fs.ErrPermission)
		if !errors.Is(err, s3.ErrChanged) {
			return err
		}
	}
	return fmt.Errorf("other jobs wrote %s first, %d times in a row; run this one again", w.Path, tries)
}

func (w *objectWrite) complete(ctx context.Context, parts []Part) ([]storage.Listed, error) {
	listed := make([]storage.Listed, len(parts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(completions)
	for i, p := range parts {
		group.Go(func() error {
			object, err := w.store.Complete(ctx, s3.Pending{URL: w.url(p.Name), Size: p.Size, ID: p.Staged, ETags: p.Chunks})
			listed[i] = storage.Listed{Name: p.Name, Size: object.Size, ETag: object.ETag}
			return err
		})
	}
	return listed, group.Wait()
}

// succeed returns the manifest that follows old, and the objects that it makes obsolete.
func (w *objectWrite) succeed(old snapshot, parts []storage.Listed, replaced folderSet) (next storage.Manifest, obsolete []string) {
	next = storage.Manifest{Writers: latest(append(old.Writers, w.Writer)), Ousted: old.Ousted, Parts: slices.Clone(parts)}
	adds := w.Mode == Append || w.Mode == ReplaceFolders
	for _, p := range old.Parts {
		if adds && !replaced.holds(p.Name) {
			next.Parts = append(next.Parts, p)
		}
	}
	var now time.Time // by the store's clock
	for _, o := range old.objects {
		if o.Modified.After(now) {
			now = o.Modified
		}
	}
	decided := decidedTags(next)
	for _, o := range old.objects {
		name := strings.TrimPrefix(o.URL, w.Path+"/")
		switch other := storage.TagOf(o.URL); {
		case other == "" && name != storage.ManifestName && (w.Mode == Overwrite || replaced.holds(name)):
			obsolete = append(obsolete, o.URL)
		case other == "" || decided[other]:
		case !adds || strings.HasPrefix(name, storage.LeasePrefix) && now.Sub(o.Modified) > leaseTerm:
			decided[other], next.Ousted = true, latest(append(next.Ousted, other))
		}
	}
	// These may bear the tag of a write that is no longer remembered.
	for _, p := range old.Parts {
		if !adds || replaced.holds(p.Name) {
			obsolete = append(obsolete, w.url(p.Name))
		}
	}
	return next, obsolete
}

// decidedTags returns the tags of the writes that will add no part to a manifest's successors.
func decidedTags(m storage.Manifest) map[string]bool {
	decided := map[string]bool{}
	for _, writer := range m.Writers {
		decided[tag(writer)] = true
	}
	for _, ousted := range m.Ousted {
		decided[ousted] = true
	}
	return decided
}

func (w *objectWrite) Close(ctx context.Context) error {
	if w.endLease != nil {
		w.endLease()
	}
	if !w.begun {
		return nil
	}
	m, _, err := w.files.Manifest(ctx, w.Path)
	if err != nil {
		return err
	}
	objects, err := w.store.List(ctx, w.Path+"/", true)
	if err != nil {
		return err
	}
	decided, live, obsolete := decidedTags(m), map[string]bool{}, map[string]bool{}
	if !w.undecided {
		decided[tag(w.Writer)] = true
	}
	for _, p := range m.Parts {
		live[w.url(p.Name)] = true
	}
	if slices.Contains(m.Writers, w.Writer) {
		for _, url := range w.obsolete {
			obsolete[url] = true
		}
	}
	var garbage, leases []string
	for _, o := range objects {
		switch doomed := !live[o.URL] && (obsolete[o.URL] || decided[storage.TagOf(o.URL)]); {
		case doomed && strings.HasPrefix(o.URL, w.url(storage.LeasePrefix)):
			leases = append(leases, o.URL)
		case doomed:
			garbage = append(garbage, o.URL)
		}
	}
	// A lease goes last, since it hides its write's parts where there is no manifest.
	if err = w.store.Remove(ctx, garbage); err == nil {
		err = errors.Join(
			w.store.Abandon(ctx, w.Path+"/", func(url string) bool { return decided[storage.TagOf(url)] }),
			w.store.Remove(ctx, leases))
	}
	return err
}
