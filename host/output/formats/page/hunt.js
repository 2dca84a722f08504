/* The report of a hunt. */
/* global data, make, count, duration, table, card, section, tiles, show, soft, subjectOfRun */
/* global heading, evidenceOf, findingsSection, sequenceDiagram, learnedSection, changesSection */

const MOST_ROWS_UNFOLDED = 20;

function bugReportOf(finding) {
  const { steps = [], sequence = [], controlSequence = [], ...rest } = finding.metadata;
  const isMarked = sequence.some((row) => row.marked), { path, value, output } = rest;
  const hasValue = isMarked && typeof path === 'string' && 'value' in rest, hasOutput = Array.isArray(output) && output.length > 0;
  const isFolded = Math.max(sequence.length, controlSequence.length) > MOST_ROWS_UNFOLDED;
  const shown = [...(hasValue ? ['path', 'value'] : []), ...(Array.isArray(output) ? ['output', 'status'] : [])];
  return make('div', null,
    make('p', { class: 'sentence' }, finding.description),
    steps.length > 0 && [heading('Steps'), make('ol', { class: 'steps' }, steps.map((step) => make('li', null, step)))],
    hasValue && make('p', null, 'In the marked message, ', path ? make('code', null, path) : 'the value', ' is ',
      make('mark', null, make('code', null, JSON.stringify(value))), '.'),
    sequence.length > 0 && [
      make('div', { class: 'sequences' },
        sequenceDiagram('What happened', sequence, { isFolded, path, ending: !isMarked && finding.category === 'server' && finding.title }),
        controlSequence.length > 0 && sequenceDiagram('The control, for comparison', controlSequence, { isFolded })),
      soft('Select a step or a message to see more of it. Periodic messages are left out, and a step shows only its first few.')],
    hasOutput && [heading('What the server printed'), make('pre', { tabindex: 0 }, output.join('\n'))],
    evidenceOf(Object.entries(rest).filter(([key]) => !shown.includes(key))));
}

function uncheckedSection() {
  const names = new Map();
  for (const { name, notChecked } of data.detectors) {
    if (notChecked) names.set(notChecked, [...names.get(notChecked) ?? [], name]);
  }
  const rows = [...names].map(([why, all]) => [all.join(', '), why]), { unusedActions } = data.coverage;
  if (unusedActions.length) rows.push(['Actions', `never used: ${unusedActions.join(', ')}`]);
  return rows.length > 0 && section('Not checked', card(null, table(['What', 'Why'], rows)));
}

show(
  subjectOfRun(),
  tiles([
    ['Duration', duration(data.durationMs)],
    ['Episodes', count(data.hunt.episodes)],
    ['Experiments', count(data.hunt.experiments)],
    ['States reached', count(data.hunt.states.reduce((sum, state) => sum + state.states, 0))],
  ]),
  [findingsSection(bugReportOf), learnedSection(), changesSection(), uncheckedSection()]);
