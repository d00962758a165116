package main

import (
	"context"
	"strconv"
	"time"

	"github.com/gamelan-dataflow/gamelan/bench/launch"
)

// These jobs each start a cluster for every run.
const (
	firstResultJob = "first-result"
	tasksJob       = "tasks"

	emptyTasks    = 2000
	minEmptyTasks = 20
)

func (s *suite) lacksFresh(job string, e engine) bool {
	return s.wants(entry{job, clustered, e}, s.Runs)
}

// timeFreshClusters gives Spark one cluster for both jobs. Gamelan's empty tasks have three masters to pass.
func (s *suite) timeFreshClusters(ctx context.Context) error {
	for range s.Runs {
		for _, c := range []struct {
			engine             engine
			venue              func() (venue, error)
			firstResult, tasks bool
		}{
			{gamelan, func() (venue, error) { return s.gamelanCluster("1") }, true, false},
			{gamelan, func() (venue, error) { return s.gamelanCluster("3") }, false, true},
			{sparkRDD, s.sparkCluster, true, true},
		} {
			firstResult, tasks := c.firstResult && s.lacksFresh(firstResultJob, c.engine), c.tasks && s.lacksFresh(tasksJob, c.engine)
			if !firstResult && !tasks {
				continue
			}
			v, err := c.venue()
			if err != nil {
				return err
			}
			if err := s.timeFresh(ctx, v, c.engine, firstResult, tasks); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *suite) timeFresh(ctx context.Context, v venue, e engine, firstResult, tasks bool) error {
	began := time.Now()
	cluster, err := s.Serve(ctx, v.cluster...)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if starting := time.Since(began).Seconds(); firstResult {
		m, _, err := s.timeOnce(ctx, v, smallWorkload, e)
		s.record(ctx, entry{firstResultJob, clustered, e}, launch.Measurement{Seconds: starting + m.Seconds}, err)
	}
	if tasks {
		seconds, err := s.timeTasks(ctx, v, e)
		s.record(ctx, entry{tasksJob, clustered, e}, launch.Measurement{Seconds: seconds}, err)
	}
	return context.Cause(ctx)
}

// timeTasks returns the seconds that a thousand empty tasks take, once the executors are up and warm.
func (s *suite) timeTasks(ctx context.Context, v venue, e engine) (float64, error) {
	n := max(int(emptyTasks*s.Scale), minEmptyTasks)
	args := append([]string{s.Temp("tasks"), "--tasks", strconv.Itoa(n)}, v.flags...)
	if e == sparkRDD {
		args = twice([]string{s.script("spark.sh"), tasksJob, v.master, strconv.Itoa(n), s.Temp("out")})
	}
	printed, err := s.Output(ctx, args...)
	if err != nil {
		return 0, err
	}
	seconds, _, err := secondPass(printed)
	return seconds * 1000 / float64(n), err
}
