// The tab of a stream's batches and lag.

import {card, h, note, show, table, tiles} from './dom.js';
import {bytes, clock, count, seconds, short, sum} from './format.js';

const [charted, listed] = [100, 20];

export const streamOf = job => job.stream ?? job.report?.stream;

export class StreamTab {
  element = h('div');

  constructor(run) {
    this.run = run;
  }

  draw() {
    const stream = streamOf(this.run.job);
    const batches = (stream.batches ?? []).slice(-charted);
    const last = batches.at(-1);
    const busy = sum(batches, b => b.seconds);
    show(this.element,
      tiles(
        {label: 'Lag', value: seconds(stream.lag_seconds), under: `${bytes(stream.pending_bytes)} waiting`},
        {label: 'Last batch', value: last ? count(last.number) : 'none', under: last && `started ${clock(last.started)}`},
        {label: 'Rows a second', value: short(busy > 0 ? sum(batches, b => b.rows) / busy : 0), under: 'while a batch runs'},
        {label: 'Rows of state', value: short(last?.state_rows)}),
      !last ? card('Batches', note('No batch has been committed yet.')) : [
        h('div', {class: 'pair'}, chart('Lag by batch', batches, b => b.lag_seconds, seconds), chart('Rows by batch', batches, b => b.rows, short)),
        card('Batches', table('batches', [
          ['Batch', b => count(b.number)], ['Started', b => clock(b.started), 'wide'], ['Time', b => seconds(b.seconds), 'number'],
          ['Rows', b => count(b.rows), 'number'], ['Input', b => bytes(b.bytes), 'number wide'], ['Late rows', b => count(b.late_rows), 'number wide'],
          ['State rows', b => count(b.state_rows), 'number wide'], ['Lag', b => seconds(b.lag_seconds), 'number'],
        ], batches.slice(-listed).reverse())),
      ]);
  }
}

function chart(heading, batches, valueOf, spell) {
  const most = Math.max(...batches.map(valueOf));
  return h('section', {class: 'card'},
    h('div', {class: 'bar'}, h('h2', null, heading), h('span', {class: 'faint'}, `up to ${spell(most)}`)),
    h('div', {class: 'columns', 'aria-hidden': 'true'}, batches.map(b =>
      h('i', {title: `batch ${b.number}: ${spell(valueOf(b))}`, style: `height:${most > 0 ? ((100 * valueOf(b)) / most).toFixed(1) : 0}%`}))));
}
