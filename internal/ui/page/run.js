// What the job's views draw: a live job, or a saved report in the same shape.

import {call, Feed, jobPath} from './api.js';
import {isOpen, sum} from './format.js';

const keptLines = 20000;

export class LiveRun {
  attempts = new Map(); // by index
  version = 0; // of the attempts
  lines = [];

  constructor(id) {
    this.path = jobPath(id);
    this.attemptFeed = new Feed(`${this.path}/attempts`);
    this.logFeed = new Feed(`${this.path}/log`);
  }

  get dropped() {
    return this.attemptFeed.dropped;
  }

  get droppedLines() {
    return this.logFeed.dropped;
  }

  async refresh(withLog) {
    // The job is read first: once it has ended, what is read after it is whole.
    const job = await call(this.path);
    await this.attemptFeed.pull(page => this.takeAttempts(page));
    if (withLog) {
      await this.logFeed.pull(page => {
        if (page.reset || page.lines.length > 0) this.lines = (page.reset ? [] : this.lines).concat(page.lines).slice(-keptLines);
      });
    }
    // What a stage writes may be known only to the driver.
    const outputs = new Map(job.report?.stages?.map(stage => [stage.id, stage.output]));
    for (const stage of job.stages) stage.output ??= outputs.get(stage.id);
    this.job = job;
  }

  takeAttempts({reset, attempts, dropped}) {
    if (reset) this.attempts.clear();
    for (const attempt of attempts) this.attempts.set(attempt.index, attempt);
    // A job without an end must not fill the browser with what the server has forgotten.
    if (dropped > 0 && this.attempts.size > 500000) this.attempts = new Map([...this.attempts].slice(-250000));
    if (reset || attempts.length > 0) this.version++;
  }

  get cancellable() {
    return isOpen(this.job);
  }

  cancel() {
    return call(`${this.path}/cancel`, 'POST');
  }
}

export class SavedRun {
  version = 1;
  cancellable = false;
  saved = true;

  constructor(report) {
    if (!Number.isInteger(report?.version) || !Array.isArray(report.operators) || !Array.isArray(report.stages)) {
      throw new Error('it is not a file that --report wrote');
    }
    if (report.version > 1) throw new Error(`it has version ${report.version}, and this page reads version 1`);
    const timeline = report.timeline ?? withoutTimeline(report);
    const submitted = timeline.job.submitted ?? new Date(0).toISOString();
    const ended = timeline.job.ended ?? new Date(Date.parse(submitted) + 1000 * report.seconds).toISOString();
    const state = report.error ? (timeline.job.state === 'cancelled' ? 'cancelled' : 'failed') : 'succeeded';
    this.job = {
      ...timeline.job, id: report.run, name: report.job, state, failure: report.error, submitted, ended, now: ended,
      stages: timeline.stages ?? [], events: timeline.events ?? [], report,
    };
    this.attempts = new Map((timeline.attempts ?? []).map(attempt => [attempt.index, attempt]));
    this.dropped = timeline.dropped ?? 0;
  }

  async refresh() {}
}

// withoutTimeline makes what it can of a report that lists no attempts.
function withoutTimeline(report) {
  const stages = report.stages.map(stage => {
    const done = Math.min(stage.partitions, stage.tasks - stage.tasks_rerun);
    return {
      ...stage, state: report.error ? 'ended' : 'succeeded',
      tasks: report.error ? stage.partitions : done, tasks_done: done, tasks_running: 0,
    };
  });
  return {
    stages,
    job: {tasks: sum(stages, s => s.tasks), tasks_done: sum(stages, s => s.tasks_done), tasks_running: 0, tasks_rerun: report.tasks_rerun},
  };
}
