package eval

import (
	"crypto/md5"
	"encoding/hex"
	"errors"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// skip returns how many bytes the first n characters take, or all if there are fewer.
func skip(s string, n int64) int {
	for at := range s {
		if n <= 0 {
			return at
		}
		n--
	}
	return len(s)
}

// skipBack returns where the last n characters begin, or 0 if there are fewer.
func skipBack(s string, n int64) int {
	for ; n > 0 && s != ""; n-- {
		_, width := utf8.DecodeLastRuneInString(s)
		s = s[:len(s)-width]
	}
	return len(s)
}

func characters(s string) int64 { return int64(utf8.RuneCountInString(s)) }

func ofText(f func(dst []byte, s string) []byte) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fillText(out, func(dst []byte, i int) ([]byte, error) { return f(dst, args[0].text(i)), nil })
	}
}

// appendLower and appendUpper change only ASCII letters, as the C collation does.
func appendLower(dst []byte, s string) []byte { return appendCased(dst, s, 'A') }
func appendUpper(dst []byte, s string) []byte { return appendCased(dst, s, 'a') }

func appendCased(dst []byte, s string, first byte) []byte {
	dst = append(dst, s...)
	added := dst[len(dst)-len(s):]
	for i, c := range added {
		added[i] = c ^ byte(one(c-first < 26))<<5
	}
	return dst
}

// appendCapitalized takes a word to be a run of ASCII letters and digits.
func appendCapitalized(dst []byte, s string) []byte {
	dst = appendLower(dst, s)
	added, inWord := dst[len(dst)-len(s):], false
	for i, c := range added {
		if !inWord && c-'a' < 26 {
			added[i] = c - 'a' + 'A'
		}
		inWord = c-'a' < 26 || c-'0' < 10
	}
	return dst
}

func translate(out *batch.Vector, args []operand) error {
	return fillText(out, func(dst []byte, i int) ([]byte, error) {
		from, to := args[1].text(i), args[2].text(i)
		for _, r := range args[0].text(i) {
			if at := strings.IndexRune(from, r); at < 0 {
				dst = utf8.AppendRune(dst, r)
			} else {
				rest := to[skip(to, characters(from[:at])):]
				dst = append(dst, rest[:skip(rest, 1)]...)
			}
		}
		return dst, nil
	})
}

func appendReversed(dst []byte, s string) []byte {
	for s != "" {
		last := skipBack(s, 1)
		dst, s = append(dst, s[last:]...), s[:last]
	}
	return dst
}

func appendMD5(dst []byte, s string) []byte {
	sum := md5.Sum([]byte(s))
	return hex.AppendEncode(dst, sum[:])
}

func appendTexts(out *batch.Vector, args []operand) error {
	return fillText(out, func(dst []byte, i int) ([]byte, error) {
		return append(append(dst, args[0].text(i)...), args[1].text(i)...), nil
	})
}

// concat spells its arguments, of any type, and skips those that are NULL.
func concat(out *batch.Vector, args []operand) error {
	return fillText(out, func(dst []byte, i int) ([]byte, error) {
		for _, arg := range args {
			if !arg.null(i) && len(dst) <= maxText {
				dst = spell(dst, arg, i)
			}
		}
		return dst, nil
	})
}

func length(out *batch.Vector, args []operand) error {
	return fillInts(out, func(i int) (int64, error) { return characters(args[0].text(i)), nil })
}

func octetLength(out *batch.Vector, args []operand) error {
	a := args[0]
	return fillInts(out, func(i int) (int64, error) {
		s := a.text(i)
		if a.Type.Kind == rel.Char {
			return int64(len(s)) + max(int64(a.Type.Length)-characters(s), 0), nil
		}
		return int64(len(s)), nil
	})
}

// count returns an argument that counts characters, cut to where sums are safe.
func (o operand) count(i int) int64 { return min(max(o.int(i), math.MinInt64/4), math.MaxInt64/4) }

func substring(out *batch.Vector, args []operand) error {
	return fillText(out, func(dst []byte, i int) ([]byte, error) {
		s, before := args[0].text(i), args[1].count(i)-1
		s = s[skip(s, before):]
		if len(args) == 3 {
			n := args[2].count(i)
			if n < 0 {
				return nil, errors.New("negative substring length not allowed")
			}
			s = s[:skip(s, n+min(before, 0))]
		}
		return append(dst, s...), nil
	})
}

