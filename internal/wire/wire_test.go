package wire_test

import (
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// filled returns a T with a different value in every field, so that a field
// added to package lineage and not to the wire fails these tests.
func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem(), new(int))
	return value
}

func fill(v reflect.Value, count *int) {
	*count++
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, count)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), count)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), count)
		fill(v.Index(1), count)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, count)
		fill(value, count)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		letter := "\xff"
		if v.Type() == reflect.TypeFor[lineage.WorkerID]() {
			letter = "w"
		}
		v.SetString(strings.Repeat(letter, *count))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Interface: // A failure's cause does not travel.
	default:
		v.Set(reflect.ValueOf(*count).Convert(v.Type()))
	}
}

func travel[M proto.Message](t *testing.T, sent M) M {
	t.Helper()
	received := sent.ProtoReflect().New().Interface().(M)
	encoded, err := proto.Marshal(sent)
	if err == nil {
		err = proto.Unmarshal(encoded, received)
	}
	if err != nil {
		t.Fatal(err)
	}
	return received
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestEveryFieldTravels(t *testing.T) {
	same(t, travel(t, wire.NewEntries(filled[[]lineage.Entry]())).Lineage(), filled[[]lineage.Entry]())
	same(t, travel(t, wire.NewStep(filled[lineage.Step]())).Lineage(), filled[lineage.Step]())
	same(t, travel(t, wire.NewStepResult(filled[lineage.StepResult]())).Lineage(), filled[lineage.StepResult]())
	same(t, travel(t, wire.NewOutcome(filled[lineage.Outcome]())).Lineage(), filled[lineage.Outcome]())
	same(t, travel(t, wire.NewOutcome(lineage.Outcome{})).Lineage(), lineage.Outcome{})
	same(t, travel(t, wire.NewSpans(filled[[]lineage.Span]())[0]).Lineage(), filled[[]lineage.Span]()[0])
}

func TestStagesAndListsAreSentOnce(t *testing.T) {
	var encoder wire.TaskEncoder
	var decoder wire.TaskDecoder
	send := func(task lineage.Task) *wire.Task {
		t.Helper()
		sent := travel(t, encoder.Encode(task))
		got, err := decoder.Decode(task.Job, sent)
		if err != nil {
			t.Fatal(err)
		}
		same(t, got, task)
		return sent
	}
	// There are more stages than either end remembers.
	for id := range lineage.StageID(600) {
		task := filled[lineage.Task]()
		task.ID.Stage, task.Stage.ID = id, id
		task.Inputs[1].Version = 0
		send(task)
		again := send(task)
		if again.Stage != nil || len(again.Inputs[0].Blocks) != 0 || len(again.Inputs[1].Blocks) != 2 {
			t.Fatalf("the second task of stage %d was sent as %v", id, again)
		}
		if _, err := new(wire.TaskDecoder).Decode(task.Job, again); err == nil {
			t.Fatal("a task was decoded without its stage")
		}
		task.Inputs[0].Version++
		task.Inputs[0].Blocks = task.Inputs[0].Blocks[:1]
		send(task)
	}
}

func TestNamesCannotLeaveAFolder(t *testing.T) {
	for name, valid := range map[string]bool{
		"job-1.a_B": true, "": false, ".": false, "..": false, "a/b": false, "a\n": false, "-a": false, strings.Repeat("a", 129): false,
	} {
		if err := wire.CheckName("name", name); (err == nil) != valid {
			t.Errorf("%q gave %v", name, err)
		}
	}
}
