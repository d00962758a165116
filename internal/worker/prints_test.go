package worker

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

func TestPrintsAreTakenApartWhereverReadsCutThem(t *testing.T) {
	long := strings.Repeat("x", 5000)
	output := strings.ReplaceAll("replayed\n@+\nplain\n\n@3.1\nlogged\ntwice\n@\n\x00binary\xff\n"+long+"\nunended@-\nreplayed again\n", "@", wire.MarkStart)
	want := []string{":plain", ":", "3.1:logged", "3.1:twice", ":\x00binary\xff", ":" + long[:4096] + "…", ":unended"}
	for _, size := range []int{1, 2, 7, 4096, len(output)} {
		var file bytes.Buffer
		var got []string
		p := &prints{file: &file, tell: func(lines []*wire.PrintedLine) {
			for _, line := range lines {
				got = append(got, line.Task+":"+string(line.Text))
			}
		}}
		for piece := range slices.Chunk([]byte(output), size) {
			_, _ = p.Write(piece)
		}
		if !slices.Equal(got, want) {
			t.Errorf("reads of %d bytes give %q", size, got)
		}
		if want := "replayed\nplain\n\nlogged\ntwice\n\x00binary\xff\n" + long + "\nunendedreplayed again\n"; file.String() != want {
			t.Errorf("reads of %d bytes log %q", size, &file)
		}
	}
}

func TestATraceIsPassedOnOnlyIfTheExecutorLives(t *testing.T) {
	for _, lives := range []bool{false, true} {
		told := 0
		p := &prints{file: new(bytes.Buffer), inTasks: true, tell: func(lines []*wire.PrintedLine) { told += len(lines) }}
		_, _ = p.Write([]byte("before\npanic: no\n\ngoroutine 1\n"))
		want := 1
		if lives {
			p.taskEnded()
			want = 4
		}
		if p.flush(); told != want {
			t.Errorf("%d lines were told, want %d", told, want)
		}
	}
}

func TestTheAllowanceRefills(t *testing.T) {
	var a allowance
	kibibytes := func(at time.Time) (n int) {
		for a.spend(at, 1024) {
			n++
		}
		return n
	}
	now := time.Now()
	if got := []int{kibibytes(now), kibibytes(now.Add(time.Second)), kibibytes(now.Add(time.Hour))}; !slices.Equal(got, []int{256, 32, 256}) {
		t.Errorf("at once, after a second and after an hour it allows %v KiB", got)
	}
}

func TestEitherOf(t *testing.T) {
	tasks := []lineage.BlockID{{Stage: 2, Partition: 10}, {Stage: 2, Partition: 9}, {Stage: 1, Partition: 30}, {Stage: 3}, {Stage: 4}}
	for n, want := range map[int]string{0: "", 1: "2.10", 4: "1.30 or 2.9 or 2.10 or 3.0", 5: "1.30 or 2.9 or 2.10 or 2 others"} {
		if got := eitherOf(slices.Clone(tasks[:n])); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAFullLogKeepsItsEnd(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	log := &boundedFile{File: file, size: maxOutput}
	for _, text := range []string{"\npanic: at the limit\n", "goroutine 1\n"} {
		_, _ = log.Write([]byte(text))
	}
	if info, _ := file.Stat(); info.Size() > 5<<20 || lastWords(file) != "panic: at the limit\ngoroutine 1" {
		t.Errorf("a log of %d bytes ends with %q", info.Size(), lastWords(file))
	}
}
