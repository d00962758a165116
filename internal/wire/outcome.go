package wire

import (
	"time"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

func newBlock(b lineage.Block) *Block {
	return &Block{
		Id: NewBlockID(b.ID), Worker: string(b.Worker), Inline: b.Inline, Bytes: b.Bytes, RawBytes: b.RawBytes,
		Rows: b.Digest.Rows, Set: b.Digest.Set, Order: b.Digest.Order,
		Fullest: each(b.Fullest, func(s lineage.Segment) *Segment { return &Segment{Number: int64(s.Number), Rows: s.Rows} }),
	}
}

func (x *Block) lineage() lineage.Block {
	return lineage.Block{
		ID: x.GetId().Lineage(), Worker: lineage.WorkerID(x.GetWorker()), Inline: x.GetInline(),
		Bytes: x.GetBytes(), RawBytes: x.GetRawBytes(),
		Digest:  lineage.Digest{Rows: x.GetRows(), Set: x.GetSet(), Order: x.GetOrder()},
		Fullest: each(x.GetFullest(), func(s *Segment) lineage.Segment { return lineage.Segment{Number: int(s.Number), Rows: s.Rows} }),
	}
}

// NewOutcome converts an outcome.
func NewOutcome(o lineage.Outcome) *Outcome {
	return &Outcome{Block: newBlock(o.Block), Usage: newUsage(o.Usage), Failure: NewFailure(o.Failure)}
}

// Lineage is the inverse of [NewOutcome].
func (x *Outcome) Lineage() lineage.Outcome {
	return lineage.Outcome{Block: x.GetBlock().lineage(), Usage: x.GetUsage().lineage(), Failure: x.GetFailure().Lineage()}
}

// NewFailure converts a failure, which may be nil. Its cause stays behind.
func NewFailure(f *lineage.Failure) *Failure {
	if f == nil {
		return nil
	}
	return &Failure{Kind: uint32(f.Kind), Message: []byte(f.Message), Site: []byte(f.Site), Stack: []byte(f.Stack), Block: NewBlockID(f.Block)}
}

// Lineage is the inverse of [NewFailure].
func (x *Failure) Lineage() *lineage.Failure {
	if x == nil {
		return nil
	}
	return &lineage.Failure{
		Kind: lineage.FailureKind(x.Kind), Message: string(x.Message), Site: string(x.Site), Stack: string(x.Stack), Block: x.Block.Lineage(),
	}
}

func newUsage(u lineage.Usage) *Usage {
	x := &Usage{Nanoseconds: int64(u.Time), CpuNanoseconds: int64(u.CPU), SpillBytes: u.SpillBytes}
	for operator, n := range u.Rows {
		x.Rows = append(x.Rows, &Count{Operator: int32(operator), Value: n})
	}
	for operator, n := range u.Spent {
		x.Spent = append(x.Spent, &Count{Operator: int32(operator), Value: n})
	}
	for name, n := range u.Counters {
		x.Counters = append(x.Counters, &Count{Name: []byte(name), Value: n})
	}
	return x
}

func (x *Usage) lineage() lineage.Usage {
	return lineage.Usage{
		Time: time.Duration(x.GetNanoseconds()), CPU: time.Duration(x.GetCpuNanoseconds()), SpillBytes: x.GetSpillBytes(),
		Rows:     tally(x.GetRows(), func(c *Count) lineage.OperatorID { return lineage.OperatorID(c.Operator) }),
		Spent:    tally(x.GetSpent(), func(c *Count) lineage.OperatorID { return lineage.OperatorID(c.Operator) }),
		Counters: tally(x.GetCounters(), func(c *Count) string { return string(c.Name) }),
	}
}

func tally[K comparable](counts []*Count, key func(*Count) K) map[K]int64 {
	if len(counts) == 0 {
		return nil
	}
	values := make(map[K]int64, len(counts))
	for _, c := range counts {
		values[key(c)] = c.Value
	}
	return values
}

// NewStepResult converts a step's result.
func NewStepResult(r lineage.StepResult) *StepResult {
	return &StepResult{
		Seq:    int64(r.Seq),
		Blocks: each(r.Blocks, func(blocks []lineage.Block) *Blocks { return &Blocks{Blocks: each(blocks, newBlock)} }),
		Stages: each(r.Stages, func(s lineage.StageUsage) *StageUsage {
			return &StageUsage{
				Stage: int32(s.Stage), Tasks: int64(s.Tasks), Reruns: int64(s.Reruns),
				Rows: s.Rows, Bytes: s.Bytes, RawBytes: s.RawBytes, Usage: newUsage(s.Usage), LongestNanoseconds: int64(s.Longest),
			}
		}),
		Failure: NewFailure(r.Failure),
	}
}

// Lineage is the inverse of [NewStepResult].
func (x *StepResult) Lineage() lineage.StepResult {
	return lineage.StepResult{
		Seq:    int(x.Seq),
		Blocks: each(x.Blocks, func(list *Blocks) []lineage.Block { return each(list.Blocks, (*Block).lineage) }),
		Stages: each(x.Stages, func(s *StageUsage) lineage.StageUsage {
			return lineage.StageUsage{
				Stage: lineage.StageID(s.Stage), Tasks: int(s.Tasks), Reruns: int(s.Reruns),
				Rows: s.Rows, Bytes: s.Bytes, RawBytes: s.RawBytes, Usage: s.Usage.lineage(), Longest: time.Duration(s.LongestNanoseconds),
			}
		}),
		Failure: x.Failure.Lineage(),
	}
}
