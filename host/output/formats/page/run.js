/* The report of a run or a replay. */
/* global data, make, count, percent, duration, bytes, plural, table, card, section, tiles, show, findingsSection, chart */
/* global columns, soft, byCount, subjectOfRun */

function thresholdsSection() {
  const badge = ({ met, value }) => {
    const [tone, word] = met ? ['pass', 'met'] : value === null ? ['inconclusive', 'unknown'] : ['fail', 'missed'];
    return make('span', { class: `badge ${tone}` }, word);
  };
  return data.thresholds.length > 0 && section('Thresholds',
    card(null, data.thresholds.map((threshold) => make('p', null, badge(threshold), ' ', threshold.description))));
}

function timeSection() {
  return data.timeline.atMs.length > 1 && data.agents.connected > 0 && section('Over time',
    data.groups.length > 0 && soft('A triangle marks the first finding of a group, and leads to it.'),
    columns(
      chart('Agents', { playing: 'agents' }, { format: count, least: 4 }),
      chart('Messages a second', { received: 'receivedPerSecond', sent: 'sentPerSecond' }, { format: count, least: 4 }),
      chart('Ping latency', { p50: 'p50Ms', p90: 'p90Ms', p99: 'p99Ms', max: 'maxMs' }, { format: duration, least: 1 }),
      chart('swarmtest’s own load', { 'CPU, of one core': 'cpuShare', 'lag, of the time': 'lagShare' }, { format: percent, least: 0.2 }),
      chart('Server CPU', { 'of one core': 'serverCpuShare' }, { format: percent, least: 0.2 }),
      chart('Server memory', { resident: 'serverMemoryBytes' }, { format: bytes, least: 1, unit: 2 ** 20 })));
}

function trafficSection() {
  const actions = byCount(data.byAction).map(({ name, count: times, bytes: size, latencyMs: ms }) =>
    [name, count(times), bytes(size), duration(ms?.p50), duration(ms?.p99), duration(ms?.max)]);
  const most = Math.max(1, ...data.byMessageType.map((type) => type.bytes));
  const types = byCount(data.byMessageType).map((type) =>
    [type.name, count(type.count), bytes(type.bytes), make('span', { class: 'bar', style: `width:${(100 * type.bytes) / most}%` })]);
  return actions.length + types.length > 0 && section('Traffic', columns(
    actions.length > 0 && card('Actions, and their latency', table(['Action', '>Done', '>Sent', '>p50', '>p99', '>max'], actions),
      data.byAction.some((action) => !action.latencyMs) && soft('An action is timed only if the adapter says which message answers it.')),
    types.length > 0 && card('Messages received', table(['Type', '>Count', '>Size', ''], types))));
}

function coverageSection() {
  const { coverage } = data;
  const counts = (title, noun, all) => Object.keys(all).length > 0 && card(title,
    table([noun, '>Count'], Object.entries(all).sort((a, b) => b[1] - a[1]).map(([name, times]) => [name, count(times)])));
  const used = Object.keys(coverage.actions).length;
  const checked = data.detectors.filter((detector) => !detector.notChecked);
  return data.agents.connected > 0 && section('Coverage',
    card(null, `${used} of ${plural(used + coverage.unusedActions.length, 'action')} used, in ${plural(coverage.actionPairs, 'different pair')}; `,
      `${plural(coverage.states, 'kind')} of state reached; ${plural(coverage.treesGenerated, 'tree')} generated.`),
    columns(
      checked.length > 0 && card('Checks', table(['Detector', '>Checks', '>Share of our CPU'],
        checked.map((detector) => [detector.name, count(detector.checks), detector.cpuShare === null ? '–' : percent(detector.cpuShare)]))),
      make('div', { class: 'stack' }, counts('Error replies', 'Code', coverage.errorCodes), counts('Chaos', 'Misbehaviour', coverage.misbehaviours))));
}

function workersSection() {
  return data.workers && section('Workers', card(null, table(['Worker', '>Threads', '>Agents', '>Through the broker', ''],
    data.workers.map((worker) => [worker.name, count(worker.threads), count(worker.agents), bytes(worker.brokerBytes),
      worker.lost && make('span', { class: 'badge fail' }, 'lost')]))));
}

function uncheckedSection() {
  const rows = data.detectors.filter((detector) => detector.notChecked).map((detector) => [detector.name, detector.notChecked]);
  const { unusedActions, unusedHandlers } = data.coverage, { duringStalls } = data.latencyMs;
  if (unusedActions.length) rows.push(['Actions', `never used: ${unusedActions.join(', ')}`]);
  if (unusedHandlers.length) rows.push(['Handlers', `never ran: ${unusedHandlers.join(', ')}`]);
  if (duringStalls) rows.push(['Pings', `${count(duringStalls)} were left out, since the delay may have been swarmtest’s`]);
  return rows.length > 0 && section('Not checked', card(null, table(['What', 'Why'], rows)));
}

show(
  subjectOfRun(),
  tiles([
    ['Agents', `${count(data.agents.connected)} of ${count(data.agents.requested)}`],
    ['Duration', duration(data.durationMs)],
    ['Messages', count(data.messages.sent + data.messages.received)],
    ['Ping p50', duration(data.latencyMs.p50)],
    ['Ping p99', duration(data.latencyMs.p99)],
    ['Error rate', data.errorRate === null ? '–' : percent(data.errorRate)],
  ]),
  [findingsSection(), thresholdsSection(), timeSection(), trafficSection(), coverageSection(), workersSection(), uncheckedSection()]);
