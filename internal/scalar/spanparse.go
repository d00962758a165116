package scalar

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// unit is a unit of time. Just one part of its length is not zero.
type unit struct {
	name, aliases string
	length        rel.Span
}

var units = [...]unit{
	{"microsecond", "us usec usecs usecond useconds microseconds", rel.Span{Micros: 1}},
	{"millisecond", "ms msec msecs msecond mseconds milliseconds", rel.Span{Micros: 1000}},
	{"second", "s sec secs seconds", rel.Span{Micros: Second}},
	{"minute", "m min mins minutes", rel.Span{Micros: Minute}},
	{"hour", "h hr hrs hours", rel.Span{Micros: Hour}},
	{"day", "d days", rel.Span{Days: 1}},
	{"week", "w weeks", rel.Span{Days: 7}},
	{"month", "mon mons months", rel.Span{Months: 1}},
	{"year", "y yr yrs years", rel.Span{Months: 12}},
	{"decade", "dec decs decades", rel.Span{Months: 120}},
	{"century", "c cent centuries", rel.Span{Months: 1200}},
	{"millennium", "mil mils millennia", rel.Span{Months: 12000}},
}

var unitsByWord = sync.OnceValue(func() map[string]unit {
	byWord := map[string]unit{}
	for _, u := range units {
		for word := range strings.FieldsSeq(u.name + " " + u.aliases) {
			byWord[word] = u
		}
	}
	return byWord
})

// UnitName returns the singular name of a unit of time, as "hour" for "hrs". It
// returns any other word as it is.
func UnitName(word string) string {
	if u, ok := unitsByWord()[word]; ok {
		return u.name
	}
	return word
}

var (
	// spanTerm matches a sign, and then a time, years and months, or a quantity.
	spanTerm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\s,]*([-+]?)\s*(?:(\d+):(\d+)(?::(\d+))?(\.\d*)?|(\d+)-(\d+)|(\d+\.?\d*|\.\d+)\s*([a-z]*))`)
	})
	isoSpan = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.ReplaceAll(`^P(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?:#H)?(?:#M)?(?:#S)?)?$`, "#", `(-?\d+\.?\d*|-?\.\d+)`))
	})
)

// spanReader sums an interval's terms, and keeps the first error.
type spanReader struct {
	sum  rel.Span
	seen map[string]bool
	err  error
}

// parseSpan reads an interval: quantities with units, times, years-months, or
// the ISO 8601 form with letters.
func parseSpan(text string) (rel.Span, error) {
	r := spanReader{seen: map[string]bool{}}
	if len(text) > longestMoment {
		return r.sum, ErrSyntax
	}
	if match := isoSpan().FindStringSubmatch(text); match != nil && text != "P" {
		for i, word := range [...]string{"year", "month", "week", "day", "hour", "minute", "second"} {
			if match[i+1] != "" {
				r.add(match[i+1], word)
			}
		}
		return r.sum, r.err
	}
	text, ago := strings.CutSuffix(strings.TrimPrefix(strings.ToLower(trim(text)), "@"), " ago")
	for first := true; r.err == nil && (first || trim(text) != ""); first = false {
		match := spanTerm().FindStringSubmatch(text)
		if match == nil {
			return r.sum, ErrSyntax
		}
		text = text[len(match[0]):]
		r.term(match, text)
	}
	if ago && r.err == nil {
		r.keep(SubtractSpans(rel.Span{}, r.sum))
	}
	return r.sum, r.err
}

// term adds a match of spanTerm, which comes before rest.
func (r *spanReader) term(match []string, rest string) {
	sign := match[1]
	switch {
	case match[2] != "":
		hour, minute, second, fraction := match[2], match[3], "0"+match[4], match[5]
		if match[4] == "" && fraction != "" {
			hour, minute, second = "0", hour, minute
		}
		if number(minute) > 59 || number(second) > 60 {
			r.err = ErrRange
		}
		r.add(sign+hour, "hour")
		r.add(sign+minute, "minute")
		r.add(sign+second, "second")
		r.add(sign+strconv.FormatInt(fractionMicros(fraction), 10), "microsecond")
	case match[6] != "":
		if number(match[7]) > 11 {
			r.err = ErrRange
		}
		r.add(sign+match[6], "year")
		r.add(sign+match[7], "month")
	case match[9] != "":
		r.add(sign+match[8], match[9])
	case trim(rest) == "":
		r.add(sign+match[8], "second")
	default: // a bare number before a time or hours counts days
		spaced := isSpace(match[0][len(match[0])-1])
		if next := spanTerm().FindStringSubmatch(rest); next == nil || !spaced || next[2] == "" && UnitName(next[9]) != "hour" {
			r.err = ErrSyntax
		}
		r.add(sign+match[8], "day")
	}
}

// add adds a quantity of a unit, which may be used once.
func (r *spanReader) add(quantity, word string) {
	u, ok := unitsByWord()[word]
	if r.err == nil && (!ok || r.seen[u.name]) {
		r.err = ErrSyntax
	}
	if r.err != nil {
		return
	}
	r.seen[u.name] = true
	quantity, negative := cutSign(quantity)
	digits, places, _ := strings.Cut(quantity, ".")
	whole, err := ParseInt("0"+digits, rel.Int64)
	if err != nil || whole > math.MaxInt64/max(u.length.Micros, int64(u.length.Days), int64(u.length.Months)) {
		r.err = ErrRange
		return
	}
	fraction, _ := strconv.ParseFloat("0."+places, 64) // it cannot fail
	// A fraction of a year or more is rounded to months. Any other passes down.
	months, days := whole*int64(u.length.Months), fraction*float64(u.length.Days)
	if u.length.Months == 1 {
		days = fraction * 30
	} else {
		months += int64(math.RoundToEven(fraction * float64(u.length.Months)))
	}
	days, dayPart := math.Modf(days)
	micros, microPart := math.Modf(dayPart*Day + fraction*float64(u.length.Micros))
	if microPart > 0.5 {
		micros++
	}
	direction := int64(1)
	if negative {
		direction = -1
	}
	part, err := makeSpan(direction*months, direction*(whole*int64(u.length.Days)+int64(days)), direction*whole*u.length.Micros)
	if err == nil {
		part, err = AddSpans(part, rel.Span{Micros: direction * int64(micros)})
	}
	if err == nil {
		part, err = AddSpans(r.sum, part)
	}
	r.keep(part, err)
}

func (r *spanReader) keep(sum rel.Span, err error) {
	if r.sum = sum; err != nil {
		r.err = ErrRange
	}
}
