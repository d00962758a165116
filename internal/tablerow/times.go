package tablerow

import (
	"fmt"
	"math"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/scalar"
)

const secondsADay = scalar.Day / scalar.Second

// addTime drops what is finer than a microsecond.
func addTime(v *batch.Vector, t time.Time) error {
	if s := t.Unix(); s < scalar.MinTimestamp/scalar.Second || s > scalar.MaxTimestamp/scalar.Second {
		return fmt.Errorf("%w: %v", scalar.ErrTimestampRange, t.UTC())
	}
	v.AddInt(t.UnixMicro())
	return nil
}

func getTime(v *batch.Vector, i int) (time.Time, error) {
	if v.Type.Kind == rel.Date {
		return time.Unix(v.Ints[i]*secondsADay, 0).UTC(), nil
	}
	return time.UnixMicro(v.Ints[i]).UTC(), nil
}

func addDuration(v *batch.Vector, d time.Duration) error {
	v.Add(rel.Value{Type: v.Type, Span: rel.Span{Micros: d.Microseconds()}})
	return nil
}

// getDuration takes a day as 24 hours, which it is in UTC.
func getDuration(v *batch.Vector, i int) (time.Duration, error) {
	const most = math.MaxInt64 / 1000
	span := v.Spans[i]
	if span.Months != 0 {
		return 0, fmt.Errorf("%s has months, which vary in length; read it into a string", spell(v, i))
	}
	days := int64(span.Days) + span.Micros/scalar.Day
	micros := days*scalar.Day + span.Micros%scalar.Day
	if max(days, -days) > most/scalar.Day+1 || max(micros, -micros) > most {
		return 0, fmt.Errorf("%s does not fit in time.Duration", spell(v, i))
	}
	return time.Duration(micros) * time.Microsecond, nil
}
