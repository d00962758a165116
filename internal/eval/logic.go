package eval

import (
	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

func booleans(n int) *batch.Vector {
	return &batch.Vector{Type: rel.Bool.Type(), Len: n, Ints: make([]int64, n)}
}

// junction is an AND or an OR.
type junction struct {
	terms    []node
	decisive bool // the value of a term that settles the whole: true for OR

	open, other []int32
}

func (j *junction) eval(b batch.Batch, rows []int32) (operand, error) {
	out, decisive := booleans(len(rows)), int64(one(j.decisive))
	j.open, j.other = append(j.open[:0], rows...), append(j.other[:0], firstRows(len(rows))...)
	open, places := j.open, j.other
	var unknown []bool
	for _, term := range j.terms {
		if len(open) == 0 {
			break
		}
		values, err := term.eval(b, open)
		if err != nil {
			return operand{}, err
		}
		if values.Valid != nil && unknown == nil {
			unknown = make([]bool, len(rows))
		}
		kept := 0
		for i, place := range places {
			open[kept], places[kept] = open[i], place
			out.Ints[place] = values.int(i) & 1
			if values.null(i) {
				unknown[place] = true
				kept++
			} else {
				kept += one(out.Ints[place] != decisive)
			}
		}
		open, places = open[:kept], places[:kept]
	}
	for _, place := range places {
		if unknown != nil && unknown[place] {
			out.SetNull(int(place))
		}
	}
	return many(out), nil
}

func (j *junction) keep(b batch.Batch, rows []int32, want bool) (_ []int32, err error) {
	if want != j.decisive { // every term must agree
		for i := 0; i < len(j.terms) && err == nil; i++ {
			rows, err = keep(j.terms[i], b, rows, want)
		}
		return rows, err
	}
	j.open = append(j.open[:0], rows...)
	for _, term := range j.terms {
		if j.other, err = keep(term, b, append(j.other[:0], j.open...), want); err != nil {
			return nil, err
		}
		j.open = without(j.open, j.other)
	}
	return without(rows, j.open), nil
}

// negation is a NOT.
type negation struct{ arg node }

func (n negation) eval(b batch.Batch, rows []int32) (operand, error) {
	values, err := n.arg.eval(b, rows)
	if err != nil {
		return operand{}, err
	}
	out := booleans(values.Len)
	out.Valid = values.Valid
	for i, value := range values.Ints {
		out.Ints[i] = value&1 ^ 1
	}
	return operand{out, values.mask}, nil
}

func (n negation) keep(b batch.Batch, rows []int32, want bool) ([]int32, error) {
	return keep(n.arg, b, rows, !want)
}

// narrower keeps, in place, the rows of its arguments for which a test gives want.
type narrower func(args []operand, rows []int32, want bool) ([]int32, error)

// test is a condition on one or two values.
type test struct {
	args      []node
	narrow    narrower
	seesNulls bool // otherwise a NULL makes the result NULL, and narrow is not given its row

	operands [2]operand
	places   []int32
}

func (t *test) eval(b batch.Batch, rows []int32) (operand, error) {
	args := t.operands[:len(t.args)]
	defer clear(args)
	places, err := t.compute(args, b, rows, true)
	if err != nil {
		return operand{}, err
	}
	out := booleans(len(rows))
	if !t.seesNulls {
		out.Valid = allValid(args, len(rows))
	}
	for _, place := range places {
		out.Ints[place] = 1
	}
	return many(out), nil
}

func (t *test) keep(b batch.Batch, rows []int32, want bool) ([]int32, error) {
	args := t.operands[:len(t.args)]
	defer clear(args)
	if t.inPlace(args, b) {
		return t.run(args, rows, want)
	}
	places, err := t.compute(args, b, rows, want)
	for i, place := range places {
		rows[i] = rows[place]
	}
	return rows[:len(places)], err
}

// inPlace sets args to whole columns and constants, if they are nothing else,
// which saves copying the selected values.
func (t *test) inPlace(args []operand, b batch.Batch) bool {
	for i, arg := range t.args {
		switch arg := arg.(type) {
		case constant:
			args[i] = arg.operand
		case column:
			args[i] = many(retyped(b.Columns[arg.at], arg.typ))
		default:
			return false
		}
	}
	return true
}

// compute evaluates args, and returns the places in rows that give want.
func (t *test) compute(args []operand, b batch.Batch, rows []int32, want bool) ([]int32, error) {
	if err := evalAll(args, t.args, b, rows); err != nil {
		return nil, err
	}
	t.places = append(t.places[:0], firstRows(len(rows))...)
	return t.run(args, t.places, want)
}

func (t *test) run(args []operand, rows []int32, want bool) ([]int32, error) {
	for _, arg := range args {
		if !t.seesNulls {
			rows = keepNull(arg, rows, false)
		}
	}
	if len(rows) == 0 {
		return rows, nil
	}
	return t.narrow(args, rows, want)
}

func keepNulls(args []operand, rows []int32, want bool) ([]int32, error) {
	return keepNull(args[0], rows, want), nil
}

func keepNull(arg operand, rows []int32, want bool) []int32 {
	if arg.Valid == nil || arg.single() {
		return rows[:len(rows)*one(arg.Null(0) == want)]
	}
	valid, flip, kept := arg.Valid, one(want), 0
	for _, row := range rows {
		rows[kept] = row
		kept += int(valid[row>>3]>>(row&7))&1 ^ flip
	}
	return rows[:kept]
}

// keepIf keeps the rows for which f gives want.
func keepIf(rows []int32, want bool, f func(row int) bool) []int32 {
	kept := 0
	for _, row := range rows {
		rows[kept] = row
		kept += one(f(int(row)) == want)
	}
	return rows[:kept]
}
