package storage

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// KeyValue is the name of a key=value folder, unescaped.
type KeyValue struct{ Key, Value string }

// NullValue is how other engines spell a missing value in a folder's name.
const NullValue = "__HIVE_DEFAULT_PARTITION__"

// AppendEscaped appends a key or a value as it is spelt in a folder's name:
// with %XX for each byte that could mean something to a file system, a shell,
// a glob or a URL.
func AppendEscaped(dst, text []byte) []byte {
	const digits = "0123456789ABCDEF"
	for len(text) > 0 {
		r, n := utf8.DecodeRune(text)
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' || r == '.' {
			dst = append(dst, text[:n]...)
		} else {
			for _, b := range text[:n] {
				dst = append(dst, '%', digits[b>>4], digits[b&15])
			}
		}
		text = text[n:]
	}
	return dst
}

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
