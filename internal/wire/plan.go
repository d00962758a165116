package wire

import "github.com/gamelan-dataflow/gamelan/lineage"

// each converts a slice. An empty one becomes nil.
func each[A, B any](from []A, convert func(A) B) []B {
	if len(from) == 0 {
		return nil
	}
	to := make([]B, len(from))
	for i, a := range from {
		to[i] = convert(a)
	}
	return to
}

type integer interface{ ~int | ~int32 | ~int64 }

func integers[B, A integer](from []A) []B {
	return each(from, func(a A) B { return B(a) })
}

// NewEntries converts journal entries. It shares their values.
func NewEntries(entries []lineage.Entry) *Entries {
	return &Entries{Entries: each(entries, func(e lineage.Entry) *Entry {
		return &Entry{Call: []byte(e.Call), Operators: each(e.Operators, newOperator), Value: e.Value}
	})}
}

// Lineage is the inverse of [NewEntries].
func (x *Entries) Lineage() []lineage.Entry {
	return each(x.GetEntries(), func(e *Entry) lineage.Entry {
		return lineage.Entry{Call: string(e.Call), Operators: each(e.Operators, (*Operator).lineage), Value: e.Value}
	})
}

func newOperator(o lineage.Operator) *Operator {
	return &Operator{
		Id: int32(o.ID), Kind: []byte(o.Kind), Name: []byte(o.Name), Site: []byte(o.Site), Type: []byte(o.Type),
		Params: []byte(o.Params), Partitions: int64(o.Partitions), Parents: integers[int32](o.Parents),
	}
}

func (x *Operator) lineage() lineage.Operator {
	return lineage.Operator{
		ID: lineage.OperatorID(x.Id), Kind: string(x.Kind), Name: string(x.Name), Site: string(x.Site), Type: string(x.Type),
		Params: string(x.Params), Partitions: int(x.Partitions), Parents: integers[lineage.OperatorID](x.Parents),
	}
}

func newStage(s lineage.Stage) *Stage {
	return &Stage{
		Id: int32(s.ID), Operator: int32(s.Operator), Name: []byte(s.Name), Action: int64(s.Action),
		Partitions: int64(s.Partitions), Inputs: each(s.Inputs, newInput), Result: s.Result, Memory: s.Memory,
		Work: each(s.Work, newWork), Foreign: s.Foreign,
	}
}

func (x *Stage) lineage() lineage.Stage {
	return lineage.Stage{
		ID: lineage.StageID(x.Id), Operator: lineage.OperatorID(x.Operator), Name: string(x.Name), Action: int(x.Action),
		Partitions: int(x.Partitions), Inputs: each(x.Inputs, (*Input).lineage), Result: x.Result, Memory: x.Memory,
		Work: each(x.Work, (*Work).lineage), Foreign: x.Foreign,
	}
}

func newWork(w lineage.Work) *Work {
	return &Work{From: int64(w.From), To: int64(w.To), First: int64(w.First), End: int64(w.End)}
}

func (x *Work) lineage() lineage.Work {
	return lineage.Work{From: int(x.From), To: int(x.To), First: int(x.First), End: int(x.End)}
}

func newInput(in lineage.Input) *Input {
	return &Input{
		Stage: int32(in.Stage), Operator: int32(in.Operator), Reach: uint32(in.Reach),
		Partitions: each(in.Partitions, func(list []int) *Partitions { return &Partitions{Partitions: integers[int64](list)} }),
		Positional: in.Positional, Broadcast: in.Broadcast, Indexed: in.Indexed, Divided: in.Divided, Work: each(in.Work, newWork),
	}
}

func (x *Input) lineage() lineage.Input {
	return lineage.Input{
		Stage: lineage.StageID(x.Stage), Operator: lineage.OperatorID(x.Operator), Reach: lineage.Reach(x.Reach),
		Partitions: each(x.Partitions, func(list *Partitions) []int { return integers[int](list.Partitions) }),
		Positional: x.Positional, Broadcast: x.Broadcast, Indexed: x.Indexed, Divided: x.Divided, Work: each(x.Work, (*Work).lineage),
	}
}

// NewStep converts a step.
func NewStep(s lineage.Step) *Step {
	return &Step{
		Seq: int64(s.Seq), Action: int64(s.Action), Release: integers[int32](s.Release),
		Stages: each(s.Stages, newStage), Adopted: each(s.Adopted, newBlock), Lost: each(s.Lost, NewBlockID),
		Want: each(s.Want, func(w lineage.Want) *Want {
			return &Want{Stage: int32(w.Stage), Partitions: integers[int64](w.Partitions)}
		}),
	}
}

// Lineage is the inverse of [NewStep].
func (x *Step) Lineage() lineage.Step {
	return lineage.Step{
		Seq: int(x.Seq), Action: int(x.Action), Release: integers[lineage.StageID](x.Release),
		Stages: each(x.Stages, (*Stage).lineage), Adopted: each(x.Adopted, (*Block).lineage), Lost: each(x.Lost, (*BlockID).Lineage),
		Want: each(x.Want, func(w *Want) lineage.Want {
			return lineage.Want{Stage: lineage.StageID(w.Stage), Partitions: integers[int](w.Partitions)}
		}),
	}
}

// NewBlockID converts a block's id.
func NewBlockID(id lineage.BlockID) *BlockID {
	return &BlockID{Stage: int32(id.Stage), Partition: int64(id.Partition), Attempt: uint64(id.Attempt)}
}

// Lineage is the inverse of [NewBlockID].
func (x *BlockID) Lineage() lineage.BlockID {
	return lineage.BlockID{Stage: lineage.StageID(x.GetStage()), Partition: int(x.GetPartition()), Attempt: lineage.Attempt(x.GetAttempt())}
}

// NewSpans converts spans.
func NewSpans(spans []lineage.Span) []*Span {
	return each(spans, func(s lineage.Span) *Span {
		return &Span{Block: NewBlockID(s.Block), From: int64(s.From), To: int64(s.To)}
	})
}

// Lineage converts a span back.
func (x *Span) Lineage() lineage.Span {
	return lineage.Span{Block: x.Block.Lineage(), From: int(x.From), To: int(x.To)}
}
