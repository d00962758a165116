// Making and updating elements. Strings only ever become text nodes and
// attribute values, so users' text stays text.

const handlers = ['onclick', 'onchange', 'oninput', 'onkeydown'];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === undefined || value === null || value === false) continue;
    if (name === 'style') element.style.cssText = value; // The policy refuses the attribute.
    else if (handlers.includes(name)) element[name] = value;
    else element.setAttribute(name, value === true ? '' : value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

const present = children => children.flat(Infinity).filter(child => child !== undefined && child !== null && child !== false && child !== '');

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// show gives an element the children, changing only what differs, so that
// focus, selection and scrolling outlast an update.
export function show(parent, ...children) {
  const wanted = present(children).map(child => (child instanceof Node ? child : new Text(child)));
  let old = parent.firstChild;
  for (const node of wanted) {
    const next = old?.nextSibling ?? null;
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof Text) {
      if (old.data !== node.data) old.data = node.data;
    } else update(old, node);
    old = next;
  }
  while (old) {
    const next = old.nextSibling;
    old.remove();
    old = next;
  }
}

function update(old, node) {
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === 'style') old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of handlers) old[name] = node[name];
  show(old, [...node.childNodes]);
}

// table makes a table. A column is [heading, cell of a row, classes].
export function table(id, columns, rows, attributesOf = () => null) {
  return h('div', {class: 'scroll'}, h('table', {id},
    h('thead', null, h('tr', null, columns.map(([heading, , kind]) => h('th', {class: kind, scope: 'col'}, heading)))),
    h('tbody', null, rows.map(row =>
      h('tr', attributesOf(row), columns.map(([, cell, kind]) => h('td', {class: kind}, cell(row))))))));
}

export const card = (heading, ...children) => h('section', {class: 'card'}, heading && h('h2', null, heading), children);

export const note = text => h('p', {class: 'note'}, text);

export const badge = (state, text = state) => h('span', {class: 'badge', 'data-state': state}, text);

export const tiles = (...figures) => h('dl', {class: 'tiles'}, present(figures).map(({label, value, under}) =>
  h('div', null, h('dt', null, label), h('dd', null, value), under && h('dd', {class: 'under'}, under))));

// meter shows how much of a whole is done, and how much more is under way.
export function meter(done, running, total, state) {
  const width = n => `width:${total > 0 ? Math.min(100, (100 * n) / total).toFixed(1) : 0}%`;
  return h('span', {class: 'meter', 'data-state': state, 'aria-hidden': 'true'},
    h('i', {style: width(done)}), h('i', {class: 'busy', style: width(running)}));
}
