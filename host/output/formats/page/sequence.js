/* The sequence diagram of one episode: a lane for the server, and one for each player. */
/* global make, plural, bytes */
/* exported sequenceDiagram */

const LAST_STEPS_UNFOLDED = 2;
const SHOWN_AT_START = 40, SHOWN_BEFORE_VALUE = 70, SHOWN_AFTER_VALUE = 50;

/* Returns where the value at a dotted path starts and ends. The JSON may be cut, so it is not parsed. */
function spanAt(json, path) {
  const open = [];
  let start = null, depth = 0;
  for (const { 0: token, index } of json.matchAll(/"(?:[^"\\]|\\.)*"?|[{}[\],:]|[^{}[\],:"\s]+/g)) {
    const inner = open.at(-1);
    if (token === ':') continue;
    if (token === ',') {
      if (inner) inner.key = inner.isList ? inner.key + 1 : null;
    } else if (token === '}' || token === ']') {
      open.pop();
    } else if (inner?.key === null) {
      inner.key = token.slice(1, -1).replace(/\\(["\\])/g, '$1');
    } else {
      if (start === null && open.map(({ key }) => key).join('.') === path) [start, depth] = [index, open.length];
      if (token === '{' || token === '[') open.push({ isList: token === '[', key: token === '[' ? 0 : null });
    }
    if (start !== null && open.length === depth) return [start, index + token.length];
  }
  return start === null ? null : [start, json.length];
}

/* Until it is opened, it shows its start, where the type tends to be, and the part around the value. */
function offendingText(text, path) {
  const span = typeof path === 'string' && spanAt(text, path);
  const [start, end] = span || [0, SHOWN_BEFORE_VALUE + SHOWN_AFTER_VALUE];
  const from = Math.max(0, start - SHOWN_BEFORE_VALUE), to = end + SHOWN_AFTER_VALUE;
  const head = Math.min(from, SHOWN_AT_START);
  const rest = (part) => part && [make('span', { class: 'whole' }, part), make('span', { class: 'cut' }, ' … ')];
  return [text.slice(0, head), rest(text.slice(head, from)), text.slice(from, start),
    make(span ? 'mark' : 'span', null, text.slice(start, end)), text.slice(end, to), rest(text.slice(to))];
}

function rowOf(row, lane, path) {
  const player = `agent-${row.agent}`;
  const attributes = { class: `row ${row.kind}${row.marked ? ' marked' : ''}`, style: `--lane:${lane}` };
  const note = {
    closed: `${player}’s connection closes with code ${row.text}`,
    silence: `${player}’s ping is not answered`,
    memory: `The server holds ${bytes(Number(row.text))}`,
    ending: row.text,
  }[row.kind];
  if (note) return make('div', attributes, make('div', { class: 'note' }, note), lane > 0 && make('div', { class: 'arrow' }));
  return make('div', attributes,
    make('details', { class: 'message' }, make('summary', null, row.marked ? offendingText(row.text, path) : row.text)),
    make('div', { class: 'arrow', role: 'img', 'aria-label': `${row.kind} by ${player}` }));
}

/* Steps of one instant have no rows between them, so the last of them holds the messages of all. */
function byStep(rows) {
  const steps = [];
  for (const row of rows) {
    if (row.kind === 'step') steps.push({ text: row.text, rows: [] });
    else steps.at(-1)?.rows.push(row);
  }
  return steps;
}

/* `isFolded` closes the early steps. `path` is that of the offending value.
 * `ending` is a last, marked note in the server's lane. */
function sequenceDiagram(title, rows, { isFolded, path, ending }) {
  const isPlayers = (row) => row.kind !== 'memory';
  const agents = [...new Set(rows.filter(isPlayers).map((row) => row.agent))].sort((a, b) => a - b);
  const laneOf = (row) => (isPlayers(row) ? agents.indexOf(row.agent) + 1 : 0);
  const name = (agent) => (agents.length > 4 ? [make('span', { class: 'prefix' }, 'agent-'), agent] : `agent-${agent}`);

  function stepOf(step, i, steps) {
    if (!step.rows.length) return make('div', { class: 'step' }, make('div', { class: 'deed' }, step.text));
    const isOpen = !isFolded || i >= steps.length - LAST_STEPS_UNFOLDED || step.rows.some((row) => row.marked);
    return make('details', { class: 'step', open: isOpen ? '' : null },
      make('summary', { class: 'deed' }, step.text, make('span', { class: 'soft' }, ` · ${plural(step.rows.length, 'message')}`)),
      step.rows.map((row) => rowOf(row, laneOf(row), path)));
  }

  return make('figure', { class: 'sequence', style: `--lanes:${agents.length + 1}` },
    make('figcaption', null, make('h4', null, title)),
    make('div', { class: 'lanes' }, make('b', null, 'server'), agents.map((agent) => make('b', null, name(agent)))),
    make('div', { class: 'rows' }, byStep(rows).map(stepOf), ending && rowOf({ kind: 'ending', text: ending, marked: true }, 0)));
}
