package timeline

import (
	"cmp"

	"github.com/gamelan-dataflow/gamelan/internal/view"
	"github.com/gamelan-dataflow/gamelan/internal/wire"
	"github.com/gamelan-dataflow/gamelan/lineage"
)

// maxPartition bounds what another process can make a stage hold.
const maxPartition = 1 << 24

// sender is the timeline whose changes were last taken in.
type sender struct {
	id       uint64
	position uint64
	lead     view.Micros // how far this timeline's clock is ahead of that one's, at most

	// The lead shrinks as quicker messages come. So that this reorders nothing, what
	// followed the last message is put no earlier than that message was.
	sent, placed view.Micros
}

// Bookmark is the end of the timeline as it is now.
func (t *Timeline) Bookmark() *wire.Bookmark {
	t.mu.Lock()
	defer t.mu.Unlock()
	return &wire.Bookmark{Timeline: t.id, Changes: t.changes.end(), Lines: t.lines.end()}
}

// Own returns a page of the attempts and events that this timeline was the
// first to see, from a position on. A leader sends them to the driver.
func (t *Timeline) Own(from uint64) *wire.Changes {
	return t.since(from, false, func(origin uint64) bool { return origin == t.id })
}

// Except returns a page of all changes from a position on, but for those that
// came from the given timeline. A driver sends them to the leader.
func (t *Timeline) Except(reader, from uint64) *wire.Changes {
	return t.since(from, true, func(origin uint64) bool { return origin != reader })
}

func (t *Timeline) since(from uint64, stages bool, wanted func(origin uint64) bool) *wire.Changes {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes, start := t.changes.from(from)
	out := &wire.Changes{Timeline: t.id, From: from, To: start + uint64(len(changes)), Now: int64(t.now())}
	out.More = out.To < t.changes.end()
	for i, c := range changes {
		switch at := start + uint64(i); {
		case c.attempt != nil:
			if c.attempt.changed == at && wanted(c.attempt.origin) {
				out.Attempts = append(out.Attempts, t.newsOf(c.attempt))
			}
		case c.other.event != nil:
			if e := c.other.event; wanted(e.origin) {
				out.Events = append(out.Events, &wire.EventNews{Origin: e.origin, At: int64(e.At), Kind: string(e.Kind), Worker: e.Worker, Text: []byte(e.Text)})
			}
		case stages && c.other.stage.changed == at:
			s := c.other.stage
			news := &wire.StageNews{Id: int32(s.ID), Name: []byte(s.Name), Operator: int32(s.Operator), Output: s.Output, Tasks: int64(s.planned)}
			for _, id := range s.Inputs {
				news.Inputs = append(news.Inputs, int32(id))
			}
			out.Stages = append(out.Stages, news)
		}
	}
	return out
}

func (t *Timeline) newsOf(a *attempt) *wire.AttemptNews {
	news := &wire.AttemptNews{
		Attempt: uint64(a.number), Stage: int32(a.stage), Partition: a.partition, Try: a.try, Worker: a.worker,
		State: uint32(a.state), Speculative: a.speculative, Start: int64(a.start), End: int64(a.end), Failure: []byte(a.failure),
		InputRows: a.inputRows, Rows: a.rows, Bytes: a.bytes, RawBytes: a.rawBytes, SpillBytes: a.spillBytes,
	}
	if a.origin != t.id {
		news.Origin = a.origin
	}
	return news
}

// Merge takes in changes that the caller has not given before.
func (t *Timeline) Merge(changes *wire.Changes) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.merge(changes)
}

// Accept takes in changes only if they follow on from the last of their
// timeline, and left out no other reader's. It returns where the next must start.
func (t *Timeline) Accept(changes *wire.Changes, reader uint64) *wire.Bookmark {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := &wire.Bookmark{Timeline: t.id}
	if changes.GetTimeline() == t.sender.id {
		next.Changes = t.sender.position
	}
	if changes != nil && changes.From == next.Changes && (reader == 0 || reader == t.id) {
		t.merge(changes)
		next.Changes = changes.To
	}
	return next
}

func (t *Timeline) merge(changes *wire.Changes) {
	if t.ended || changes == nil {
		return
	}
	lead := t.now() - view.Micros(changes.Now)
	if changes.Timeline != t.sender.id {
		// The last sender has gone, and so have its tasks.
		t.abandon(cancelled, func(a *attempt) bool { return a.origin != t.id })
		t.sender = sender{id: changes.Timeline, lead: lead}
	}
	t.sender.position, t.sender.lead = changes.To, min(t.sender.lead, lead)
	for _, news := range changes.Stages {
		t.mergeStage(news)
	}
	for _, news := range changes.Attempts {
		t.mergeAttempt(news)
	}
	for _, e := range changes.Events {
		if e.Origin != t.id {
			t.addEvent(&event{view.Event{At: t.moment(e.At), Kind: view.EventKind(t.short(e.Kind)), Worker: t.short(e.Worker), Text: t.short(string(e.Text))}, e.Origin})
		}
	}
	t.sender.sent, t.sender.placed = view.Micros(changes.Now), t.moment(changes.Now)
}

// moment puts a time of the sender's on this timeline's clock.
func (t *Timeline) moment(at int64) view.Micros {
	moment := max(1, view.Micros(at)+t.sender.lead)
	if view.Micros(at) >= t.sender.sent {
		return max(moment, t.sender.placed)
	}
	return moment
}

func (t *Timeline) mergeStage(news *wire.StageNews) {
	s := t.stage(lineage.StageID(news.Id))
	if news.Output != "" {
		s.Output = t.short(news.Output)
	}
	if s.size == 0 {
		s.Name, s.Operator, s.Inputs = t.short(string(news.Name)), int(news.Operator), nil
		for _, id := range news.Inputs {
			s.Inputs = append(s.Inputs, int(id))
		}
	}
	// The driver knows of the tasks on every platform, but may be behind an open step.
	if tasks := int(min(max(news.Tasks, 0), maxPartition)); tasks > s.planned || !s.active || t.steps == 0 || s.size == 0 {
		s.planned = tasks
	}
	t.recount(s)
}

func (t *Timeline) mergeAttempt(news *wire.AttemptNews) {
	key := attemptKey{cmp.Or(news.Origin, t.sender.id), lineage.Attempt(news.Attempt)}
	if key.origin == t.id || news.Partition < 0 || news.Partition >= maxPartition || news.State >= uint32(len(stateNames)) {
		return
	}
	as, a := state(news.State), t.running[key]
	if a == nil {
		a = &attempt{
			attemptKey: key, start: t.moment(news.Start), worker: news.Worker, speculative: news.Speculative,
			stage: lineage.StageID(news.Stage), partition: news.Partition, try: news.Try,
		}
		if t.begin(a, as == running && key.origin == t.sender.id && !a.speculative); as == running {
			a.changed = t.note(change{attempt: a})
		}
	}
	if as != running {
		a.figures = figures{news.InputRows, news.Rows, news.Bytes, news.RawBytes, news.SpillBytes}
		if len(news.Failure) > 0 {
			a.failure = t.short(string(news.Failure))
		}
		t.finish(a, as, t.moment(news.End))
	}
}
