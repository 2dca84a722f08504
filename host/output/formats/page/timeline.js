/* A run's turns from left to right, with a lane for each agent and its loops marked. */
/* global make, shape, card, count, plural, soft */
/* exported timelineCard */

const LANE = 34, STEP = 18, MOST_LANES = 40, NAME_LETTERS = 18;

function timelineCard(run, title) {
  const turns = run.timeline;
  const names = [...new Set(turns.flatMap((turn) => [turn.agent, ...turn.to]))].slice(0, MOST_LANES);
  const loops = run.findings.map((finding) => finding.metadata.turnNumbers ?? []).filter((numbers) => numbers.length > 0);
  const marked = new Set(loops.flat());
  const x = (number) => number * STEP, y = (name) => (names.indexOf(name) + 0.5) * LANE;
  const width = x(turns.length + 1), height = names.length * LANE;
  const status = make('p', { class: 'soft', role: 'status' }, 'Point at a turn, or tab to one of a loop, to read it.');

  function markOf(turn, i) {
    const [cx, cy] = [x(i + 1), y(turn.agent)];
    const words = `Line ${turn.line}: ${turn.agent}${turn.tool ? ` calls ${turn.tool}` : turn.to.length ? ` → ${turn.to.join(', ')}` : ''}: ${turn.text}`;
    const tell = () => status.replaceChildren(make('span', null, words));
    return names.includes(turn.agent) && shape('g', { class: `turn${marked.has(i + 1) ? ' bug' : ''}`, tabindex: marked.has(i + 1) ? 0 : null, pointerenter: tell, focus: tell },
      turn.to.filter((name) => names.includes(name)).map((name) => shape('path', { class: turn.inferred ? 'inferred' : null, d: `M${cx} ${cy}V${y(name)}m-3 0h6` })),
      turn.tool ? shape('rect', { x: cx - 5, y: cy - 5, width: 10, height: 10 }) : shape('circle', { cx, cy, r: 5 }));
  }

  const lanes = shape('svg', { style: `width:${width}px`, height, role: 'group', 'aria-label': 'Timeline' },
    loops.map((numbers) => shape('rect', { class: 'span', x: x(numbers[0] - 0.5), y: 0, width: x(numbers.at(-1) - numbers[0] + 1), height })),
    names.map((name) => shape('path', { class: 'lane', d: `M0 ${y(name)}H${width}` })), turns.map(markOf));
  const scroller = make('div', { class: 'scroll', tabindex: 0 }, lanes);
  requestAnimationFrame(() => scroller.scrollTo(x(loops[0]?.[0] ?? 0) - 5 * STEP, 0));
  const label = (name) => make('span', { title: name, style: `line-height:${LANE}px` }, [...name].length > NAME_LETTERS ? `${[...name].slice(0, NAME_LETTERS - 1).join('')}…` : name);
  return card(title, make('div', { class: 'timeline' }, make('div', { class: 'names' }, names.map(label)), scroller), status,
    soft(`A circle is a signal, a square a tool call, and a dashed line an inferred receiver.${loops.length ? ' Loops are red.' : ''}${
      run.turns > turns.length ? ` These are the first ${count(turns.length)} of ${plural(run.turns, 'turn')}.` : ''}`));
}
