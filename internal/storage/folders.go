package storage

import (
	"net/url"
	"strings"
)

// KeyValue is the name of a key=value folder, unescaped.
type KeyValue struct{ Key, Value string }

// NullValue is how other engines spell a missing value in a folder's name.
const NullValue = "__HIVE_DEFAULT_PARTITION__"

func parseFolder(name string) (kv KeyValue, ok bool) {
	key, value, ok := strings.Cut(name, "=")
	return KeyValue{unescape(key), unescape(value)}, ok && key != ""
}

// unescape leaves alone a text that was not escaped, such as "100%".
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// foldersOf returns the key=value folders on the path of a folder.
func foldersOf(dir string) (folders []KeyValue) {
	for name := range strings.SplitSeq(dir, "/") {
		if kv, ok := parseFolder(name); ok {
			folders = append(folders, kv)
		}
	}
	return folders
}
