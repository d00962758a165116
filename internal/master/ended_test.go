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
