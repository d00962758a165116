package codec

import (
	"bytes"
	"slices"
)

// What follows a zero byte in a delimited key.
const (
	endMark  = 0x01
	zeroMark = 0xFF
)

// AppendDelimited appends key in a form that keeps its order and is a prefix of no other key's, so that more may
// follow it, or all its bytes be inverted for descending order.
func AppendDelimited(dst, key []byte) []byte {
	for {
		i := bytes.IndexByte(key, 0)
		if i < 0 {
			return append(append(dst, key...), 0, endMark)
		}
		dst = append(append(dst, key[:i]...), 0, zeroMark)
		key = key[i+1:]
	}
}

// CutDelimited undoes [AppendDelimited]: it returns dst with the key at the start of src appended, and the bytes
// after that key. If src starts with no delimited key, it returns dst and nil.
func CutDelimited(dst, src []byte) (key, rest []byte) {
	key, rest, ok := unescape(dst, src)
	if !ok {
		return dst, nil
	}
	return key, rest
}

func unescape(dst, src []byte) (key, rest []byte, ok bool) {
	for {
		i := bytes.IndexByte(src, 0)
		switch {
		case i < 0 || i+1 == len(src):
			return nil, nil, false
		case src[i+1] == endMark:
			return append(dst, src[:i]...), src[i+2:], true
		case src[i+1] != zeroMark:
			return nil, nil, false
		}
		dst, src = append(dst, src[:i+1]...), src[i+2:]
	}
}

// cutEscaped reads a delimited key, which aliases src unless it holds a zero byte.
func cutEscaped(src []byte) (key, rest []byte, ok bool) {
	if i := bytes.IndexByte(src, 0); i >= 0 && i+1 < len(src) && src[i+1] == endMark {
		return slices.Clip(src[:i]), src[i+2:], true
	}
	return unescape(nil, src)
}
