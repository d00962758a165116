// The drawing of an operator graph, from its sources down.

import {h, svg} from './dom.js';

const [nodeWidth, nodeHeight, gapAcross, gapDown, bowRoom] = [280, 86, 36, 26, 28];

// layOut gives each operator a row and a column. Parents come before children.
function layOut(operators) {
  const nodes = new Map(operators.map(op => [op.id, {op, children: [], row: 0}]));
  for (const node of nodes.values()) {
    node.parents = [...new Set(node.op.parents)].map(id => nodes.get(id)).filter(Boolean);
    for (const parent of node.parents) {
      parent.children.push(node);
      node.row = Math.max(node.row, parent.row + 1);
    }
  }
  const all = [...nodes.values()];
  // A short branch sinks to just above what reads it.
  for (const node of all.toReversed()) {
    if (node.children.length > 0) node.row = Math.min(...node.children.map(child => child.row)) - 1;
  }
  // A chain keeps its column, and a new one takes the first that is free.
  const taken = new Set();
  for (const node of all.toSorted((a, b) => a.row - b.row || b.parents.length - a.parents.length)) {
    const above = node.parents.filter(parent => parent.row === node.row - 1);
    node.column = above.length > 0 ? Math.min(...above.map(parent => parent.column)) : 0;
    while (taken.has(`${node.row} ${node.column}`)) node.column++;
    taken.add(`${node.row} ${node.column}`);
    node.x = node.column * (nodeWidth + gapAcross);
    node.y = node.row * (nodeHeight + gapDown);
  }
  return all;
}

// An edge that skips rows runs down the gap beside its parent, behind no node.
function edge(parent, child) {
  const [x, y] = [child.x + nodeWidth / 2, child.y];
  const arrow = `M${x - 4},${y - 6} L${x},${y - 1} L${x + 4},${y - 6}`;
  const bend = y - gapDown / 2 - 2;
  if (child.row === parent.row + 1) return `M${parent.x + nodeWidth / 2},${parent.y + nodeHeight} V${bend} H${x} V${y} ${arrow}`;
  return `M${parent.x + nodeWidth},${parent.y + nodeHeight / 2} h${gapAcross / 2} V${bend} H${x} V${y} ${arrow}`;
}

// graph draws operators. nodeOf gives the attributes and the contents of each.
export function graph(operators, nodeOf) {
  const nodes = layOut(operators);
  const width = Math.max(...nodes.map(node => node.x)) + nodeWidth + bowRoom;
  const height = Math.max(...nodes.map(node => node.y)) + nodeHeight;
  return h('div', {class: 'scroll'}, h('div', {id: 'graph', style: `width:${width}px;height:${height}px`},
    svg('svg', {width, height, 'aria-hidden': 'true'}, nodes.map(node => node.parents.map(parent =>
      svg('path', {d: edge(parent, node), class: parent.op.platform !== node.op.platform && 'crossing'})))),
    nodes.map(({op, x, y}) => {
      const [attributes, ...contents] = nodeOf(op);
      const style = `left:${x}px;top:${y}px;width:${nodeWidth}px;height:${nodeHeight}px`;
      return h('button', {type: 'button', class: 'node', style, ...attributes}, contents);
    })));
}
