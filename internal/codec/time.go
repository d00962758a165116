package codec

import (
	"encoding/binary"
	"strings"
	"sync"
	"time"
)

// The first byte of a zone.
const (
	zoneUTC   = iota
	zoneLocal // the reader's own
	zoneFixed // offset, abbreviation
	zoneNamed // offset, abbreviation, the location's name
	zoneNil   // a nil *time.Location
)

const (
	// unixEpoch is 1970 in seconds since year 1. A Time counts from there, so on that scale none overflows.
	unixEpoch = 62135596800
	signBit   = 1 << 63
	// maxLocations bounds the cache of locations against inputs with ever new zones.
	maxLocations = 4096
)

func appendInstant(dst []byte, t time.Time) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(t.Unix()+unixEpoch)^signBit)
	return binary.BigEndian.AppendUint32(dst, uint32(t.Nanosecond()))
}

func cutInstant(src []byte) (time.Time, []byte, bool) {
	if len(src) < 12 {
		return time.Time{}, nil, false
	}
	seconds, nanos := int64(binary.BigEndian.Uint64(src)^signBit), binary.BigEndian.Uint32(src[8:])
	return time.Unix(seconds-unixEpoch, int64(nanos)).UTC(), src[12:], nanos < 1e9
}

func appendTime(dst []byte, t time.Time) []byte { return appendZone(appendInstant(dst, t), t) }

func cutTime(src []byte) (time.Time, []byte, bool) {
	t, src, ok := cutInstant(src)
	if !ok {
		return t, nil, false
	}
	loc, rest, ok := cutZone(src, t)
	if !ok {
		return t, nil, false
	}
	return t.In(loc), rest, true
}

func appendLocation(dst []byte, loc *time.Location) []byte {
	if loc == nil {
		return append(dst, zoneNil)
	}
	return appendZone(dst, time.Unix(0, 0).In(loc))
}

func cutLocation(src []byte) (*time.Location, []byte, bool) {
	if len(src) > 0 && src[0] == zoneNil {
		return nil, src[1:], true
	}
	return cutZone(src, time.Unix(0, 0))
}

func appendZone(dst []byte, t time.Time) []byte {
	loc := t.Location()
	switch loc {
	case time.UTC:
		return append(dst, zoneUTC)
	case time.Local:
		return append(dst, zoneLocal)
	}
	abbreviation, offset := t.Zone()
	if start, end := t.ZoneBounds(); start.IsZero() && end.IsZero() && abbreviation == loc.String() {
		return appendString(binary.AppendVarint(append(dst, zoneFixed), int64(offset)), abbreviation)
	}
	dst = appendString(binary.AppendVarint(append(dst, zoneNamed), int64(offset)), abbreviation)
	return appendString(dst, loc.String())
}

// cutZone reads the zone of the instant t. If this machine lacks a named location, or has other rules for it, the
// result is a fixed zone, so that the clock reads as it did for the writer.
func cutZone(src []byte, t time.Time) (*time.Location, []byte, bool) {
	if len(src) == 0 || src[0] > zoneNamed {
		return nil, nil, false
	}
	kind, src := src[0], src[1:]
	switch kind {
	case zoneUTC:
		return time.UTC, src, true
	case zoneLocal:
		return time.Local, src, true
	}
	offset, width := binary.Varint(src)
	if width <= 0 {
		return nil, nil, false
	}
	abbreviation, src, ok := cutString(src[width:])
	if ok && kind == zoneNamed {
		var name string
		name, src, ok = cutString(src)
		if loc := locate(zone{name: name, named: true}); loc != nil {
			if a, o := t.In(loc).Zone(); a == abbreviation && o == int(offset) {
				return loc, src, ok
			}
		}
	}
	return locate(zone{name: abbreviation, offset: int(offset)}), src, ok
}

type zone struct {
	name   string
	offset int
	named  bool // from the time zone database
}

// locations spares a file read a row, and gives decoded times of one zone the same pointer, so that == holds.
var locations = struct {
	sync.RWMutex
	byZone map[zone]*time.Location
}{byZone: map[zone]*time.Location{}}

// locate returns nil for a named zone that this machine lacks.
func locate(z zone) *time.Location {
	locations.RLock()
	loc, ok := locations.byZone[z]
	locations.RUnlock()
	if ok {
		return loc
	}
	locations.Lock()
	defer locations.Unlock()
	if loc, ok := locations.byZone[z]; ok {
		return loc
	}
	z.name = strings.Clone(z.name)
	if !z.named {
		loc = time.FixedZone(z.name, z.offset)
	} else if loaded, err := time.LoadLocation(z.name); err == nil {
		loc = loaded
	}
	if len(locations.byZone) < maxLocations {
		locations.byZone[z] = loc
	}
	return loc
}

// copyLocation returns a location with the same rules at another address.
func copyLocation(loc *time.Location) *time.Location {
	_ = loc.String() // loads the rules of time.Local
	return new(*loc)
}
