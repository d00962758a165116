package eval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

// instant is a timestamp, taken apart.
type instant struct {
	days, clock int64
	zoned       bool
}

// pattern is a part of a template. It gives a number, padded to a width with
// zeros, or else a word, padded with spaces.
type pattern struct {
	number func(instant) int64
	word   func(instant) string
	width  int
	rigid  bool // FM does not remove its padding
}

func dayNumber(width int, f func(days int64) int64) pattern {
	return pattern{width: width, number: func(t instant) int64 { return f(t.days) }}
}

func clockNumber(width int, unit, per int64) pattern {
	return pattern{width: width, rigid: unit < scalar.Second, number: func(t instant) int64 { return t.clock / unit % per }}
}

func either(second func(instant) bool, words ...string) pattern {
	return pattern{word: func(t instant) string { return words[one(second(t))] }}
}

// patterns holds PostgreSQL's patterns by their spelling.
var patterns = sync.OnceValue(func() map[string]pattern {
	hour12 := pattern{width: 2, number: func(t instant) int64 { return (t.clock/scalar.Hour+11)%12 + 1 }}
	numbers := map[string]pattern{
		"HH": hour12, "HH12": hour12, "HH24": clockNumber(2, scalar.Hour, 24),
		"MI": clockNumber(2, scalar.Minute, 60), "SS": clockNumber(2, scalar.Second, 60),
		"MS": clockNumber(3, 1000, 1000), "US": clockNumber(6, 1, scalar.Second),
		"SSSS": clockNumber(0, scalar.Second, 86400), "SSSSS": clockNumber(0, scalar.Second, 86400),
		"MM": dayNumber(2, monthOf), "DD": dayNumber(2, dayOf), "DDD": dayNumber(3, dayOfYear),
		"ID": dayNumber(0, isoWeekday), "IW": dayNumber(2, isoWeek), "CC": dayNumber(2, dayFields["century"]),
		"Q": dayNumber(0, dayFields["quarter"]), "J": dayNumber(0, func(days int64) int64 { return days - scalar.MinDate }),
		"D":    dayNumber(0, func(days int64) int64 { return isoWeekday(days)%7 + 1 }),
		"W":    dayNumber(0, func(days int64) int64 { return (dayOf(days) + 6) / 7 }),
		"WW":   dayNumber(2, func(days int64) int64 { return (dayOfYear(days) + 6) / 7 }),
		"IDDD": dayNumber(3, func(days int64) int64 { return 7*(isoWeek(days)-1) + isoWeekday(days) }),
		"TZH":  {word: func(instant) string { return "+00" }},
		"TZM":  {word: func(instant) string { return "00" }},
		"OF":   {word: func(instant) string { return "+00" }},
		"FX":   {word: func(instant) string { return "" }},
		"Y,YYY": {word: func(t instant) string {
			return fmt.Sprintf("%d,%03d", eraYear(t.days)/1000, eraYear(t.days)%1000)
		}},
	}
	for n := 1; n <= 6; n++ {
		numbers["FF"+strconv.Itoa(n)] = clockNumber(n, tenTo(6-n), tenTo(n))
	}
	for n, limit := range []int64{10, 100, 1000, 1 << 40} {
		numbers["YYYY"[:n+1]] = dayNumber(n+1, func(days int64) int64 { return eraYear(days) % limit })
		numbers["IYYY"[:n+1]] = dayNumber(n+1, func(days int64) int64 { return eraYear(thursday(days)) % limit })
	}
	all := wordPatterns()
	for name, p := range numbers {
		all[name], all[strings.ToLower(name)] = p, p
	}
	return all
})

func eraYear(days int64) int64 { return max(yearOf(days), 1-yearOf(days)) }

