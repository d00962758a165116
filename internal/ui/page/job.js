// A job's view: its heading, its totals and its tabs.

import {badge, h, show, tiles} from './dom.js';
import {age, bytes, count, isOpen, moment, seconds, sum} from './format.js';
import {PlanTab} from './plan.js';
import {LogTab} from './log.js';
import {StreamTab, streamOf} from './stream.js';
import {TasksTab} from './tasks.js';

export class JobView {
  head = h('div');
  body = h('div');
  element = h('div', null, this.head, this.body);

  // base is the address to which a tab's name is added.
  constructor(run, base, inCluster = false) {
    Object.assign(this, {run, base, inCluster, live: !run.saved});
    this.tabs = {tasks: new TasksTab(run), plan: new PlanTab(run), stream: new StreamTab(run), log: new LogTab(run)};
  }

  get title() {
    return `${this.run.job.name} · ${this.run.job.state} · Gamelan`;
  }

  // A run's own page reads the log all along, for the process will not wait to be asked.
  refresh(tab) {
    return this.run.refresh(tab === 'log' || !this.inCluster);
  }

  draw(wanted = this.tab) {
    const {job} = this.run;
    // A stream's tasks belong to its batches, which are runs of their own.
    const hasTasks = !streamOf(job) || job.stages.length > 0;
    const names = [streamOf(job) && 'stream', hasTasks && 'tasks', 'plan', hasTasks && this.live && 'log'].filter(Boolean);
    this.tab = names.includes(wanted) ? wanted : names[0];
    show(this.head,
      h('div', {class: 'heading'},
        this.inCluster && h('a', {href: '#/', class: 'up'}, 'Cluster'),
        h('h1', null, job.name || job.id), badge(job.state), h('span', {class: 'actions'}, this.cancelButtons())),
      h('p', {class: 'faint facts'}, [
        job.id, Date.parse(job.submitted) > 0 && `started ${moment(job.submitted)}`, job.driver && `driver on ${job.driver}`,
      ].filter(Boolean).join(' · ')),
      h('div', null, job.failure && job.state === 'failed' && h('pre', {class: 'failure'}, job.failure)),
      h('div', null, hasTasks && totals(job)),
      h('nav', {class: 'tabs'}, names.map(name =>
        h('a', {href: `${this.base}/${name}`, 'data-tab': name, 'aria-current': name === this.tab && 'page'}, name))));
    const tab = this.tabs[this.tab];
    if (this.body.firstChild !== tab.element) this.body.replaceChildren(tab.element);
    tab.draw();
  }

  cancelButtons() {
    if (!this.run.cancellable) return null;
    const step = (cancelling, problem) => {
      Object.assign(this, {cancelling, problem});
      this.draw();
    };
    const confirm = () => {
      step('sent');
      this.run.cancel().catch(error => step(undefined, error.message));
    };
    switch (this.cancelling) {
      case 'asked':
        // "Keep" takes the place of the first button, so that a double click ends nothing.
        return [
          h('button', {id: 'confirm', type: 'button', class: 'danger', onclick: confirm}, 'Yes, cancel it'),
          h('button', {type: 'button', onclick: () => step()}, 'Keep running'),
        ];
      case 'sent':
        return h('span', {class: 'faint'}, 'Cancelling…');
      default:
        return [
          this.problem && h('span', {class: 'bad'}, this.problem),
          h('button', {id: 'cancel', type: 'button', onclick: () => step('asked')}, 'Cancel job'),
        ];
    }
  }
}

function totals(job) {
  const writing = (...kinds) => job.stages.filter(stage => kinds.includes(stage.output));
  const [shuffles, caches] = [writing('shuffle'), writing('cache', 'checkpoint')];
  const raw = sum(shuffles, s => s.raw_bytes);
  return tiles(
    {label: 'Time', value: seconds(age(job, job.now)), under: job.report?.platforms?.length > 0 && `on ${job.report.platforms.join(', ')}`},
    {label: 'Tasks done', value: `${count(job.tasks_done)} of ${count(job.tasks)}`, under: isOpen(job) && `${count(job.tasks_running)} running`},
    {label: 'Rerun', value: h('span', {id: 'rerun', class: job.tasks_rerun > 0 && 'warn'}, count(job.tasks_rerun))},
    {label: 'Shuffled', value: bytes(sum(shuffles, s => s.bytes)), under: raw > 0 && `${bytes(raw)} raw`},
    {label: 'Spilled', value: bytes(sum(job.stages, s => s.spill_bytes))},
    {label: 'Cached', value: bytes(sum(caches, s => s.bytes))});
}
