// The tab of a job's timeline, its stages, and what went wrong on the way.

import {card, h, note, show, table} from './dom.js';
import {age, bytes, count, isOpen, micros, plural, short, stageName} from './format.js';
import {progress} from './overview.js';
import {stageColour, Timeline} from './timeline.js';

const stagesAtOnce = 50;
const setbacksShown = 12;

export class TasksTab {
  timeline = new Timeline();
  lists = h('div');
  element = h('div', null, this.timeline.element, this.lists);
  shown = stagesAtOnce;

  constructor(run) {
    this.run = run;
  }

  draw() {
    const {job, attempts, version, dropped} = this.run;
    if (version !== this.version) {
      this.version = version;
      this.spreads = spreads(attempts);
      this.setbacks = [...attempts.values()].filter(a => a.state === 'failed' || a.state === 'lost');
      this.timeline.arrange(attempts, this.spreads);
    }
    this.timeline.update(job, age(job, job.now) * 1e6, dropped);
    show(this.lists, card('Stages', this.stageList(job)), this.setbackList(job));
  }

  stageList(job) {
    if (job.stages.length === 0) return note(isOpen(job) ? 'No stage has been planned yet.' : 'No stage is on record.');
    const now = age(job, job.now) * 1e6;
    const pick = stage => {
      this.timeline.highlight(stage.id);
      this.draw();
    };
    const more = () => {
      this.shown *= 4;
      this.draw();
    };
    const name = stage => {
      const [operator, site] = stageName(stage);
      return [
        h('button', {type: 'button', class: 'plain', title: 'Pick this stage out in the timeline', onclick: () => pick(stage),
          'aria-pressed': String(this.timeline.stage === stage.id)},
        h('i', {class: 'swatch', style: `background:var(${stageColour(stage.id)})`}), h('span', {class: 'faint'}, `${stage.id} `), operator),
        h('small', null, site),
      ];
    };
    return [
      job.stages.length > this.shown && h('button', {type: 'button', class: 'more', onclick: more}, `Show earlier of ${plural(job.stages.length, 'stage')}`),
      table('stages', [
        ['Stage', name, 'name'],
        ['Tasks', progress],
        ['Rerun', s => s.tasks_rerun > 0 && h('span', {class: 'warn'}, count(s.tasks_rerun)), 'number wide'],
        ['Time', s => s.start_us !== undefined && s.state !== 'waiting' && micros((s.end_us ?? now) - s.start_us), 'number wide'],
        ['Median task', s => this.spreads.has(s.id) && micros(this.spreads.get(s.id).median), 'number wide'],
        ['Slowest', s => slowest(this.spreads.get(s.id)), 'number'],
        ['Rows', s => short(s.rows), 'number wide'],
        ['Wrote', s => [bytes(s.bytes), h('small', null, s.output)], 'number'],
        ['Spilled', s => s.spill_bytes > 0 && bytes(s.spill_bytes), 'number wide'],
      ], job.stages.slice(-this.shown), s => ({'data-stage': s.id, 'data-state': s.state})),
    ];
  }

  setbackList(job) {
    const lost = a => (a.state === 'lost' ? 'was lost with' : 'failed on');
    const all = [
      ...job.events.map(e => ({at: e.at_us, kind: e.kind, text: e.text})),
      ...this.setbacks.slice(-setbacksShown).map(a => ({
        at: a.end_us, kind: a.state,
        text: `stage ${a.stage}, partition ${a.partition} ${lost(a)} ${a.worker}${a.failure ? `: ${a.failure}` : ''}`,
      })),
    ].sort((a, b) => a.at - b.at);
    const hidden = this.setbacks.length - setbacksShown;
    return all.length > 0 && card('Events',
      table('events', [['At', e => micros(e.at), 'number'], ['What happened', e => e.text, 'prose']], all, e => ({'data-kind': e.kind})),
      hidden > 0 && note(`${plural(hidden, 'earlier attempt')} also failed or were lost.`));
  }
}

// spreads gives each stage's median and slowest finished attempt.
function spreads(attempts) {
  const stages = new Map();
  for (const a of attempts.values()) {
    if (a.state !== 'succeeded') continue;
    if (!stages.has(a.stage)) stages.set(a.stage, {times: [], longest: -1});
    const stage = stages.get(a.stage);
    const took = (a.end_us ?? a.start_us) - a.start_us;
    stage.times.push(took);
    if (took > stage.longest) Object.assign(stage, {longest: took, partition: a.partition});
  }
  for (const stage of stages.values()) {
    stage.median = Float64Array.from(stage.times).sort()[(stage.times.length - 1) >> 1];
    // An attempt is slow once it is behind by both a large factor and a time that matters.
    stage.slow = Math.max(4 * stage.median, stage.median + 500000);
  }
  return stages;
}

function slowest(spread) {
  if (!spread) return null;
  const {longest, median, partition} = spread;
  const skewed = longest > spread.slow;
  return [
    h('span', {class: skewed && 'warn skew'}, micros(longest), skewed && ` · ${short(longest / Math.max(median, 1))}×`),
    h('small', null, `partition ${partition}`),
  ];
}
