// Picks the view that the address names, and keeps it up to date.

import {call, Refusal} from './api.js';
import {card, h, note, show} from './dom.js';
import {JobView} from './job.js';
import {Overview} from './overview.js';
import {LiveRun, SavedRun} from './run.js';

const pause = 1000; // between updates, in milliseconds
const [root, trouble, link, file] = ['view', 'trouble', 'link', 'file'].map(id => document.getElementById(id));

let about; // what the server shows
let opened; // the report that was picked last
let current = {}; // the view, and the key of its address
let wake = () => {};

function address() {
  const [kind, ...rest] = location.hash.replace(/^#\/?/, '').split('/');
  if (kind === 'jobs' && rest[0]) return {kind, id: decodeURIComponent(rest[0]), tab: rest[1]};
  return {kind, tab: rest[0]};
}

async function pick() {
  let {kind, id, tab} = address();
  if (kind === 'report' && opened) return {key: opened, tab, make: () => new JobView(opened, '#/report')};
  about ??= await call('about');
  if (about.shows === 'report') {
    const run = (about.run ??= new SavedRun(await call('report')));
    return {key: run, tab, make: () => new JobView(run, '#/saved')};
  }
  id ??= about.job;
  if (!id) return {key: '', make: () => new Overview()};
  return {key: id, tab, make: () => new JobView(new LiveRun(id), `#/jobs/${encodeURIComponent(id)}`, about.shows === 'cluster')};
}

async function update() {
  const {key, tab, make} = await pick();
  if (key !== current.key) current = {key, view: make()};
  const {view} = current;
  // What is already known is shown first, so a tab opens even if the server has gone.
  if (root.firstChild === view.element) view.draw(tab);
  await view.refresh(tab);
  if (root.firstChild !== view.element) root.replaceChildren(view.element);
  view.draw(tab);
  document.title = view.title;
  status(view.live ? 'live' : 'saved');
}

function status(state, problem) {
  link.dataset.state = state;
  show(link, state);
  trouble.hidden = !problem;
  show(trouble, problem);
}

function explain(error) {
  if (error.status === 401) {
    status('locked');
    root.replaceChildren(card('This page needs a token', note([
      'Open the address that ', h('code', null, 'gamelan ui'), ' prints, or that a job run with ', h('code', null, '--ui'), ' does.'])));
  } else if (error.status === 404) {
    status('live');
    root.replaceChildren(card('No such job', note(['It was never submitted, or has been forgotten. ', h('a', {href: '#/'}, 'See the jobs.')])));
  } else if (about?.shows === 'run' && error.status === 0) {
    status('offline', 'The run’s process has gone. This is the last that it showed.');
  } else if (error instanceof Refusal) {
    status('offline', `Trying again. ${error.message}`);
  } else {
    status('offline', `This cannot be shown: ${error.message}`);
  }
}

async function openReport() {
  const [picked] = file.files;
  if (!picked) return;
  try {
    if (picked.size > 256 * 2 ** 20) throw new Error('it is larger than the limit of 256 MiB');
    opened = new SavedRun(JSON.parse(await picked.text()));
    location.hash = '#/report';
    wake();
  } catch (error) {
    const dialog = h('dialog', null, h('p', null, `${picked.name} cannot be opened: ${error.message}.`),
      h('button', {type: 'button', onclick: () => dialog.close()}, 'Close'));
    dialog.addEventListener('close', () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  }
  file.value = '';
}

document.getElementById('open').onclick = () => file.click();
file.onchange = openReport;
addEventListener('hashchange', () => wake());
document.addEventListener('visibilitychange', () => wake());

for (;;) {
  const woken = new Promise(resolve => (wake = resolve));
  await update().catch(explain);
  // A run's own page goes on in the background, to catch the end before the process exits.
  if (!document.hidden || about?.shows === 'run') setTimeout(wake, pause);
  await woken;
}
