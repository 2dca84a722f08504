/* What the pages are built from. Data only ever becomes text nodes and attribute values. */
/* exported data, count, percent, duration, bytes, plural, shape, table, card, section, tiles, show */
/* exported columns, soft, byCount, subjectOfRun */

const data = JSON.parse(document.getElementById('data').textContent);

function visible(text) {
  const escape = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return String(text).replace(/[\p{Cc}\p{Bidi_Control}]/gu, (letter) => (letter === '\n' ? letter : escape(letter)));
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else if (value !== null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

function make(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

const rounded = (number) => number.toLocaleString('en', { maximumSignificantDigits: 3 });
const count = (number) => (number < 100 ? rounded(number) : Math.round(number).toLocaleString('en'));
const percent = (share) => `${rounded(100 * share)}%`;
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
const capital = (text) => text.replace(/^[a-z]+(?= |$)/, (word) => (word === 'swarmtest' ? word : word[0].toUpperCase() + word.slice(1)));

function inUnits(number, units) {
  if (number === null || number === undefined) return '–';
  const [size, name] = units.findLast(([least]) => number >= least) ?? units[0];
  return `${rounded(number / size)} ${name}`;
}

const duration = (ms) => inUnits(ms, [[1, 'ms'], [1e3, 's'], [6e4, 'min'], [36e5, 'h']]);
const bytes = (size) => inUnits(size, [[1, 'B'], [2 ** 10, 'KiB'], [2 ** 20, 'MiB'], [2 ** 30, 'GiB']]);

/* A heading that starts with ">" marks a column of numbers. */
function table(headings, rows) {
  const kind = (i) => ({ class: headings[i].startsWith('>') ? 'number' : null });
  return make('div', { class: 'scroll', tabindex: 0 }, make('table', null,
    make('tr', null, headings.map((heading, i) => make('th', kind(i), heading.replace('>', '')))),
    rows.map((row) => make('tr', null, row.map((cell, i) => make('td', kind(i), cell))))));
}

const columns = (...cards) => make('div', { class: 'columns' }, cards);
const soft = (text) => make('p', { class: 'soft' }, text);
const byCount = (list) => [...list].sort((a, b) => b.count - a.count);

function card(title, ...children) {
  return make('div', { class: 'card' }, title && make('h3', null, title), children);
}

function section(title, ...children) {
  return make('section', { id: title.toLowerCase().replaceAll(' ', '-') }, make('h2', null, title), children);
}

function tiles(list) {
  return make('div', { class: 'tiles' }, list.filter(Boolean).map(([label, value]) =>
    card(null, make('span', { class: 'soft' }, label), make('b', null, value))));
}

function subjectOfRun() {
  return [data.game, data.url, new Date(data.startedAt).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'long' }), `seed ${data.seed}`, `swarmtest ${data.version}`].join(' · ');
}

function show(subject, figures, sections) {
  const verdict = { pass: 'Passed', fail: 'Failed', inconclusive: 'Inconclusive', error: 'Error' }[data.verdict];
  const list = (kind, lines) => make('ul', { class: kind }, lines.map((line) => make('li', null, capital(line))));
  const notes = data.notes.filter((note) => !note.startsWith('to see a finding again'));
  const links = sections.filter(Boolean).map((part) => make('a', { href: `#${part.id}` }, part.firstChild.textContent));
  document.title = `${verdict} · swarmtest`;
  document.body.append(
    make('header', { class: 'top' }, make('b', null, 'swarmtest'), make('nav', null, links)),
    make('main', null,
      make('div', { class: `card verdict ${data.verdict}` }, make('h1', null, verdict),
        list('reasons', data.reasons), notes.length > 0 && list('', notes), make('div', { class: 'soft' }, subject)),
      figures, sections));
}