// cutAt returns where n characters end, or if n is negative, the last -n begin.
func cutAt(s string, n int64) int {
	if n < 0 {
		return skipBack(s, -n)
	}
	return skip(s, n)
}

func left(out *batch.Vector, args []operand) error {
	return fillText(out, func(dst []byte, i int) ([]byte, error) {
		s := args[0].text(i)
		return append(dst, s[:cutAt(s, args[1].count(i))]...), nil
	})
}

func right(out *batch.Vector, args []operand) error {
	return fillText(out, func(dst []byte, i int) ([]byte, error) {
		s, n := args[0].text(i), args[1].count(i)
		if n == 0 {
			return dst, nil
		}
		return append(dst, s[cutAt(s, -n):]...), nil
	})
}

func trim(f func(s, characters string) string) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fillText(out, func(dst []byte, i int) ([]byte, error) {
			return append(dst, f(args[0].text(i), args[1].text(i))...), nil
		})
	}
}

// appendRepeated refuses too long a result before it makes any of it.
func appendRepeated(dst []byte, s string, n int64) ([]byte, error) {
	if s == "" {
		return dst, nil
	}
	if n > int64((maxText-len(dst))/len(s)) {
		return nil, errTooLong
	}
	for range n {
		dst = append(dst, s...)
	}
	return dst, nil
}

func repeat(out *batch.Vector, args []operand) error {
	total := int64(0)
	for i := range out.Len {
		if !out.Null(i) {
			if total += int64(len(args[0].text(i))) * min(max(args[1].int(i), 0), maxText+1); total > maxText {
				return errTooLong
			}
		}
	}
	return fillText(out, func(dst []byte, i int) ([]byte, error) { return appendRepeated(dst, args[0].text(i), args[1].int(i)) })
}

func pad(before bool) kernel {
	return func(out *batch.Vector, args []operand) error {
		return fillText(out, func(dst []byte, i int) (_ []byte, err error) {
			s, n, filling := args[0].text(i), args[1].count(i), args[2].text(i)
			s = s[:skip(s, n)]
			if !before {
				dst = append(dst, s...)
			}
			if missing, each := n-characters(s), characters(filling); missing > 0 && each > 0 {
				if dst, err = appendRepeated(dst, filling, missing/each); err != nil {
					return nil, err
				}
				dst = append(dst, filling[:skip(filling, missing%each)]...)
			}
			if before {
				dst = append(dst, s...)
			}
			return dst, nil
		})
	}
}

func replace(out *batch.Vector, args []operand) error {
	return fillText(out, func(dst []byte, i int) ([]byte, error) {
		s, from, to := args[0].text(i), args[1].text(i), args[2].text(i)
		if from != "" && len(s)*len(to) > maxText && strings.Count(s, from)*len(to) > maxText {
			return nil, errTooLong
		}
		for from != "" {
			before, after, found := strings.Cut(s, from)
			if !found {
				break
			}
			dst, s = append(append(dst, before...), to...), after
		}
		return append(dst, s...), nil
	})
}

func position(out *batch.Vector, args []operand) error {
	return fillInts(out, func(i int) (int64, error) {
		before, _, found := strings.Cut(args[0].text(i), args[1].text(i))
		if !found {
			return 0, nil
		}
		return characters(before) + 1, nil
	})
}

func splitPart(out *batch.Vector, args []operand) error {
	return fillText(out, func(dst []byte, i int) ([]byte, error) {
		s, separator, n := args[0].text(i), args[1].text(i), args[2].int(i)
		switch {
		case n == 0:
			return nil, errors.New("field position must not be zero")
		case separator == "" && (n == 1 || n == -1):
			return append(dst, s...), nil
		case separator == "":
			return dst, nil
		case n < 0:
			n += int64(strings.Count(s, separator)) + 2
		}
		for part := range strings.SplitSeq(s, separator) {
			if n--; n == 0 {
				return append(dst, part...), nil
			}
		}
		return dst, nil
	})
}
