package scalar

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// ParseDate reads a date, as days since 1970. A time after it is ignored.
func ParseDate[S Chars](s S) (int64, error) {
	if days, ok := ISODate(s); ok {
		return days, nil
	}
	m, err := parseMoment(string(s))
	return m.days, err
}

// ParseTimestamp reads a Timestamp, which ignores a zone, or a TimestampTZ,
// which is in UTC if it has none. A zone is an offset or a common abbreviation.
func ParseTimestamp[S Chars](s S, kind rel.Kind) (int64, error) {
	m, ok := isoMoment(s)
	if !ok {
		var err error
		if m, err = parseMoment(string(s)); err != nil {
			return 0, err
		}
	}
	if kind == rel.TimestampTZ {
		m.clock -= m.offset
	}
	micros, err := JoinDay(m.days, m.clock)
	if err != nil {
		return 0, ErrRange
	}
	return micros, nil
}

// ISODate reads exactly YYYY-MM-DD.
func ISODate[S Chars](s S) (days int64, ok bool) {
	if len(s) != 10 || s[4] != '-' || s[7] != '-' {
		return 0, false
	}
	year := 100*pair(s, 0) + pair(s, 2)
	if year < 1 || year > 9999 {
		return 0, false
	}
	return MakeDate(year, pair(s, 5), pair(s, 8))
}

// ISOTimestamp reads exactly YYYY-MM-DD, a space or a T, HH:MM[:SS[.fraction]],
// and perhaps Z or an offset, which it subtracts.
func ISOTimestamp[S Chars](s S) (micros int64, zoned, ok bool) {
	m, ok := isoMoment(s)
	return m.days*Day + m.clock - m.offset, m.zoned, ok
}

// moment is a date, and a time of day and an offset from UTC in microseconds.
type moment struct {
	days, clock, offset int64
	zoned               bool
}

// pair reads two digits. If there are none, it returns more than any field holds.
func pair[S Chars](s S, at int) int {
	if at+2 > len(s) || !isDigit(s[at]) || !isDigit(s[at+1]) {
		return 1 << 20
	}
	return 10*int(s[at]-'0') + int(s[at+1]-'0')
}

func isoMoment[S Chars](s S) (m moment, ok bool) {
	if len(s) < 16 || s[10] != ' ' && s[10] != 'T' || s[13] != ':' {
		return m, false
	}
	m.days, ok = ISODate(s[:10])
	hour, minute, second, fraction := pair(s, 11), pair(s, 14), 0, int64(0)
	if s = s[16:]; len(s) >= 3 && s[0] == ':' {
		second, s = pair(s, 1), s[3:]
		if len(s) > 1 && s[0] == '.' {
			end := 1
			for end < len(s) && isDigit(s[end]) {
				end++
			}
			fraction, s = fractionMicros(s[:end]), s[end:]
		}
	}
	if !ok || hour > 23 || minute > 59 || second > 59 {
		return m, false
	}
	m.clock, m.zoned = int64(hour*3600+minute*60+second)*Second+fraction, len(s) > 0
	if len(s) > 0 && (len(s) > 1 || s[0] != 'Z') {
		m.offset, ok = parseOffset(s)
	}
	return m, ok
}

// fractionMicros converts a point and digits, or nothing, to microseconds.
func fractionMicros[S Chars](s S) (micros int64) {
	if len(s) > 7 {
		f, _ := strconv.ParseFloat(string(s), 64) // it cannot fail
		return int64(math.RoundToEven(f * Second))
	}
	for i := 1; i < len(s); i++ {
		micros += int64(s[i]-'0') * int64(powers[6-i].low)
	}
	return micros
}

// parseOffset reads a sign and H, HH, HMM, HHMM or H[H]:MM[:SS].
func parseOffset[S Chars](s S) (micros int64, ok bool) {
	digits, negative := cutSign(s)
	if len(digits) == len(s) || len(digits) == 0 || !isDigit(digits[len(digits)-1]) {
		return 0, false
	}
	var fields [3]int64
	field := 0
	for i := range len(digits) {
		switch c := digits[i]; {
		case isDigit(c) && fields[field] < 1000:
			fields[field] = 10*fields[field] + int64(c-'0')
		case c == ':' && field < 2 && i > 0:
			field++
		default:
			return 0, false
		}
	}
	if field == 0 && len(digits) > 2 {
		fields[0], fields[1] = fields[0]/100, fields[0]%100
	}
	if micros = fields[0]*Hour + fields[1]*Minute + fields[2]*Second; negative {
		micros = -micros
	}
	return micros, fields[0] <= 15 && fields[1] < 60 && fields[2] < 60
}

// longestMoment bounds the text of a date or an interval, as PostgreSQL does.
const longestMoment = 256

var momentSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:sun|mon|tues?|wed|wednes|thur?s?|fri|sat|satur)(?:day)?,?\s+)?` +
		`(?:(?P<packed>\d{8}|\d{6})|(?P<a>\d+|[a-z]+)(?P<sep1>[-/.]|[\s,]+)(?P<b>\d+|[a-z]+)(?P<sep2>[-/.]|[\s,]+)(?P<c>\d+))` +
		`(?:(?:[\s,]+|\s*t)(?:(?P<hour>\d+):(?P<minute>\d+)(?::(?P<second>\d+)(?P<fraction>\.\d*)?)?|` +
		`(?P<clock>\d{6})(?P<packedFraction>\.\d*)?|(?P<shortClock>\d{4}))\s*(?P<half>am|pm)?)?` +
		`\s*(?P<era1>bc|ad)?\s*(?P<zone>[-+][\d:]+|[a-z]+)??\s*(?P<era2>bc|ad)?$`)
})

// zoneHours holds the offsets of the abbreviations that are understood.
var zoneHours = map[string]int64{
	"z": 0, "zulu": 0, "utc": 0, "ut": 0, "gmt": 0, "wet": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
	"jst": 9, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}

// parseMoment reads the forms that are not plain ISO 8601.
func parseMoment(text string) (m moment, err error) {
	if text = trim(text); len(text) > longestMoment {
		return m, ErrSyntax
	}
	if text = strings.ToLower(text); text == "epoch" {
		return m, nil
	}
	match := momentSyntax().FindStringSubmatch(text)
	if match == nil {
		return m, ErrSyntax
	}
	part := func(name string) string { return match[momentSyntax().SubexpIndex(name)] }
	a, b, c, era := part("a"), part("b"), part("c"), part("era1")+part("era2")
	if packed := part("packed"); packed != "" {
		n := len(packed)
		a, b, c = packed[n-4:n-2], packed[n-2:], packed[:n-4]
	}
	if part("sep1") != part("sep2") && strings.ContainsAny(part("sep1")+part("sep2"), "-/.") || len(era) > 2 {
		return m, ErrSyntax
	}
	if m.days, err = readDate(a, b, c, era == "bc"); err != nil {
		return m, err
	}
	hour, minute, second := part("hour"), part("minute"), part("second")
	if clock := part("clock") + part("shortClock"); clock != "" {
		hour, minute, second = clock[:2], clock[2:4], clock[4:]
	}
	if m.clock, err = readClock(number(hour), number(minute), number(second), part("half")); err != nil {
		return m, err
	}
	if m.clock += fractionMicros(part("fraction") + part("packedFraction")); m.clock > Day {
		return m, ErrRange
	}
	zone := part("zone")
	hours, ok := zoneHours[zone]
	if m.offset = hours * Hour; !ok && zone != "" {
		if m.offset, ok = parseOffset(zone); !ok || hour == "" && strings.HasSuffix(text, c+zone) && zone[0] == '-' {
			return m, ErrSyntax
		}
	}
	return m, nil
}

// number reads digits, or nothing as 0. It sticks at a size beyond any field's.
func number(digits string) (n int) {
	for i := range len(digits) {
		n = min(n, 1e8)*10 + int(digits[i]-'0')
	}
	return n
}

// readDate takes a date's three fields. The month comes first, unless the first
// has more than two digits or the second is a name.
func readDate(a, b, c string, bc bool) (int64, error) {
	month, day, year := a, b, c
	switch {
	case isDigit(a[0]) && len(a) > 2:
		year, month, day = a, b, c
	case !isDigit(b[0]):
		day, month = a, b
	}
	m := monthNumber(month)
	if m < 0 || !isDigit(day[0]) {
		return 0, ErrSyntax
	}
	y := number(year)
	if len(year) <= 2 && !bc {
		y = 1970 + (y+30)%100
	}
	if y == 0 {
		return 0, ErrRange
	}
	if bc {
		y = 1 - y
	}
	days, ok := MakeDate(y, m, number(day))
	if !ok {
		return 0, ErrRange
	}
	return days, nil
}

// monthNumber reads a month's number or name, and otherwise returns -1.
func monthNumber(word string) int {
	if isDigit(word[0]) && len(word) <= 2 {
		return number(word)
	}
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) ||
			word == "sept" && month == time.September {
			return int(month)
		}
	}
	return -1
}

func readClock(hour, minute, second int, half string) (int64, error) {
	if hour > 24 || minute > 59 || second > 60 || half != "" && hour > 12 {
		return 0, ErrRange
	}
	switch half {
	case "am":
		hour %= 12
	case "pm":
		hour = hour%12 + 12
	}
	return int64(hour*3600+minute*60+second) * Second, nil
}
