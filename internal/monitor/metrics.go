package monitor

import (
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gamelan-dataflow/gamelan/internal/master"
	"github.com/gamelan-dataflow/gamelan/internal/release"
	"github.com/gamelan-dataflow/gamelan/internal/worker"
)

// collector reads a node's figures at each scrape. It describes nothing
// beforehand, since a master has some metrics only while it leads.
type collector func(sink)

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }

// sink takes samples. Labels come as a name, its value, the next name and so on.
type sink chan<- prometheus.Metric

func (s sink) gauge(name, help string, value float64, labels ...string) {
	s.sample(prometheus.GaugeValue, name, help, value, labels)
}

func (s sink) counter(name, help string, value float64, labels ...string) {
	s.sample(prometheus.CounterValue, name, help, value, labels)
}

func (s sink) sample(kind prometheus.ValueType, name, help string, value float64, labels []string) {
	fixed := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		fixed[labels[i]] = labels[i+1]
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("gamelan_"+name, help, nil, fixed), kind, value)
}

// moment leaves out a time that is zero.
func (s sink) moment(name, help string, t time.Time, labels ...string) {
	if !t.IsZero() {
		s.gauge(name, help, float64(t.UnixMilli())/1000, labels...)
	}
}

func (s sink) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}

func (s sink) expiry(t time.Time) {
	s.moment("certificate_expiry_timestamp_seconds", "When this node's certificate expires.", t)
}

func nodeMetrics(out sink, dir string, ready bool) {
	out.gauge("build_info", "This node's release.", 1, "version", release.Version(), "protocol", strconv.Itoa(release.Protocol))
	out.flag("ready", "Whether /readyz succeeds.", ready)
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) == nil {
		out.gauge("disk_free_bytes", "Room left on the disk of this node's folder.", float64(disk.Bavail)*float64(disk.Bsize))
		out.gauge("disk_size_bytes", "The size of that disk.", float64(disk.Blocks)*float64(disk.Bsize))
	}
}

func masterMetrics(out sink, f master.Figures) {
	out.expiry(f.Expires)
	out.flag("master_leader", "Whether this master leads.", f.Cluster != nil)
	out.flag("master_has_leader", "Whether this master knows of a leader.", f.KnowsLeader)
	out.counter("master_elections_won_total", "Times that this master has begun to lead.", float64(f.Reigns))
	out.gauge("master_applied_index", "The last entry of the log that this master has applied.", float64(f.AppliedIndex))
	out.gauge("master_missing_blobs", "Blobs that this master has yet to copy from the others.", float64(f.MissingBlobs))

	for state, n := range map[string]int64{"succeeded": f.Jobs.Succeeded, "failed": f.Jobs.Failed, "cancelled": f.Jobs.Cancelled} {
		out.counter("jobs_ended_total", "Jobs that have ended.", float64(n), "state", state)
	}
	a := f.Attempts
	for state, n := range map[string]int64{"succeeded": a.Succeeded, "failed": a.Failed, "cancelled": a.Cancelled, "lost": a.Lost} {
		out.counter("attempts_ended_total", "Attempts at tasks that have ended.", float64(n), "state", state)
	}
	out.counter("task_seconds_total", "The time of the attempts that succeeded.", f.TaskTime.Seconds())
	out.counter("block_bytes_total", "What those wrote, as stored: shuffles, caches and results.", float64(f.BlockBytes))
	out.counter("spill_bytes_total", "What those spilled to disk.", float64(f.SpillBytes))
	out.counter("workers_lost_total", "Workers that died, froze, were cut off or were stopped.", float64(f.WorkersLost))
	if f.Cluster != nil {
		clusterMetrics(out, f.Cluster)
	}
}

func clusterMetrics(out sink, f *master.ClusterFigures) {
	w := f.Workers
	for state, n := range map[string]int{"alive": w.Alive, "draining": w.Draining, "resting": w.Resting, "dead": w.Dead} {
		out.gauge("workers", "Workers, as gamelan status lists them.", float64(n), "state", state)
	}
	for state, n := range map[string]int{"running": f.Jobs.Running, "queued": f.Jobs.Queued} {
		out.gauge("jobs", "Open jobs.", float64(n), "state", state)
	}
	for state, n := range map[string]int{"running": f.RunningTasks, "waiting": f.WaitingTasks} {
		out.gauge("tasks", "Unfinished tasks of the running actions.", float64(n), "state", state)
	}
	out.gauge("slots", "The slots of the workers that take tasks.", float64(f.Slots))
	out.gauge("oldest_job_age_seconds", "How long the oldest open job has been open.", f.OldestJob.Seconds())
	for _, s := range f.Streams {
		name := []string{"stream", s.Name}
		out.counter("stream_batches_total", "Batches that a stream has committed.", float64(s.Batches), name...)
		out.counter("stream_rows_total", "Their input rows.", float64(s.Rows), name...)
		out.gauge("stream_lag_seconds", "The age of its oldest input that is not committed.", s.Lag.Seconds(), name...)
		out.gauge("stream_pending_bytes", "The size of that input.", float64(s.PendingBytes), name...)
		out.gauge("stream_batch_seconds", "How long its last batch took.", s.LastBatch.Seconds(), name...)
		out.moment("stream_last_commit_timestamp_seconds", "When that was committed.", s.LastCommit, name...)
		out.moment("stream_last_report_timestamp_seconds", "When the stream was last heard from.", s.Reported, name...)
	}
}

func workerMetrics(out sink, f *worker.Figures) {
	out.expiry(f.Expires())
	out.gauge("worker_slots", "Tasks that this worker can run at once.", float64(f.Slots.Load()))
	out.gauge("worker_running_tasks", "Tasks that it runs.", float64(f.RunningTasks.Load()))
	out.gauge("worker_executors", "Its executor processes.", float64(f.Executors.Load()))
	out.gauge("worker_stored_bytes", "The size of the blocks that it holds.", float64(f.StoredBytes.Load()))
	out.counter("worker_tasks_total", "Attempts that have ended on it, in any way.", float64(f.TasksEnded.Load()))
	out.counter("worker_executor_deaths_total", "Executors that died, or were killed, while their job was open.", float64(f.ExecutorDeaths.Load()))
	out.counter("worker_dropped_lines_total", "Printed lines that were not sent to a driver.", float64(f.LinesDropped.Load()))
	out.counter("worker_losses_total", "Times that the masters counted it as lost, and it started afresh.", float64(f.Losses.Load()))
}
