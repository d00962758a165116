// The tab of a job's operators: where each ran, why, and how well it was foreseen.

import {card, h, note, show, table} from './dom.js';
import {bytes, count, isOpen, plural, seconds, short} from './format.js';
import {graph} from './graph.js';

const [smallGraph, largestGraph, actionsListed] = [24, 400, 20];

const platform = name => h('span', {class: 'platform', 'data-platform': name}, name);

const titleOf = op => (op.name ? `${op.kind} “${op.name}”` : op.kind);

export class PlanTab {
  element = h('div');
  action = null; // the index that was picked, or -1 for all
  operator = null;

  constructor(run) {
    this.run = run;
  }

  pick(choice) {
    Object.assign(this, choice);
    this.draw();
  }

  draw() {
    const {job} = this.run;
    const {report} = job;
    if (!report?.operators?.length) {
      show(this.element, card('Operators', note(isOpen(job) ? 'The driver has planned no action yet.' : 'No plan is on record.')));
      return;
    }
    const action = this.action ?? (report.operators.length <= smallGraph ? -1 : report.operators.at(-1).action);
    const own = report.operators.filter(op => action < 0 || op.action === action).sort((a, b) => a.id - b.id).slice(0, largestGraph);
    const read = new Set(own.flatMap(op => op.parents));
    const earlier = report.operators.filter(op => read.has(op.id) && !own.includes(op));
    const shown = [...earlier, ...own].sort((a, b) => a.id - b.id);
    const picked = shown.find(op => op.id === this.operator);
    const node = op => [
      {
        title: titleOf(op), 'data-platform': op.platform, 'data-earlier': earlier.includes(op), 'aria-pressed': String(op === picked),
        onclick: () => this.pick({operator: op === picked ? null : op.id}),
      },
      ...nodeContents(op),
    ];
    show(this.element, h('div', {class: 'split'},
      h('section', {class: 'card'},
        h('div', {class: 'bar'}, h('h2', null, 'Operators'), this.actionMenu(report, action)),
        shown.length > 0 ? graph(shown, node) : note('This action made no new operator.'),
        note('Pick an operator for its figures. A dashed arrow moves rows between platforms.'),
        own.length === largestGraph && note(`Only the first ${largestGraph} are drawn.`)),
      h('aside', null, h('div', {class: 'picked'}, picked && details(picked, report, () => this.pick({operator: null}))), reasons(report, action), counters(report))),
    statements(report));
  }

  actionMenu({actions}, action) {
    const option = (value, text) => h('option', {value, selected: value === action}, text);
    return actions.length > 1 && h('select', {'aria-label': 'Action', onchange: event => this.pick({action: Number(event.target.value)})},
      option(-1, `All ${count(actions.length)} actions`), actions.map((a, i) => option(i, `${i + 1}. ${a.kind} at ${a.site}`)));
  }
}

function nodeContents(op) {
  const figure = (actual, estimate) => h('span', {class: 'figure'}, h('span', null, actual), estimate && h('span', {class: 'faint'}, `est. ${estimate}`));
  return [
    h('span', {class: 'figure'}, h('b', null, titleOf(op))),
    h('span', {class: 'figure'}, h('small', null, op.site), h('span', null, platform(op.platform), op.also_on && platform(op.also_on))),
    figure(plural(op.rows, 'row'), op.estimated_rows > 0 ? short(op.estimated_rows) : op.estimated_bytes > 0 && bytes(op.estimated_bytes)),
    figure(op.seconds > 0 ? seconds(op.seconds) : 'no time measured', op.estimated_seconds > 0 && seconds(op.estimated_seconds)),
  ];
}

function runnerUp({platform: other, extra_seconds: extra, at_least: atLeast}) {
  return [platform(other), ` would take ${atLeast ? 'at least ' : ''}${seconds(Math.abs(extra))} ${extra < 0 ? 'less' : 'longer'}`];
}

function details(op, report, close) {
  const facts = [
    ['Made at', op.site], ['Ran on', [platform(op.platform), op.also_on && platform(op.also_on)]],
    ['Next best', op.runner_up && runnerUp(op.runner_up)], ['Why', op.reason ?? report.actions[op.action]?.reason],
    ['Estimates from', op.basis], ['Partitions', count(op.partitions)], ['Note', op.note],
  ].filter(([, value]) => value);
  return card(null,
    h('div', {class: 'bar'}, h('h2', null, titleOf(op)), h('button', {type: 'button', onclick: close}, 'Close')),
    table('figures', [['', row => row[0], 'faint'], ['Actual', row => row[1], 'number'], ['Estimate', row => row[2], 'number']], [
      ['Rows', count(op.rows), op.estimated_rows > 0 && count(op.estimated_rows)],
      ['Task time', op.seconds > 0 && seconds(op.seconds), op.estimated_seconds > 0 && seconds(op.estimated_seconds)],
      ['Size', '', op.estimated_bytes > 0 && bytes(op.estimated_bytes)],
    ].filter(row => row[1] || row[2])),
    h('dl', {class: 'facts'}, facts.map(([name, value]) => [h('dt', null, name), h('dd', null, value)])));
}

function reasons(report, action) {
  const actions = action < 0 ? report.actions.slice(-actionsListed) : report.actions.slice(action, action + 1);
  return card('The planner’s reasons', h('ol', {id: 'reasons'}, actions.map(a => h('li', null,
    h('div', {class: 'figure'}, h('b', null, a.kind), platform(a.platform)),
    h('small', null, a.site),
    h('p', null, a.reason),
    (a.moves ?? []).map(move => h('p', null, move)),
    h('p', {class: 'faint'}, [
      a.seconds > 0 && `took ${seconds(a.seconds)}`,
      ...Object.entries(a.estimated_seconds ?? {}).map(([name, s]) => `est. ${seconds(s)} on ${name}`),
    ].filter(Boolean).map(text => h('span', {class: 'fact'}, text)))))),
  action < 0 && report.actions.length > actionsListed && note(`These are the last ${actionsListed} actions.`));
}

function counters(report) {
  const rows = Object.entries(report.counters ?? {});
  return rows.length > 0 && card('Counters', table('counters', [['Name', row => row[0], 'name'], ['Value', row => count(row[1]), 'number']], rows));
}

function statements(report) {
  return report.statements?.length > 0 && card('Sent to databases', report.statements.slice(0, 100).map(s => h('div', {class: 'statement'},
    h('p', {class: 'faint'}, s.database, s.operator !== undefined && ` gave ${plural(s.rows, 'row')}`, s.ranges > 0 && ` in ${plural(s.ranges, 'range')}`),
    h('pre', null, s.sql),
    s.parameters?.length > 0 && h('p', null, `Parameters: ${s.parameters.join(', ')}`),
    (s.stayed ?? []).map(why => h('p', null, `Stayed behind: ${why}`)))));
}
