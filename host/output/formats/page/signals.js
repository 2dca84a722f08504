/* The page of `introspect`. */
/* global data, make, count, percent, table, card, section, tiles, show, findingsSection, graphCard, ringOf */

const MOST_ROWS = 1000;
const more = (total) => total > MOST_ROWS && make('p', { class: 'soft' }, `And ${count(total - MOST_ROWS)} more, in the JSON format.`);

function healthSection() {
  const rows = Object.values(data.health).filter((metric) => metric?.title).map((metric) => [
    metric.title, metric.status === 'unknown' ? '–' : (metric.isShare ? percent : count)(metric.value), metric.healthyRange,
    make('span', { class: `badge ${metric.status}` }, metric.status), ['watch', 'concerning'].includes(metric.status) && metric.advice]);
  return section('Health', card(null, table(['Measure', '>Value', 'Healthy', 'Status', 'Advice'], rows)));
}

function loopsSection() {
  const { cycles, cyclesOmitted = 0 } = data.deadlock;
  const rows = [...cycles].sort((a, b) => b.stalled - a.stalled || b.laps - a.laps).slice(0, MOST_ROWS).map((loop) => [
    [...ringOf(loop.agents), loop.agents[0]].join(' → '), [...new Set(loop.signalTypes)].join(', '), count(loop.laps),
    loop.stalled && make('span', { class: 'badge bug' }, 'goes nowhere')]);
  return rows.length > 0 && section('Loops', card(null, table(['Agents', 'Signals', '>Laps', ''], rows), more(cycles.length + cyclesOmitted)));
}

function costSection() {
  const extras = [['tokens', '>Tokens'], ['cost', '>Cost']].filter(([key]) => key in data.cost);
  const measure = extras.at(-1)?.[0] ?? 'signalsSent';
  const agents = [...data.cost.agents].sort((a, b) => b[measure] - a[measure]);
  const rows = agents.slice(0, MOST_ROWS).map((agent) => [
    agent.agentId, count(agent.signalsSent), count(agent.signalsReceived), agent.amplification === 'Infinity' ? '∞' : count(agent.amplification),
    ...extras.map(([key]) => count(agent[key])), make('span', { class: 'bar', style: `width:${(100 * agent[measure]) / (agents[0][measure] || 1)}%` })]);
  return rows.length > 0 && section('Cost', card(null,
    table(['Agent', '>Sent', '>Received', '>Amplification', ...extras.map(([, title]) => title), ''], rows), more(agents.length)));
}

show(
  [data.source, data.log.reader && `read as ${data.log.reader}`].filter(Boolean).join(' · '),
  tiles([
    ['Signals', count(data.eventCount)],
    ['Agents', count(data.cost.agents.length)],
    ['Reply loops', count(data.health.deadlockCycles.value)],
    ['Groupthink', data.groupThink.severity],
    'tokens' in data.cost && ['Tokens', count(data.cost.tokens)],
    'cost' in data.cost && ['Cost', count(data.cost.cost)],
  ]),
  [findingsSection(), data.cost.agents.length > 0 && section('Who talks to whom', graphCard()), loopsSection(), healthSection(), costSection()]);
