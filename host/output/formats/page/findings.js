/* The groups of findings, with their filters. */
/* global data, make, count, plural, duration, section, card, table */
/* exported findingsSection, toneOf, heading, evidenceOf */

const toneOf = (group) => (group.ignored ? 'ignored' : group.severity);
const heading = (text) => make('h4', null, text);

function messagesOf(finding) {
  return make('div', { class: 'messages', tabindex: 0 }, finding.context.map((message) => [
    make('span', { class: 'when' }, `${count(Math.max(0, finding.timestamp - message.timestamp))} ms before`),
    make('span', { class: message.direction }, message.direction === 'sent' ? '→ sent' : '← got'),
    make('span', null, message.binary ? `hex ${message.hex}` : message.raw,
      message.fullSize > 0 && `… (${plural(message.fullSize, 'byte')} in all)`),
  ]));
}

function evidenceOf(entries) {
  const lines = entries.map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return lines.length > 0 && [heading('Evidence'), make('pre', { tabindex: 0 }, lines.join('\n'))];
}

function exampleOf(finding) {
  const chaos = (finding.misbehaviours ?? []).map((deed) => make('p', null,
    `${deed.agentId}, ${duration(deed.msBefore)} before: ${deed.detail}${deed.action ? ` on ${deed.action}` : ''}`));
  return make('div', null,
    make('p', null, finding.description),
    chaos.length > 0 && [heading('Recent chaos, which may be unrelated'), chaos],
    Array.isArray(finding.metadata.turns) && finding.metadata.turns[0]?.agent && table(['Place', 'Agent', 'Turn'], finding.metadata.turns.map((turn) => [turn?.place, turn?.agent, turn?.text])),
    evidenceOf(Object.entries(finding.metadata).filter(([key]) => !finding.metadata.turnNumbers || !key.startsWith('turn'))),
    finding.context.length > 0 && [heading(`Last messages of ${finding.agentId}`), messagesOf(finding)]);
}

function commandOf(group) {
  const text = make('pre', null, group.command);
  async function copy(event) {
    const button = event.target;
    getSelection().selectAllChildren(text);
    button.textContent = await navigator.clipboard?.writeText(group.command).then(() => 'Copied', () => null) ?? 'Selected';
  }
  return [heading('To see it again'), make('div', { class: 'command' }, text, make('button', { click: copy }, 'Copy'))];
}

function bodyOf(group, examples, describe) {
  const label = (finding) => [finding.agentId, data.startedAt && `at ${duration(finding.timestamp - data.startedAt)}`].filter(Boolean).join(' ');
  const place = make('div', null, examples.length ? describe(examples[0]) : make('p', null, 'Its examples are in the JSON report.'));
  const change = (event) => place.replaceChildren(describe(examples[event.target.selectedIndex]));
  return make('div', null,
    group.ignored && make('p', null, make('b', null, 'Ignored: '), group.ignored),
    place, group.command && commandOf(group),
    make('p', { class: 'soft' }, examples.length > 1
      ? make('label', null, 'Example ', make('select', { change }, examples.map((finding) => make('option', null, label(finding) || finding.id))))
      : examples.map(label), ` ${group.category}/${group.rule} · fingerprint `, make('code', null, group.fingerprint)));
}

function groupOf(group, examples, describe) {
  // A hunt reports each cause once, so the count says nothing there.
  const steps = examples[0]?.metadata.steps;
  const size = data.hunt ? steps && plural(steps.length, 'step') : plural(group.count, 'time');
  const first = data.startedAt && `first at ${duration(group.timestamp - data.startedAt)}`;
  const node = make('details', { class: `card group ${toneOf(group)}`, id: `group-${group.fingerprint}` },
    make('summary', null,
      make('span', { class: 'badge' }, group.ignored ? `${group.severity}, ignored` : group.severity),
      make('b', null, group.title, group.kind && ` (${group.kind})`),
      make('span', { class: 'soft' }, [size, group.agents > 0 && plural(group.agents, 'agent'), first].filter(Boolean).join(' · '))));
  node.addEventListener('toggle', () => node.append(bodyOf(group, examples, describe)), { once: true });
  const words = [group.title, group.kind, group.category, group.rule, group.fingerprint, ...examples.flatMap((finding) => [finding.description, finding.agentId])];
  return { group, node, words: words.join(' ').toLowerCase() };
}

function filtersFor(entries) {
  const hidden = new Set();
  const status = make('span', { class: 'soft', role: 'status' });
  const search = make('input', { type: 'search', placeholder: 'Filter by text, agent or fingerprint', 'aria-label': 'Filter findings', input: apply });
  const categories = [...new Set(entries.map(({ group }) => group.category))].sort();
  const detector = make('select', { 'aria-label': 'Detector', change: apply }, ['All detectors', ...categories].map((name) => make('option', null, name)));

  function apply() {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const entry of entries) {
      entry.node.hidden = hidden.has(toneOf(entry.group)) || !words.every((word) => entry.words.includes(word)) ||
        (detector.selectedIndex > 0 && entry.group.category !== detector.value);
    }
    status.textContent = `${entries.filter(({ node }) => !node.hidden).length} of ${entries.length} shown`;
  }

  function switchFor(tone) {
    const total = entries.filter(({ group }) => toneOf(group) === tone).length;
    function click(event) {
      if (!hidden.delete(tone)) hidden.add(tone);
      event.target.setAttribute('aria-pressed', !hidden.has(tone));
      apply();
    }
    return total > 0 && make('button', { class: tone, 'aria-pressed': true, click }, `${tone} ${total}`);
  }

  apply();
  return make('div', { class: 'filters' }, ['crash', 'bug', 'jank', 'warning', 'ignored'].map(switchFor), detector, search, status);
}

/* `describe` makes the body of one finding. */
function findingsSection(describe = exampleOf) {
  if (!data.groups.length) {
    const checks = data.detectors.reduce((sum, detector) => sum + detector.checks, 0);
    return section('Findings', card(null, checks ? `None, in ${plural(checks, 'check')}.` : 'None, but nothing was checked.'));
  }
  const examples = new Map(data.groups.map((group) => [group.fingerprint, []]));
  for (const finding of data.findings) examples.get(finding.fingerprint)?.push(finding);
  const entries = data.groups.map((group) => groupOf(group, examples.get(group.fingerprint), describe));
  const openLinked = () => entries.filter(({ node }) => `#${node.id}` === location.hash).forEach(({ node }) => Object.assign(node, { open: true, hidden: false }));
  addEventListener('hashchange', openLinked);
  entries[0].node.open = !location.hash;
  openLinked();
  return section('Findings', filtersFor(entries), entries.map(({ node }) => node),
    data.groupsOmitted > 0 && make('p', null, `${plural(data.groupsOmitted, 'lesser group')} are only in the JSON report.`));
}
