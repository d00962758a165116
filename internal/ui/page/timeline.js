// The timeline of attempts by worker. It is a canvas, on which a row costs at
// most one rectangle a pixel however many attempts it has.

import {h, note, show} from './dom.js';
import {bytes, count, isOpen, micros, plural, stageName} from './format.js';
import {endOf, firstFrom, lanesOf, tickLabel, ticks} from './lanes.js';

const [axisHeight, labelHeight, laneGap, margin] = [22, 20, 8, 2];
const shortestSpan = 200; // microseconds

export const stageColour = id => `--stage-${id % 6}`;

// markOf names the colour of an attempt that is out of the ordinary.
function markOf(a) {
  if (a.state === 'failed' || a.state === 'lost') return '--bad';
  if (a.state === 'cancelled') return '--stopped';
  return a.try > 0 || a.speculative ? '--rerun' : null;
}

export class Timeline {
  lanes = [];
  zoom = null; // [from, to], or null to follow the whole job
  stage = null; // the one that is picked out

  head = h('div', {class: 'bar'});
  canvas = h('canvas', {id: 'timeline', role: 'img', tabindex: 0});
  brush = h('div', {class: 'brush', hidden: true});
  tip = h('div', {class: 'tip', hidden: true});
  plot = h('div', {class: 'plot'}, this.canvas, this.brush, this.tip);
  foot = h('div');
  element = h('section', {class: 'card'}, this.head, this.plot, this.foot);

