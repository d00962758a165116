package accum

import (
	"errors"
	"math"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

var errOverflow = errors.New("value out of range: overflow")

func finite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

// floatSum adds floats, at the width of its result.
type floatSum struct{ total }

type floatState struct {
	sum   float64
	count int64
}

func (r floatSum) add(states []floatState, groups []int32, values *batch.Vector) error {
	for i, f := range values.Floats[:len(groups)] {
		s := &states[groups[i]]
		if sum := s.sum + f; s.count > 0 && finite(sum) && r.output.Kind == rel.Float64 {
			s.sum, s.count = sum, s.count+1
		} else if err := r.merge(s, &floatState{f, 1}); err != nil {
			return err
		}
	}
	return nil
}

func (r floatSum) merge(into, from *floatState) error {
	// An empty state is not a 0, which would turn a sum of -0 into 0.
	if into.count == 0 {
		*into = *from
		return nil
	} else if from.count == 0 {
		return nil
	}
	sum := into.sum + from.sum
	if r.output.Kind == rel.Float32 {
		sum = float64(float32(sum))
	}
	if !finite(sum) && finite(into.sum) && finite(from.sum) {
		return errOverflow
	}
	into.sum, into.count = sum, into.count+from.count
	return nil
}

func (floatSum) save(states []floatState) []*batch.Vector {
	out := columns(len(states), 1, 1)
	for i, s := range states {
		out[0].Ints[i], out[1].Floats[i] = s.count, s.sum
	}
	return out
}

func (floatSum) load(states []floatState, in []*batch.Vector) {
	for i := range states {
		states[i] = floatState{in[1].Floats[i], in[0].Ints[i]}
	}
}

func (r floatSum) result(out *batch.Vector, s *floatState) error {
	switch {
	case s.count == 0:
		out.AddNull()
	case !r.mean:
		out.AddFloat(s.sum)
	case s.sum == 0:
		out.AddFloat(0)
	default:
		out.AddFloat(s.sum / float64(s.count))
	}
	return nil
}

// variance follows Youngs and Cramer, as PostgreSQL does. Products are converted
// so that no processor fuses them with a sum, and all give the same bits.
type variance struct{ sample, root bool }

type moments struct {
	n, sum  float64
	squares float64 // of the differences from the mean
}

func (variance) add(states []moments, groups []int32, values *batch.Vector) error {
	for i, f := range values.Floats[:len(groups)] {
		s := &states[groups[i]]
		next := moments{s.n + 1, s.sum + f, s.squares}
		if s.n > 0 {
			gap := float64(f*next.n) - next.sum
			next.squares += gap * gap / (next.n * s.n)
		}
		if !finite(f) || !finite(s.sum) {
			next.squares = math.NaN()
		} else if !finite(next.sum) || !finite(next.squares) {
			return errOverflow
		}
		*s = next
	}
	return nil
}

func (variance) merge(into, from *moments) error {
	if into.n == 0 {
		*into = *from
		return nil
	} else if from.n == 0 {
		return nil
	}
	n, gap := into.n+from.n, into.sum/into.n-from.sum/from.n
	next := moments{n, into.sum + from.sum, into.squares + from.squares + into.n*from.n*gap*gap/n}
	if finite(into.sum) && finite(from.sum) && !(finite(next.sum) && finite(next.squares)) {
		return errOverflow
	}
	*into = next
	return nil
}

func (variance) save(states []moments) []*batch.Vector {
	out := columns(len(states), 0, 3)
	for i, s := range states {
		out[0].Floats[i], out[1].Floats[i], out[2].Floats[i] = s.n, s.sum, s.squares
	}
	return out
}

func (variance) load(states []moments, in []*batch.Vector) {
	for i := range states {
		states[i] = moments{in[0].Floats[i], in[1].Floats[i], in[2].Floats[i]}
	}
}

func (r variance) result(out *batch.Vector, s *moments) error {
	n := s.n
	if r.sample {
		n--
	}
	switch {
	case n <= 0:
		out.AddNull()
	case r.root:
		out.AddFloat(math.Sqrt(s.squares / n))
	default:
		out.AddFloat(s.squares / n)
	}
	return nil
}

func (variance) resultType() rel.Type { return rel.Float64.Type() }
