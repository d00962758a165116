// The first view: a cluster's jobs, workers and masters.

import {call, jobPath} from './api.js';
import {badge, card, h, meter, note, show, table, tiles} from './dom.js';
import {age, bytes, count, isOpen, moment, plural, seconds, sum} from './format.js';

const jobsAtOnce = 25;

export class Overview {
  element = h('div');
  title = 'Gamelan';
  live = true;
  shown = jobsAtOnce;

  async refresh() {
    [this.cluster, this.jobs] = await Promise.all([call('cluster'), call('jobs')]);
  }

  draw() {
    const {cluster: {masters, workers, release}, jobs} = this;
    const alive = workers.filter(worker => worker.alive);
    const failed = jobs.filter(job => job.state === 'failed').length;
    show(this.element,
      h('div', {class: 'heading'}, h('h1', null, 'Cluster'), release && h('span', {class: 'faint'}, release)),
      tiles(
        {label: 'Open jobs', value: count(jobs.filter(isOpen).length), under: `${count(jobs.filter(job => !isOpen(job)).length)} ended, ${count(failed)} failed`},
        {label: 'Workers alive', value: `${alive.length} of ${workers.length}`, under: `${alive.filter(w => w.draining).length} draining, ${alive.filter(w => w.resting).length} resting`},
        {label: 'Slots busy', value: `${sum(alive, w => w.running_tasks)} of ${sum(alive, w => w.slots)}`, under: `${bytes(sum(alive, w => w.stored_bytes))} in blocks`},
        {label: 'Masters alive', value: `${masters.filter(m => m.alive).length} of ${masters.length}`, under: masters.filter(m => m.leader).map(m => `${m.id} leads`)}),
      card('Jobs', this.jobList()),
      card('Workers', workers.length > 0 ? workerTable(workers) : note('No worker has joined.')),
      card('Masters', masterTable(masters)));
  }

  jobList() {
    const {jobs, cluster} = this;
    if (jobs.length === 0) return note(['No job yet. Run one with ', h('code', null, 'gamelan submit'), '.']);
    const openFirst = jobs.filter(isOpen).concat(jobs.filter(job => !isOpen(job)));
    const more = () => {
      this.shown *= 4;
      this.draw();
    };
    return [
      table('jobs', [
        ['Job', job => [h('a', {href: `#/${jobPath(job.id)}`}, job.name || job.id), h('small', null, job.id)], 'name'],
        ['State', job => badge(job.state)],
        ['Tasks', job => job.tasks > 0 && progress(job)],
        ['Rerun', job => job.tasks_rerun > 0 && count(job.tasks_rerun), 'number wide'],
        ['Submitted', job => moment(job.submitted), 'wide'],
        ['Time', job => seconds(age(job, cluster.now)), 'number'],
        ['Driver', job => job.driver ?? (job.detached ? 'detached' : 'attached'), 'wide faint'],
      ], openFirst.slice(0, this.shown), job => ({'data-job': job.id})),
      jobs.length > this.shown && h('button', {type: 'button', class: 'more', onclick: more}, `Show more of ${plural(jobs.length, 'job')}`),
    ];
  }
}

// progress shows the tasks of a job or a stage.
export const progress = ({tasks, tasks_done: done, tasks_running: running, state}) =>
  h('span', {class: 'progress'}, meter(done, running, tasks, state), `${count(done)}/${count(tasks)}`);

function workerState({alive, draining, resting}) {
  if (!alive) return 'dead';
  if (draining) return 'draining';
  return resting ? 'resting' : 'alive';
}

const workerTable = workers => table('workers', [
  ['Worker', w => [w.name, h('small', null, w.id)], 'name'],
  ['State', w => badge(workerState(w))],
  ['Slots busy', w => w.alive && h('span', {class: 'progress'}, meter(w.running_tasks, 0, w.slots, 'running'), `${w.running_tasks}/${w.slots}`)],
  ['Blocks', w => w.alive && bytes(w.stored_bytes), 'number'],
  ['Memory', w => w.alive && (w.memory > 0 ? bytes(w.memory) : 'default'), 'number wide'],
  ['Address', w => w.address, 'wide faint'],
], workers, w => ({'data-worker': w.id}));

function masterState({alive, leader, voter}) {
  if (leader) return 'leader';
  if (!alive) return 'dead';
  return voter ? 'follower' : 'joining';
}

const masterTable = masters => table('masters', [
  ['Master', m => m.id, 'name'],
  ['State', m => badge(masterState(m))],
  ['Address', m => m.address, 'faint'],
], masters);