  constructor() {
    const on = (type, handle) => this.canvas.addEventListener(type, handle, {passive: false});
    on('pointerdown', event => {
      this.anchor = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
      this.describe(event);
    });
    on('pointermove', event => (this.anchor === undefined ? this.describe(event) : this.drag(event)));
    on('pointerup', event => this.release(event.offsetX));
    on('pointercancel', () => this.release(this.anchor));
    on('pointerleave', event => (this.tip.hidden ||= event.pointerType === 'mouse'));
    on('dblclick', () => this.look(null));
    on('wheel', event => this.wheel(event));
    on('keydown', event => this.key(event));
    new ResizeObserver(() => requestAnimationFrame(() => this.paint())).observe(this.plot);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.paint());
  }

  arrange(attempts, spreads) {
    this.spreads = spreads;
    this.lanes = lanesOf(attempts);
    this.count = attempts.size;
    this.first = Infinity;
    this.last = 0;
    for (const a of attempts.values()) {
      this.first = Math.min(this.first, a.start_us);
      this.last = Math.max(this.last, endOf(a, a.start_us));
    }
  }

  update(job, now, dropped) {
    Object.assign(this, {job, dropped, now: Math.max(now, this.last)});
    this.paint();
  }

  highlight(stage) {
    this.stage = this.stage === stage ? null : stage;
  }

  get whole() {
    const from = this.dropped > 0 && this.count > 0 ? this.first : 0;
    return [from, Math.max(this.now, from + shortestSpan)];
  }

  get span() {
    return this.zoom ?? this.whole;
  }

  timeAt(x) {
    const [from, to] = this.span;
    return from + ((to - from) * (x - margin)) / (this.width - 2 * margin);
  }

  // look shows a span, moved to lie within the job.
  look(span) {
    const [first, last] = this.whole;
    const length = span ? Math.max(span[1] - span[0], shortestSpan) : Infinity;
    const from = span && Math.max(first, Math.min(span[0], last - length));
    this.zoom = length >= last - first ? null : [from, from + length];
    this.tip.hidden = true;
    this.paint();
  }

  scale(factor, about = (this.span[0] + this.span[1]) / 2) {
    this.look(this.span.map(time => about + (time - about) * factor));
  }

  pan(share) {
    this.look(this.span.map(time => time + share * (this.span[1] - this.span[0])));
  }

  wheel(event) {
    if (event.ctrlKey || event.metaKey) this.scale(Math.exp(event.deltaY / 200), this.timeAt(event.offsetX));
    else if (this.zoom && (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))) this.pan((event.deltaX || event.deltaY) / this.width);
    else return;
    event.preventDefault();
  }

  key(event) {
    const act = {
      '+': () => this.scale(0.5), '-': () => this.scale(2), Escape: () => this.look(null),
      ArrowLeft: () => this.pan(-0.2), ArrowRight: () => this.pan(0.2),
    }[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  }

  drag({offsetX: x}) {
    this.tip.hidden = true;
    this.brush.hidden = false;
    this.brush.style.cssText = `left:${Math.min(x, this.anchor)}px;width:${Math.abs(x - this.anchor)}px`;
  }

  release(x) {
    const {anchor} = this;
    this.anchor = undefined;
    this.brush.hidden = true;
    if (Math.abs(x - anchor) > 5) this.look([this.timeAt(Math.min(x, anchor)), this.timeAt(Math.max(x, anchor))]);
  }

  // attemptAt prefers one that is out of the ordinary, as painting does.
  attemptAt(x, y) {
    const lane = this.lanes.findLast(l => l.top <= y);
    const row = lane?.rows[Math.floor((y - lane.top) / this.rowHeight)];
    if (!row) return null;
    const [from, time, to] = [x - 2, x, x + 2].map(at => this.timeAt(at));
    const near = row.slice(firstFrom(row, from), firstFrom(row, to) + 1).filter(a => a.start_us <= to && endOf(a, this.now) >= from);
    return near.find(markOf) ?? near.findLast(a => a.start_us <= time) ?? near[0];
  }

  describe({offsetX: x, offsetY: y}) {
    const a = this.attemptAt(x, y);
    this.tip.hidden = !a;
    if (!a) return;
    const stage = this.job.stages.find(s => s.id === a.stage);
    show(this.tip,
      h('b', null, `Stage ${a.stage}, partition ${a.partition}`), stage && h('div', {class: 'faint'}, stageName(stage).join(' · ')),
      h('div', null, `${a.state}, ${micros(endOf(a, this.now) - a.start_us)} on ${a.worker}`),
      (a.try > 0 || a.speculative) && h('div', {class: 'warn'}, a.speculative ? 'a second copy of a slow task' : `attempt ${a.try + 1}`),
      a.state === 'succeeded' && h('div', null, `${plural(a.rows ?? 0, 'row')}, ${bytes(a.bytes)}`, a.spill_bytes > 0 && `; spilled ${bytes(a.spill_bytes)}`),
      a.failure && h('div', {class: 'bad'}, a.failure));
    this.tip.style.cssText = `left:${Math.max(0, Math.min(x + 12, this.width - this.tip.offsetWidth))}px;top:${y + 16}px`;
  }

  paint() {
    if (!this.job) return;
    this.paintFrame();
    this.width = this.plot.clientWidth;
    if (this.count === 0 || this.width === 0) return;
    const rows = this.lanes.reduce((n, lane) => n + lane.rows.length, 0);
    this.rowHeight = Math.max(2, Math.min(20, Math.floor(420 / rows)));
    let height = axisHeight;
    for (const lane of this.lanes) {
      lane.top = height + labelHeight;
      height = lane.top + lane.rows.length * this.rowHeight + laneGap;
    }
    const ratio = Math.min(devicePixelRatio, 16000 / height); // Browsers limit a canvas's side.
    Object.assign(this.canvas, {width: this.width * ratio, height: height * ratio});
    this.canvas.style.height = `${height}px`;

    const style = getComputedStyle(this.canvas);
    const colours = {};
    const [from, to] = this.span;
    const pen = {
      c: this.canvas.getContext('2d'), from, to, height,
      x: time => margin + ((time - from) * (this.width - 2 * margin)) / (to - from),
      colour: name => (colours[name] ??= style.getPropertyValue(name)),
    };
    pen.c.scale(ratio, ratio);
    pen.c.font = `12px ${style.fontFamily}`;
    pen.c.textBaseline = 'middle';
    this.paintAxis(pen);
    for (const lane of this.lanes) this.paintLane(pen, lane);
    this.paintEvents(pen);
  }

  paintFrame() {
    const key = (colour, text) => h('span', null, h('i', {class: 'swatch', style: `background:var(${colour})`}), text);
    const button = (text, label, onclick, disabled) => h('button', {type: 'button', 'aria-label': label, onclick, disabled}, text);
    show(this.head, h('h2', null, 'Timeline'), this.count > 0 && [
      h('span', {class: 'legend'}, key('--rerun', 'rerun'), key('--bad', 'failed or lost'), key('--stopped', 'stopped'),
        h('span', null, h('i', {class: 'swatch slow'}), 'slow')),
      h('span', {class: 'zoom'},
        button('+', 'Zoom in', () => this.scale(0.5)), button('−', 'Zoom out', () => this.scale(2), !this.zoom),
        button('All', 'Show the whole job', () => this.look(null), !this.zoom)),
    ]);
    this.plot.hidden = this.count === 0;
    const summary = `${count(this.count)} ${this.count === 1 ? 'attempt' : 'attempts'} on ${plural(this.lanes.length, 'worker')}`;
    this.canvas.setAttribute('aria-label', summary);
    if (this.count === 0) show(this.foot, note(isOpen(this.job) ? 'No task has started yet.' : 'No attempt is on record.'));
    else show(this.foot, note([summary, this.dropped > 0 && `; ${count(this.dropped)} more were not kept`, '. Drag to zoom.']));
  }

  paintAxis({c, x, colour, from, to, height}) {
    const {times, step} = ticks(from, to, this.width / 90);
    for (const time of times) {
      const [at, label] = [Math.round(x(time)), tickLabel(time, step)];
      c.fillStyle = colour('--line');
      c.fillRect(at, 2, 1, height);
      c.fillStyle = colour('--faint');
      if (at + 5 + c.measureText(label).width < this.width) c.fillText(label, at + 5, 9);
    }
  }

  paintLane(pen, lane) {
    const {c, x, colour} = pen;
    const lost = this.job.events.findLast(e => e.kind === 'worker_lost' && e.worker === lane.worker);
    if (lost) {
      c.fillStyle = colour('--bad-wash');
      c.fillRect(x(lost.at_us), lane.top, this.width - x(lost.at_us), lane.rows.length * this.rowHeight - 1);
    }
    c.fillStyle = colour(lost ? '--bad' : '--text');
    c.fillText(lost ? `${lane.worker} (lost)` : lane.worker, margin + 5, lane.top - labelHeight / 2 + 1);
    lane.rows.forEach((row, i) => this.paintRow(pen, row, lane.top + i * this.rowHeight));
  }

  paintRow({c, x, colour, from, to}, row, top) {
    const height = this.rowHeight - (this.rowHeight > 3 ? 1 : 0);
    const shown = row.slice(firstFrom(row, from), firstFrom(row, to) + 1);
    // What is out of the ordinary goes on top, and wider, so that one in a million shows.
    for (const marked of [false, true]) {
      let painted = -Infinity;
      for (const a of shown) {
        const mark = markOf(a);
        if (marked !== Boolean(mark)) continue;
        const [left, right] = [Math.max(-9, Math.floor(x(a.start_us))), Math.min(this.width + 9, Math.round(x(endOf(a, this.now))))];
        if (Math.max(right, left + 1) <= painted && mark !== '--bad') continue;
        const width = Math.max(right - left - (right - left > 3 ? 1 : 0), marked ? 2 : 1);
        c.globalAlpha = this.stage !== null && this.stage !== a.stage ? 0.15 : a.state === 'running' ? 0.55 : 1;
        c.fillStyle = colour(mark ?? stageColour(a.stage));
        c.fillRect(left, top, width, height);
        if (endOf(a, this.now) - a.start_us > this.spreads.get(a.stage)?.slow) {
          c.fillStyle = colour('--text');
          c.fillRect(left, top + height - Math.ceil(height / 6), width, Math.ceil(height / 6));
        }
        painted = left + width;
      }
    }
    c.globalAlpha = 1;
  }

  paintEvents({c, x, colour, height}) {
    c.setLineDash([4, 3]);
    for (const event of this.job.events) {
      const at = Math.round(x(event.at_us)) + 0.5;
      c.strokeStyle = colour(event.kind === 'worker_lost' ? '--bad' : '--faint');
      c.beginPath();
      c.moveTo(at, axisHeight - 4);
      c.lineTo(at, height);
      c.stroke();
    }
  }
}
