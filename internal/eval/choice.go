package eval

import (
	"slices"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// pool gathers the values that several arms give, and which each row takes.
type pool struct {
	values *batch.Vector
	picks  []int32 // by row
	text   int     // bytes in the result
}

func (p *pool) reset(t rel.Type, rows int) {
	p.values, p.picks, p.text = batch.NewVector(t, 0), sized(p.picks, rows), 0
}

// add gives the rows one value each, in place of any that they had.
func (p *pool) add(values operand, rows []int32) error {
	if values.Storage() == batch.InData {
		size := int(values.Offsets[values.Len] - values.Offsets[0])
		if values.single() {
			size *= len(rows)
		}
		if p.text += size; p.text > maxText {
			return errTooLong
		}
	}
	first := p.values.Len
	if t := p.values.Type; t.Kind == rel.Decimal && values.Type.Scale != t.Scale {
		fitted := &batch.Vector{Type: t, Len: values.Len, Valid: values.Valid}
		if err := castToDecimal(fitted, []operand{many(values.Vector)}); err != nil {
			return err
		}
		values.Vector = fitted
	}
	p.values.AddAll(values.Vector)
	for i, row := range rows {
		p.picks[row] = int32(first + i&values.mask)
	}
	return nil
}

func (p *pool) result(rows []int32) operand {
	for i, row := range rows {
		p.picks[i] = p.picks[row]
	}
	out := p.values.Take(p.picks[:len(rows)])
	p.values = nil
	return many(out)
}

// choice is a CASE.
type choice struct {
	typ  rel.Type
	args []node

	pool
	open, taken []int32
}

func (c *choice) eval(b batch.Batch, rows []int32) (_ operand, err error) {
	c.reset(c.typ, b.Len)
	c.open = append(c.open[:0], rows...)
	for args := c.args; len(c.open) > 0; args = args[1:] {
		c.taken = append(c.taken[:0], c.open...)
		if len(args) > 1 {
			if c.taken, err = keep(args[0], b, c.taken, true); err != nil {
				return operand{}, err
			}
			if args = args[1:]; len(c.taken) == 0 {
				continue
			}
		}
		values, err := args[0].eval(b, c.taken)
		if err != nil || len(c.taken) == len(rows) && values.Type == c.typ {
			return values, err
		}
		if err := c.add(values, c.taken); err != nil {
			return operand{}, err
		}
		c.open = without(c.open, c.taken)
	}
	return c.result(rows), nil
}

// coalesce is a COALESCE.
type coalesce struct {
	typ  rel.Type
	args []node

	pool
	open []int32
}

func (c *coalesce) eval(b batch.Batch, rows []int32) (operand, error) {
	c.reset(c.typ, b.Len)
	c.open = append(c.open[:0], rows...)
	for _, arg := range c.args {
		values, err := arg.eval(b, c.open)
		if err != nil || values.Valid == nil && len(c.open) == len(rows) && values.Type == c.typ {
			return values, err
		}
		if err := c.add(values, c.open); err != nil {
			return operand{}, err
		}
		kept := 0
		for i, row := range c.open {
			c.open[kept] = row
			kept += one(values.null(i))
		}
		if c.open = c.open[:kept]; kept == 0 {
			break
		}
	}
	return c.result(rows), nil
}

func nullIf(out *batch.Vector, args []operand) error {
	a, b, rows := args[0], args[1], firstRows(out.Len)
	var p pool
	p.reset(out.Type, out.Len)
	if err := p.add(a, rows); err != nil {
		return err
	}
	same := keepNull(b, keepNull(a, slices.Clone(rows), false), false)
	if len(same) > 0 {
		for _, row := range keepCompared(a, b, same, equal) {
			p.picks[row] = -1
		}
	}
	*out = *p.result(rows).Vector
	return nil
}

// extreme returns the kernel of GREATEST or LEAST. The first of equals wins.
func extreme(f rel.Func) kernel {
	better := 1
	if f == rel.Least {
		better = -1
	}
	return func(out *batch.Vector, args []operand) error {
		rows, best := firstRows(out.Len), slices.Repeat([]int32{-1}, out.Len)
		var p pool
		p.reset(out.Type, out.Len)
		for _, arg := range args {
			if err := p.add(arg, rows); err != nil {
				return err
			}
			order := comparer(many(p.values), many(p.values))
			for i, pick := range p.picks {
				if !arg.null(i) && (best[i] < 0 || order(int(pick), int(best[i])) == better) {
					best[i] = pick
				}
			}
		}
		*out = *p.values.Take(best)
		return nil
	}
}
