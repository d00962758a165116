package tablefile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// folderKeys returns the keys of the key=value folders that files are under,
// but for those that the path spells out for all of them.
func folderKeys(files []storage.File, root string) (keys []string) {
	// A name that exists is itself, even if it holds a glob's characters.
	exists := slices.ContainsFunc(files, func(f storage.File) bool { return storage.Within(f.Path, strings.TrimSuffix(root, "/")) })
	if wild := strings.IndexAny(root, "*?[{"); wild >= 0 && !exists {
		root = root[:strings.LastIndexByte(root[:wild], '/')+1]
	}
	for _, f := range files {
		above := 0
		if storage.Within(f.Path, strings.TrimSuffix(root, "/")) {
			for name := range strings.SplitSeq(root, "/") {
				if strings.IndexByte(name, '=') > 0 {
					above++
				}
			}
		}
		for _, folder := range f.Folders[min(above, len(f.Folders)):] {
			if !slices.Contains(keys, folder.Key) {
				keys = append(keys, folder.Key)
			}
		}
	}
	return keys
}

// folderText returns the value of a file's innermost folder with a key, unless that is NULL.
func folderText(f storage.File, key string) (text string, ok bool) {
	for _, folder := range slices.Backward(f.Folders) {
		if columns.Fold(folder.Key) == columns.Fold(key) {
			return folder.Value, folder.Value != storage.NullValue
		}
	}
	return "", false
}

func (s *Source) surveyFolders(key string) sighting {
	g := newGuess(columns.Style{})
	for _, f := range s.found.Files {
		if text, ok := folderText(f, key); ok {
			g.see(text)
		}
	}
	files := float64(len(s.found.Files))
	return sighting{column{Field: rel.Field{Name: key, Type: g.best()}, Folder: true}, g.stats(files, files)}
}

func folderValue(f storage.File, c column) (rel.Value, error) {
	text, ok := folderText(f, c.Name)
	if !ok {
		return rel.Null(c.Type), nil
	}
	v, p := batch.NewVector(c.Type, 1), newParser(c, columns.Style{})
	if err := p.add(v, text); err != nil {
		return rel.Value{}, fmt.Errorf("%s: the folder's %s: %w", f.Path, c.Name, p.explain(text, err))
	}
	return v.Value(0), nil
}
