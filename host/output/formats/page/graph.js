/* Agents round a circle, with those who talk most side by side, so that no label hides another. */
/* global data, make, shape, card, count, plural */
/* exported graphCard, ringOf, reportedLoops */

const MOST_NODES = 240, MOST_EDGES = 500, MOST_LOOPS = 40, LABEL_LETTERS = 18;

/* Returns a cycle's agents, without the repeated first agent that a cycle of two lists. */
const ringOf = (route) => (route.length > 1 && route[0] === route.at(-1) ? route.slice(0, -1) : route);

/* Taking turns makes cycles too, so only those that a finding names are loops. */
function reportedLoops() {
  const loops = new Map();
  for (const { category, rule, metadata: { agents, signalTypes, laps } } of data.findings) {
    const key = JSON.stringify([agents, signalTypes]);
    if (category === 'deadlock' && agents?.length && !loops.get(key)?.stalled) loops.set(key, { agents, signalTypes, laps, stalled: rule === 'stalled_loop' });
  }
  return [...loops.values()].sort((a, b) => b.stalled - a.stalled || b.laps - a.laps);
}

function linksAmong(names) {
  const links = new Map();
  for (const { from, to, count: times, inferred = false } of data.graph.edges) {
    if (!names.has(from) || !names.has(to)) continue;
    const key = JSON.stringify([from, to]);
    links.set(key, { from, to, times: times + (links.get(key)?.times ?? 0), inferred: inferred && (links.get(key)?.inferred ?? true) });
  }
  return [...links.values()].sort((a, b) => b.times - a.times);
}

/* Chains are joined by their heaviest links first, so each team ends up in one stretch. */
function seatingOf(names, links) {
  const chains = new Map([...names].map((name) => [name, [name]]));
  for (const { from, to } of links) {
    const [left, right] = [chains.get(from), chains.get(to)];
    if (left === right) continue;
    if (left.indexOf(from) < left.length / 2) left.reverse();
    if (right.indexOf(to) > right.length / 2) right.reverse();
    for (const name of right) chains.set(name, left).get(name).push(name);
  }
  return [...new Set(chains.values())].flat();
}

