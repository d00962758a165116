package master

import (
	"fmt"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/wire"
)

func TestRecordsOfEndedJobsAreBounded(t *testing.T) {
	var ended []*wire.EndedJob
	add := func(id string, at time.Duration, driver *wire.DriverState) {
		ended = withEnd(ended, &wire.EndedJob{Info: &wire.JobInfo{Id: id, Driver: driver, Ending: &wire.Ending{Time: int64(at)}}})
	}
	add("detached", 0, &wire.DriverState{})
	for i := range 1500 {
		add(fmt.Sprint(i), 24*time.Hour, nil)
	}
	if len(ended) != 1001 || ended[0].Info.Id != "detached" || ended[1].Info.Id != "500" {
		t.Errorf("after a flood of attached jobs, %d records start with %v", len(ended), ended[:2])
	}
	add("a week later", 7*24*time.Hour+time.Second, &wire.DriverState{})
	if len(ended) != 1001 || findEnd(ended, "detached") != nil {
		t.Errorf("a week later, %d records start with %v", len(ended), ended[0])
	}
}

func TestAStreamsBatchesPushOutOnlyTheirOwn(t *testing.T) {
	var ended []*wire.EndedJob
	for i := range 1500 {
		name := "follower"
		if i < 300 {
			name = fmt.Sprint("report", i%20)
		}
		ended = withEnd(ended, &wire.EndedJob{Info: &wire.JobInfo{Id: fmt.Sprint(i), Name: []byte(name)}})
	}
	if len(ended) != 1000 || ended[299].Info.Id != "299" || ended[300].Info.Id != "800" {
		t.Errorf("of %d records, %v lie round the 300th; want all the reports and the last 700 batches", len(ended), ended[299:301])
	}
}
