package history

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// unanswered stands for the answer to a call that had none.
const unanswered State = ""

// jobModel is one job as a register. An open job may end by itself at any time.
var jobModel = porcupine.Model{
	Init: func() any { return Absent },
	Step: func(state, input, output any) (bool, any) {
		return step(state.(State), input.(Operation), output.(State))
	},
}

func step(state State, op Operation, answer State) (legal bool, next State) {
	switch {
	case op == Submit && state == Absent:
		return true, Open
	case op == Submit:
		return true, state
	case state == Open && (answer == Succeeded || answer == Failed):
		return true, answer
	case op == Cancel && state == Open:
		return answer == Cancelled || answer == unanswered, Cancelled
	}
	return answer == state || answer == unanswered, state
}

// checkCalls asks whether the calls about a job could have happened one at a time, each within its span. Jobs are
// independent, so that makes the whole history linearizable.
func (h *History) checkCalls(job string) error {
	var operations []porcupine.Operation
	var story []string
	var last State
	for _, c := range h.Calls {
		if c.Void || c.Operation != Status && c.Job != job {
			continue
		}
		op := porcupine.Operation{Input: c.Operation, Call: int64(c.From), Output: unanswered, Return: int64(c.To)}
		told := "acknowledged"
		if c.Error != "" {
			op.Return, told = math.MaxInt64, "unanswered"
		} else if c.Operation != Submit {
			op.Output = cmp.Or(c.States[job], Absent)
			told = string(op.Output.(State))
		}
		operations = append(operations, op)
		if c.Operation != Status || op.Output != last {
			last = op.Output.(State)
			story = append(story, fmt.Sprintf("%s %s at %v", c.Operation, told, c.To.Round(time.Millisecond)))
		}
	}
	if !porcupine.CheckOperations(jobModel, operations) {
		return fmt.Errorf("no order of its calls explains their answers: %s", strings.Join(story, ", "))
	}
	return nil
}