function graphCard() {
  const found = reportedLoops(), loops = found.slice(0, MOST_LOOPS);
  const agents = new Map(data.cost.agents.map((agent) => [agent.agentId, agent]));
  const names = new Set([...new Set([...loops.flatMap((loop) => loop.agents), ...agents.keys()])].slice(0, MOST_NODES));
  const links = linksAmong(names), seats = seatingOf(names, links);
  const crowded = seats.length > 24, radius = Math.max(170, seats.length * 1.95), half = radius + 135;
  const angles = new Map(seats.map((name, i) => [name, (2 * Math.PI * i) / seats.length - Math.PI / 2]));
  const at = (name, distance) => [Math.cos(angles.get(name)) * distance, Math.sin(angles.get(name)) * distance];
  const busiest = Math.max(1, ...data.cost.agents.slice(0, 1).map((agent) => agent.signalsSent));
  const parts = [], status = make('p', { class: 'soft', role: 'status' });
  const part = (node, ...touches) => parts[parts.push({ node, touches }) - 1].node;

  function curve(from, to) {
    const [[x1, y1], [x2, y2]] = [at(from, radius - (crowded ? 6 : 13)), at(to, radius - (crowded ? 6 : 13))];
    if (from === to) return `M${x1} ${y1}C${x1 * 0.8 - y1 / 9} ${y1 * 0.8 + x1 / 9} ${x1 * 0.8 + y1 / 9} ${y1 * 0.8 - x1 / 9} ${x2} ${y2}`;
    const pull = 0.44 * (1 - Math.hypot(x2 - x1, y2 - y1) / radius / 2.4);
    return `M${x1} ${y1}Q${(x1 + x2) * pull + (y2 - y1) / 12} ${(y1 + y2) * pull - (x2 - x1) / 12} ${x2} ${y2}`;
  }

  function focusOn(name) {
    const near = new Set(parts.filter(({ touches }) => touches.includes(name)).flatMap(({ touches }) => touches));
    drawing.classList.toggle('focused', name !== null);
    for (const { node, touches } of parts) node.classList.toggle('near', touches.length > 1 ? touches.includes(name) : near.has(touches[0]));
    const agent = agents.get(name);
    status.replaceChildren(make('span', null, agent
      ? `${name} sent ${count(agent.signalsSent)} and received ${count(agent.signalsReceived)}.`
      : 'Point at an agent, or tab to the graph and use the arrow keys, to see only its links.'));
  }

  function nodeOf(name, i) {
    const degrees = (angles.get(name) * 180) / Math.PI, flipped = degrees > 90;
    const loop = loops.find((one) => one.agents.includes(name));
    const size = Math.sqrt((agents.get(name)?.signalsSent ?? 0) / busiest);
    const label = [...name].length > LABEL_LETTERS ? `${[...name].slice(0, LABEL_LETTERS - 1).join('')}…` : name;
    const [cx, cy] = at(name, radius), [x, y] = at(name, radius + (crowded ? 9 : 20));
    function keydown(event) {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (move) nodes.at((i + move) % nodes.length).focus();
    }
    return part(shape('g', {
      class: `node ${!loop ? '' : loop.stalled ? 'bug' : 'jank'}`, tabindex: i ? -1 : 0, keydown,
      pointerenter: () => focusOn(name), focus: () => focusOn(name), pointerleave: () => focusOn(null), blur: () => focusOn(null),
    }, shape('title', null, name), shape('circle', { cx, cy, r: crowded ? 2.5 + 3.5 * size : 5 + 8 * size }),
    shape('text', {
      transform: `translate(${x} ${y}) rotate(${!crowded ? 0 : flipped ? degrees + 180 : degrees})`, dy: 4,
      'text-anchor': !crowded && Math.abs(x) < 1 ? 'middle' : flipped ? 'end' : 'start', style: crowded ? null : 'font-size:13px',
    }, label)), name);
  }

  const arrow = (id, colour) => shape('marker', { id, viewBox: '0 0 8 8', refX: 7, refY: 4, markerWidth: crowded ? 6 : 9, markerHeight: 9, markerUnits: 'userSpaceOnUse', orient: 'auto' },
    shape('path', { d: 'M0 0L8 4L0 8z', fill: `var(--${colour})` }));
  const edges = links.slice(0, MOST_EDGES).reverse().map(({ from, to, times, inferred }) => part(shape('path', {
    class: inferred ? 'edge inferred' : 'edge', d: curve(from, to), 'stroke-width': 0.7 + 2.3 * (times / links[0].times),
    'stroke-opacity': crowded ? 0.25 : 0.5, 'marker-end': crowded ? null : 'url(#arrow)',
  }, shape('title', null, `${from} → ${to}: ${plural(times, 'signal')}${inferred ? ', inferred' : ''}`)), from, to));
  const laps = [...loops].reverse().flatMap(({ agents: route, stalled }) => ringOf(route).map((from, i, ring) => [from, ring[(i + 1) % ring.length]])
    .filter((pair) => pair.every((name) => names.has(name)))
    .map((pair) => part(shape('path', { class: `loop ${stalled ? 'bug' : 'jank'}`, d: curve(...pair), 'marker-end': `url(#arrow-${stalled ? 'bug' : 'jank'})` }), ...pair)));
  const nodes = seats.map(nodeOf), tall = crowded ? half : radius + 45;
  const drawing = shape('svg', { class: 'graph', viewBox: `${-half} ${-tall} ${2 * half} ${2 * tall}`, style: `max-width:${2.2 * half}px`, role: 'group', 'aria-label': 'Who talks to whom' },
    shape('defs', null, arrow('arrow', 'soft'), arrow('arrow-bug', 'bug'), arrow('arrow-jank', 'jank')), edges, laps, nodes);
  const key = (colour, text) => make('span', null, make('i', { style: `background:var(--${colour})` }), text);
  const isCut = names.size < agents.size || links.length > MOST_EDGES || data.edgesOmitted > 0 || loops.length < found.length;
  focusOn(null);
  return card(null, make('div', { class: 'legend soft' }, key('bug', 'a loop that goes nowhere'), key('jank', 'an argument in a circle'), key('soft', 'signals, dashed if inferred'),
    isCut && `Drawn: ${plural(names.size, 'agent')} of ${count(agents.size)}, the ${plural(edges.length, 'busiest link')} and ${plural(loops.length, 'loop')}.`),
  status, make('div', { class: 'drawing' }, drawing));
}
