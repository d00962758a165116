// The tab of what a job has printed.

import {h, note, show} from './dom.js';
import {clock, count} from './format.js';

const linesShown = 2000;

export class LogTab {
  filter = h('input', {type: 'search', placeholder: 'Filter', 'aria-label': 'Filter the log', oninput: () => this.draw()});
  list = h('div', {id: 'log', tabindex: 0});
  foot = h('div');
  element = h('section', {class: 'card'}, h('div', {class: 'bar'}, h('h2', null, 'Log'), this.filter), this.list, this.foot);

  constructor(run) {
    this.run = run;
  }

  draw() {
    const {lines, droppedLines} = this.run;
    const sought = this.filter.value.toLowerCase();
    if (lines === this.lines && sought === this.sought) return;
    // Someone who has scrolled back is reading, and the lines wait for them.
    if (sought === this.sought && this.list.scrollHeight - this.list.scrollTop - this.list.clientHeight > 40) return;
    Object.assign(this, {lines, sought});
    const found = lines.filter(line => `${line.task ?? ''} ${line.worker ?? ''} ${line.text}`.toLowerCase().includes(sought));
    this.list.hidden = found.length === 0;
    show(this.list, found.slice(-linesShown).map(line => h('div', null,
      line.time && h('span', {class: 'faint wide'}, `${clock(line.time)} `),
      h('span', {class: 'source'}, line.task ? `task ${line.task}` : !line.worker && 'driver'),
      line.worker && h('span', {class: line.task ? 'faint wide' : 'source'}, `${line.task ? ' on ' : ''}${line.worker}`), ` ${line.text}`)));
    this.list.scrollTop = this.list.scrollHeight;
    show(this.foot,
      found.length === 0 && note(lines.length === 0 ? 'No line yet. What a driver or a local task prints goes to its own terminal, unless the job is detached.' : 'No line matches.'),
      found.length > linesShown && note(`These are the last ${count(linesShown)} of ${count(found.length)} lines. Filter to find others.`),
      droppedLines > 0 && note(`${count(droppedLines)} lines were not kept.`));
  }
}
