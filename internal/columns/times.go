package columns

import (
	"fmt"
	"strings"
	"time"
	"unsafe"
)

// isoLayouts are the spellings that cannot be mistaken, once a space stands for
// the "T". Package time takes fractions of a second unasked.
var isoLayouts = []string{
	"2006-1-2 15:04:05Z07:00", "2006-1-2 15:04:05", "2006-1-2 15:04:05Z07", "2006-1-2 15:04:05Z0700", "2006-1-2 15:04:05Z07:00:00",
	"2006-1-2 15:04:05 Z07:00", "2006-1-2 15:04:05 Z0700", "2006-1-2 15:04:05 UTC", "2006-1-2 15:04", "2006-1-2 15:04Z07:00", "2006-1-2",
	"2006/1/2", "2006/1/2 15:04:05", "2006/1/2 15:04",
}

// Time reads a time as a field of that type would.
func (s Style) Time(text string) (t time.Time, err error) {
	err = s.parseTime(unsafe.Pointer(&t), text) // which sets a time.Time
	return t, err
}

// parseTime takes a time without a zone as UTC. It never consults the local
// zone, which differs between machines.
func (s Style) parseTime(to unsafe.Pointer, text string) error {
	t, layouts := (*time.Time)(to), s.Layouts
	if len(layouts) == 0 && plainTime(t, text) {
		return nil
	}
	plain := strings.TrimSpace(text)
	if len(layouts) == 0 {
		var err error
		if *t, err = time.ParseInLocation(time.RFC3339, plain, time.UTC); err == nil {
			return nil
		}
		if layouts = isoLayouts; len(plain) > 10 && plain[10] == 'T' {
			plain = plain[:10] + " " + plain[11:]
		}
	}
	for _, layout := range layouts {
		parsed, err := time.ParseInLocation(layout, plain, time.UTC)
		if err != nil {
			continue
		}
		// Package time would take an abbreviation that it does not know as UTC.
		if zone, offset := parsed.Zone(); offset == 0 && zone != "" && zone != "UTC" && zone != "GMT" && !strings.Contains(layout, "07") {
			return fmt.Errorf("%s has the zone %s, which does not tell its offset (read it as a string, and use time.ParseInLocation)", Quote(text), zone)
		}
		*t = parsed
		return nil
	}
	if len(s.Layouts) > 0 {
		return fmt.Errorf("%s is not a date or time in the layout of rdd.DateLayout, %q", Quote(text), s.Layouts)
	}
	return fmt.Errorf("%s is not a date or time such as 2024-01-31 or 2024-01-31T15:04:05Z "+
		`(name another spelling with rdd.DateLayout, such as "02/01/2006" for day first or "01/02/2006" for month first)`, Quote(text))
}

// plainTime reads the commonest spellings, 2006-01-02 and 2006-01-02T15:04:05Z
// with or without its "T" and "Z", several times as fast as package time.
func plainTime(t *time.Time, text string) bool {
	if len(text) == 20 && text[19] == 'Z' {
		text = text[:19]
	}
	if len(text) != 10 && len(text) != 19 || text[4] != '-' || text[7] != '-' {
		return false
	}
	two := func(i int) int {
		if high, low := text[i]-'0', text[i+1]-'0'; high <= 9 && low <= 9 {
			return int(high*10 + low)
		}
		return 1 << 16 // out of every range
	}
	year, month, day := two(0)*100+two(2), two(5), two(8)
	var hour, minute, second int
	if len(text) == 19 {
		if text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' {
			return false
		}
		hour, minute, second = two(11), two(14), two(17)
	}
	if year > 9999 || month < 1 || month > 12 || day < 1 || day > 31 || hour > 23 || minute > 59 || second > 59 {
		return false
	}
	if day > int(monthLengths[month]) && (month != 2 || day != 29 || year%4 != 0 || year%100 == 0 && year%400 != 0) {
		return false
	}
	*t = time.Unix(daysSince1970(uint32(year), uint32(month), uint32(day))*86400+int64(hour*3600+minute*60+second), 0).UTC()
	return true
}

var monthLengths = [13]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// daysSince1970 counts in years that start in March, so that a leap day is the
// last of its year, from 400 years before the year 0.
func daysSince1970(year, month, day uint32) int64 {
	const epoch = 865565       // 1 January 1970, counted so
	early := (14 - month) / 12 // 1 in January and February
	year, month = year+400-early, month+12*early-3
	return int64(365*year+year/4-year/100+year/400+(153*month+2)/5+day-1) - epoch
}

func (s Style) appendTime(dst []byte, from unsafe.Pointer) ([]byte, error) {
	t := *(*time.Time)(from)
	if len(s.Layouts) > 0 {
		return t.AppendFormat(dst, s.Layouts[0]), nil
	}
	// RFC 3339 would drop the seconds of an offset, and so move the instant.
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC()
	}
	return t.AppendText(dst)
}
