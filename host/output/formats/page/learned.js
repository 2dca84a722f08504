/* What a hunt learned of the server, and which changes it tried. */
/* global data, make, count, plural, duration, table, card, section, columns, soft, byCount */
/* exported learnedSection, changesSection */

const SUBJECTS_SHOWN = 6;
const MEANINGS = new Map([
  ['private', 'Values that only their owner gets'],
  ['reveals', 'Fields that may rightly show another player’s private value'],
  ['revealed', 'Private values that honest play shows to others later'],
  ['single_use', 'Actions that succeed only once for the same thing'],
  ['roster', 'Lists that name each player in the room once'],
  ['names_actor', 'Fields that name the player who did the action'],
  ['in_snapshot', 'Things that an action makes, and that a late joiner is told of'],
  ['stays_in_room', 'Messages that never reach another room'],
  ['number', 'Fields that always hold a number'],
  ['never_negative', 'Numbers that never go below zero'],
  ['gated', 'Actions that one player is refused while another is allowed'],
  ['leaves', 'Actions by which a player leaves'],
  ['refusal', 'Messages by which the server refuses'],
  ['periodic', 'Messages that the server sends at intervals, unasked'],
  ['shared_stream', 'Periodic messages that everyone in a room gets'],
]);

function subjectsOf(subjects) {
  // A subject must be copied exactly, so a space at its edge has to show.
  const list = (some) => make('ul', { class: 'subjects' }, some.map((subject) =>
    make('li', null, make('code', null, subject && subject === subject.trim() ? subject : JSON.stringify(subject)))));
  const rest = subjects.slice(SUBJECTS_SHOWN);
  return [list(subjects.slice(0, SUBJECTS_SHOWN)),
    rest.length > 0 && make('details', null, make('summary', { class: 'soft' }, `${count(rest.length)} more`), list(rest))];
}

/* Denies a belief of this hunt. JSON and Lua quote only printable ASCII alike. */
function denialOf(beliefs) {
  const [name, subject] = beliefs.flatMap(([each, subjects]) => subjects.map((one) => [each, one]))
    .find(([each, one]) => MEANINGS.has(each) && /^[ -~]{1,80}$/.test(one)) ?? ['private', 'TYPE path.to.field'];
  return `game { beliefs = { ${name} = { [${JSON.stringify(subject)}] = false } } }`;
}

function beliefsCard() {
  const order = [...MEANINGS.keys()];
  const rank = ([name]) => (MEANINGS.has(name) ? order.indexOf(name) : order.length);
  const beliefs = Object.entries(data.hunt.beliefs).sort((a, b) => rank(a) - rank(b));
  return card('Beliefs',
    soft(beliefs.length ? 'The hunt judged the server by these. In a field’s path, * is any item.' : 'The hunt formed none.'),
    beliefs.map(([name, subjects]) => make('div', { class: 'belief' },
      make('div', null, MEANINGS.get(name), ' ', make('code', { class: 'soft' }, name)), make('div', null, subjectsOf(subjects)))),
    make('p', null, 'An adapter can deny a belief with ', make('code', null, 'false'), ', or declare one with ', make('code', null, 'true'),
      '. The subject ', make('code', null, '"*"'), ' stands for all.'),
    make('pre', null, denialOf(beliefs)));
}

function statesCard() {
  const way = (steps) => (steps.length
    ? make('details', null, make('summary', null, plural(steps.length, 'step')), make('ol', { class: 'steps' }, steps.map((step) => make('li', null, step))))
    : make('span', { class: 'soft' }, 'none kept'));
  return data.hunt.states.length > 0 && card('States reached, by the action that led there', table(['Action', '>States', 'Shortest way'],
    data.hunt.states.map((state) => [state.action, count(state.states), way(state.shortestWay)])));
}

function typesCard() {
  return data.byMessageType.length > 0 && card('Message types received', table(['Type', '>Count'],
    byCount(data.byMessageType).map((type) => [type.name, count(type.count)])));
}

function learnedSection() {
  const { honestEpisodes, roomCapacity, goneAfterDropMs } = data.hunt;
  return honestEpisodes > 0 && section('What it learned', make('div', { class: 'stack' },
    card(null, `It played ${plural(honestEpisodes, 'honest episode')}.`,
      roomCapacity !== null && ` A room holds ${plural(roomCapacity, 'player')}.`,
      goneAfterDropMs !== null && ` It gave the server ${duration(goneAfterDropMs)} to remove a player who drops.`),
    columns(typesCard(), statesCard()), beliefsCard()));
}

function changesSection() {
  const tried = data.hunt.changes.filter((change) => !change.neverTried), untried = data.hunt.changes.filter((change) => change.neverTried);
  return data.hunt.honestEpisodes > 0 && section('What it tried', columns(
    tried.length > 0 && card('Changes tried', table(['Change', '>Experiments', '>Distinct'],
      tried.map((change) => [change.name, count(change.episodes), count(change.distinct)]))),
    untried.length > 0 && card('Changes never tried', table(['Change', 'Why'], untried.map((change) => [change.name, change.neverTried])))));
}