// wordPatterns returns the patterns whose case is that of their results.
func wordPatterns() map[string]pattern {
	month := func(t instant) string { return time.Month(monthOf(t.days)).String() }
	day := func(t instant) string { return time.Weekday(isoWeekday(t.days) % 7).String() }
	late := func(t instant) bool { return t.clock >= 12*scalar.Hour }
	early := func(t instant) bool { return yearOf(t.days) < 1 }
	romans := strings.Fields("I II III IV V VI VII VIII IX X XI XII")
	words := map[string]pattern{
		"Month": {word: month, width: 9}, "Mon": {word: func(t instant) string { return month(t)[:3] }},
		"Day": {word: day, width: 9}, "Dy": {word: func(t instant) string { return day(t)[:3] }},
		"RM": {word: func(t instant) string { return romans[monthOf(t.days)-1] }, width: 4},
		"TZ": either(func(t instant) bool { return t.zoned }, "", "UTC"),
		"AM": either(late, "AM", "PM"), "PM": either(late, "AM", "PM"),
		"AD": either(early, "AD", "BC"), "BC": either(early, "AD", "BC"),
		"A.M.": either(late, "A.M.", "P.M."), "P.M.": either(late, "A.M.", "P.M."),
		"A.D.": either(early, "A.D.", "B.C."), "B.C.": either(early, "A.D.", "B.C."),
	}
	all := maps.Clone(words)
	for name, p := range words {
		for _, recase := range []func(string) string{strings.ToUpper, strings.ToLower} {
			all[recase(name)] = pattern{width: p.width, word: func(t instant) string { return recase(p.word(t)) }}
		}
	}
	return all
}

// piece is a pattern as it is used, with the literal text before it.
type piece struct {
	before  string
	pattern        // or none
	ordinal string // TH or th
}

func parseTemplate(rest string) (pieces []piece) {
	const longest = len("SSSSS")
	var literal []byte
	for quoted := false; rest != ""; {
		if !quoted {
			prefix := rest[:min(2, len(rest))]
			if slices.Contains([]string{"FM", "fm", "TM", "tm"}, prefix) {
				rest = rest[2:]
			} else {
				prefix = ""
			}
			n := min(longest, len(rest))
			for n > 0 && patterns()[rest[:n]].number == nil && patterns()[rest[:n]].word == nil {
				n--
			}
			if n > 0 {
				p := piece{before: string(literal), pattern: patterns()[rest[:n]]}
				if prefix != "" && !p.rigid && (p.word != nil || prefix[0]|0x20 == 'f') {
					p.width = 0
				}
				if rest = rest[n:]; len(rest) >= 2 && slices.Contains([]string{"TH", "th", "SP"}, rest[:2]) {
					p.ordinal, rest = strings.TrimPrefix(rest[:2], "SP"), rest[2:]
				}
				pieces, literal = append(pieces, p), literal[:0]
				continue
			}
		}
		switch {
		case rest == "":
		case rest[0] == '"':
			quoted, rest = !quoted, rest[1:]
		case rest[0] == '\\' && len(rest) > 1 && (quoted || rest[1] == '"'):
			literal, rest = append(literal, rest[1]), rest[2:]
		default:
			literal, rest = append(literal, rest[0]), rest[1:]
		}
	}
	return append(pieces, piece{before: string(literal)})
}

func (p piece) append(dst []byte, t instant) []byte {
	const spaces, zeros = "         ", "000000"
	dst = append(dst, p.before...)
	if p.word != nil {
		word := p.word(t)
		return append(append(dst, word...), spaces[:max(p.width-len(word), 0)]...)
	}
	if p.number == nil {
		return dst
	}
	n := p.number(t)
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	var room [20]byte
	digits := strconv.AppendInt(room[:0], n, 10)
	dst = append(append(dst, zeros[:max(p.width-len(digits), 0)]...), digits...)
	if p.ordinal == "" {
		return dst
	}
	suffix := "th"
	if n%100/10 != 1 {
		suffix = cmp.Or([10]string{1: "st", 2: "nd", 3: "rd"}[n%10], suffix)
	}
	if p.ordinal == "TH" {
		return appendUpper(dst, suffix)
	}
	return append(dst, suffix...)
}

func toChar(template string) kernel {
	pieces := parseTemplate(template)
	return func(out *batch.Vector, args []operand) error {
		if template == "" {
			out.Valid = make([]byte, (out.Len+7)/8)
		}
		return fillText(out, func(dst []byte, i int) ([]byte, error) {
			t := instant{zoned: args[0].Type.Kind == rel.TimestampTZ}
			t.days, t.clock = scalar.SplitDay(args[0].int(i))
			for _, p := range pieces {
				dst = p.append(dst, t)
			}
			return dst, nil
		})
	}
}
