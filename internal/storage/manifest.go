package storage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/s3"
)

const (
	// ManifestName is the file that ends a write.
	ManifestName = "_SUCCESS"
	// LeasePrefix and a write's tag name the object that stands in an output
	// on S3 from before the write has any other until it has cleaned up.
	LeasePrefix = "_gamelan-writing-"

	manifestVersion = 1
)

// Manifest says what an output holds. On S3 it is the output: readers take the
// parts that it lists and no others, and replacing it is the commit.
type Manifest struct {
	Version int      `json:"gamelan"`          // zero if the output has no manifest
	Writers []string `json:"writers"`          // the latest that committed, in order
	Ousted  []string `json:"ousted,omitempty"` // the tags of writes that may no longer commit
	Parts   []Listed `json:"parts"`
}

// Listed is a part in a manifest.
type Listed struct {
	Name string `json:"name"` // from the output's folder
	Size int64  `json:"size"`
	ETag string `json:"etag,omitempty"`
}

// Encode returns the manifest's file.
func (m Manifest) Encode() []byte {
	m.Version = manifestVersion
	m.Parts = append([]Listed{}, m.Parts...)
	slices.SortFunc(m.Parts, func(a, b Listed) int { return strings.Compare(a.Name, b.Name) })
	data, _ := json.Marshal(m) // texts and integers always encode
	return append(data, '\n')
}

// Marker returns a _SUCCESS that is no manifest, for a folder whose parts are not all
// known. It keeps only the writers, and is empty without any.
func (m Manifest) Marker() []byte {
	if len(m.Writers) == 0 {
		return nil
	}
	writers, _ := json.Marshal(m.Writers) // texts always encode
	return fmt.Appendf(nil, `{"gamelan":0,"writers":%s}`+"\n", writers)
}

// ParseManifest reads the _SUCCESS at path. Another program's is no manifest.
func ParseManifest(path string, data []byte) (m Manifest, err error) {
	if !bytes.Contains(data[:min(len(data), 32)], []byte(`"gamelan"`)) {
		return m, nil
	}
	err = json.Unmarshal(data, &m)
	if m.Version > manifestVersion {
		return m, fmt.Errorf("%s has format version %d, and this release reads version %d; upgrade", path, m.Version, manifestVersion)
	} else if err != nil {
		return m, fmt.Errorf("%s is damaged (%w); check the files beside it, and remove it", path, err)
	}
	return m, nil
}

var tagged = regexp.MustCompile(`/(?:part-\d{5,}-|` + LeasePrefix + `)(g[0-9a-f]{16})(?:\.[^/]*)?$`)

// TagOf returns the tag of the write that made a part or a lease, if its path has one.
func TagOf(path string) string {
	if match := tagged.FindStringSubmatch(path); match != nil {
		return match[1]
	}
	return ""
}

// Manifest returns the manifest of a folder on S3, and the ETag of its
// _SUCCESS, which is empty if there is none.
func (s *Files) Manifest(ctx context.Context, dir string) (Manifest, string, error) {
	url := dir + "/" + ManifestName
	data, etag, err := s.objects.Get(ctx, url)
	if errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, "", nil
	} else if err != nil {
		return Manifest{}, "", err
	}
	m, err := ParseManifest(url, data)
	return m, etag, err
}

// Visible returns what readers take from a folder on S3 that has no manifest:
// its objects, but for markers and the parts of writes that have not committed.
func Visible(dir string, objects []s3.Object) (parts []Listed) {
	leased := map[string]bool{}
	for _, o := range objects {
		if tag, ok := strings.CutPrefix(o.URL, dir+"/"+LeasePrefix); ok {
			leased[tag] = true
		}
	}
	for _, o := range objects {
		name := strings.TrimPrefix(o.URL, dir+"/")
		if !strings.HasSuffix(o.URL, "/") && !leased[TagOf(o.URL)] && !IsMarker(name) {
			parts = append(parts, Listed{name, o.Size, o.ETag})
		}
	}
	return parts
}

// IsMarker reports whether readers of a folder pass over a path from it.
func IsMarker(name string) bool { return slices.ContainsFunc(strings.Split(name, "/"), hidden) }

// Enclosing returns the folder on S3 of which dir is a key=value folder, if it is one.
func Enclosing(dir string) (parent string, ok bool) {
	parent, name := cutLast(dir)
	_, ok = parseFolder(name)
	return parent, ok && s3.IsURL(parent)
}

func cutLast(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:i], path[i+1:]
}
