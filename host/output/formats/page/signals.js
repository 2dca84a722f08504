/* The page of `introspect`. */
/* global data, make, count, percent, table, card, section, tiles, show, findingsSection, graphCard, ringOf, reportedLoops, timelineCard */

const MOST_ROWS = 1000;
const AMOUNTS = [['inputTokens', '>Input'], ['cachedTokens', '>Of it cached'], ['outputTokens', '>Output'], ['tokens', '>Tokens'], ['cost', '>Cost']];
const more = (total) => total > MOST_ROWS && make('p', { class: 'soft' }, `And ${count(total - MOST_ROWS)} more, in the JSON format.`);

function healthSection() {
  const isShown = (metric) => metric?.title && (metric !== data.health.deadlockCycles || reportedLoops().length > 0);
  const rows = Object.values(data.health).filter(isShown).map((metric) => [
    metric.title, metric.status === 'unknown' ? '–' : (metric.isShare ? percent : count)(metric.value), metric.healthyRange,
    make('span', { class: `badge ${metric.status}` }, metric.status), ['watch', 'concerning'].includes(metric.status) && metric.advice]);
  const isSwarm = data.log.reader === 'signals' || data.health.agreementRate.status !== 'unknown';
  return isSwarm && section('Health', card(null, table(['Measure', '>Value', 'Healthy', 'Status', 'Advice'], rows)));
}

function loopsSection() {
  const loops = reportedLoops();
  const rows = loops.slice(0, MOST_ROWS).map((loop) => [
    [...ringOf(loop.agents), loop.agents[0]].join(' → '), [...new Set(loop.signalTypes)].join(', '), count(loop.laps),
    loop.stalled && make('span', { class: 'badge bug' }, 'goes nowhere')]);
  return rows.length > 0 && section('Loops', card(null, table(['Agents', 'Signals', '>Laps', ''], rows), more(loops.length)));
}

function costSection() {
  const extras = AMOUNTS.filter(([key]) => key in data.cost);
  const measure = extras.at(-1)?.[0] ?? 'signalsSent';
  const models = (data.cost.models ?? []).map((model) => [model.model, ...extras.map(([key]) => count(model[key] ?? 0))]);
  const agents = [...data.cost.agents].sort((a, b) => b[measure] - a[measure]);
  const rows = agents.slice(0, MOST_ROWS).map((agent) => [
    agent.agentId, count(agent.signalsSent), count(agent.signalsReceived), agent.amplification === 'Infinity' ? '∞' : count(agent.amplification),
    ...extras.map(([key]) => count(agent[key])), make('span', { class: 'bar', style: `width:${(100 * agent[measure]) / (agents[0][measure] || 1)}%` })]);
  return rows.length > 0 && section('Cost', card(null,
    table(['Agent', '>Sent', '>Received', '>Amplification', ...extras.map(([, title]) => title), ''], rows), more(agents.length)),
  models.length > 0 && card(null, table(['Model', ...extras.map(([, title]) => title)], models)));
}

function runsSection() {
  const badness = (run) => ['warning', 'jank', 'bug', 'crash'].indexOf(run.groups.find((group) => !group.ignored)?.severity);
  const extras = AMOUNTS.slice(-2).filter(([key]) => key in data.cost);
  const spent = (run) => run.cost[extras.at(-1)?.[0]] ?? 0;
  const rows = [...data.runs].sort((a, b) => badness(b) - badness(a) || spent(b) - spent(a)).slice(0, MOST_ROWS).map((run) => [
    run.source, make('span', { class: `badge ${run.verdict}` }, run.verdict), run.groups.map((group) => group.kind || group.title).join('; '),
    count(run.eventCount), ...extras.map(([key]) => count(run.cost[key] ?? 0))]);
  return rows.length > 1 && section('Runs', card(null, table(['Run', 'Verdict', 'Findings', '>Signals', ...extras.map(([, title]) => title)], rows), more(data.runs.length)));
}

function timelineSection() {
  const runs = [data, ...data.runs].filter((run) => run.timeline.length > 0);
  const troubled = runs.filter((run) => run.groups.length > 0);
  return runs.length > 0 && section('Timeline', (troubled.length ? troubled : runs).map((run) => timelineCard(run, run === data ? null : run.source)));
}

show(
  [data.source, data.log.reader && `read as ${data.log.reader}`].filter(Boolean).join(' · '),
  tiles([
    ['Signals', count(data.eventCount)],
    ['Agents', count(data.cost.agents.length)],
    data.runs.length > 1 && ['Runs', count(data.runs.length)],
    ['Loops', count(data.groups.filter((group) => group.category === 'deadlock').reduce((sum, group) => sum + group.count, 0))],
    ['Groupthink', data.groupThink.severity],
    'tokens' in data.cost && ['Tokens', count(data.cost.tokens)],
    'cost' in data.cost && ['Cost', count(data.cost.cost)],
  ]),
  [findingsSection(), runsSection(), timelineSection(), data.cost.agents.length > 0 && section('Who talks to whom', graphCard()), loopsSection(), healthSection(), costSection()]);
