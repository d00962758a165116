package wire

import (
	"strconv"

	"github.com/gamelan-dataflow/gamelan/lineage"
)

// An executor's tasks share its standard output and error with each other and
// with the replay. It says who is printing by marks in that same stream, so that
// they stay in order with the text. A mark is MarkStart, a word and a newline.
// The word is a phase, a [TaskLabel] for the text up to the next mark, or empty.
const (
	MarkStart  = "\x00\x1e"
	MarkTasks  = "+" // only tasks run from here on
	MarkReplay = "-" // only the job function does
)

// TaskLabel names a task for people: its stage and partition.
func TaskLabel(id lineage.BlockID) string {
	return strconv.Itoa(int(id.Stage)) + "." + strconv.Itoa(id.Partition)
}
