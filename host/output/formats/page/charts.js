/* Lines over time, with the first finding of each group marked. */
/* global data, make, shape, card, toneOf */
/* exported chart */

const COLOURS = ['one', 'two', 'three', 'four'].map((name) => `var(--${name})`);
const PLOT = { left: 62, right: 14, top: 12, bottom: 22, height: 170 };
const MOST_MARKS = 40;

function clock(ms) {
  const [hours, minutes, seconds] = [Math.floor(ms / 36e5), Math.floor(ms / 6e4) % 60, Math.round((ms % 6e4) / 100) / 10];
  const two = (number) => (number < 10 ? `0${number}` : number);
  return hours ? `${hours}:${two(minutes)}:${two(seconds)}` : `${minutes}:${two(seconds)}`;
}

/* A round step that covers `most` in at most four. */
function stepFor(most, unit) {
  const power = 10 ** Math.floor(Math.log10(most / unit / 4));
  return unit * power * [1, 2, 5, 10].find((times) => times * power * 4 >= most / unit);
}

function timeStepFor(ms, room) {
  const steps = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * 1000);
  return steps.find((step) => ms / step <= room) ?? Math.ceil(ms / room / 36e5) * 36e5;
}

function multiples(step, most) {
  return Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, i) => i * step);
}

/* A short gap only means that nothing was measured in that stretch. A long one is left open. */
function pathOf(values, x, y) {
  let last = -Infinity;
  return values.map((value, i) => {
    if (value === null) return '';
    const point = `${x(data.timeline.atMs[i]).toFixed(1)} ${y(value).toFixed(1)}`;
    const joins = i - last <= 3;
    last = i;
    return joins ? `L${point}` : `M${point}h0`;
  }).join('');
}

function markOf(group, x) {
  const at = x(Math.min(data.durationMs, Math.max(0, group.timestamp - data.startedAt)));
  return shape('a', { class: `mark ${toneOf(group)}`, href: `#group-${group.fingerprint}`, tabindex: -1 },
    shape('title', null, `${group.severity}: ${group.title}`),
    shape('line', { x1: at, x2: at, y1: PLOT.top, y2: PLOT.height - PLOT.bottom }),
    shape('path', { d: `M${at - 5} 2h10l-5 9z` }));
}

/* `series` maps labels to keys of the timeline. `least` is the lowest top that the scale may have. */
function chart(title, series, { format, least, unit = 1 }) {
  const times = data.timeline.atMs;
  const lines = Object.entries(series).map(([label, key], i) => ({ label, values: data.timeline[key], colour: COLOURS[i], shown: make('span') }))
    .filter(({ values }) => values.some((value) => value !== null));
  if (!lines.length) return null;
  const most = Math.max(least, ...lines.flatMap(({ values }) => values));
  const step = stepFor(most, unit), top = Math.ceil(most / step) * step;
  const y = (value) => PLOT.top + (1 - value / top) * (PLOT.height - PLOT.top - PLOT.bottom);
  const x = (ms) => PLOT.left + (ms / data.durationMs) * (drawing.clientWidth - PLOT.left - PLOT.right);
  const cursor = shape('line', { stroke: 'var(--ink)', y1: PLOT.top, y2: y(0), visibility: 'hidden' });
  const when = make('span');
  let index = null;

  function point(at) {
    index = at === null ? null : Math.max(0, Math.min(times.length - 1, at));
    cursor.setAttribute('visibility', index === null ? 'hidden' : 'visible');
    for (const name of ['x1', 'x2']) cursor.setAttribute(name, x(times[index ?? 0]));
    when.textContent = index === null ? 'at most' : `at ${clock(times[index])}`;
    for (const { shown, values } of lines) {
      const value = index === null ? Math.max(...values) : values[index];
      shown.textContent = ` ${value === null ? '–' : format(value)}`;
    }
  }

  function pointermove(event) {
    const distances = times.map((ms) => Math.abs(x(ms) + drawing.getBoundingClientRect().left - event.clientX));
    point(distances.indexOf(Math.min(...distances)));
  }

  function keydown(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move) point(index === null ? 0 : index + move);
  }

  const drawing = shape('svg', { height: PLOT.height, tabindex: 0, role: 'img', 'aria-label': `${title} over time. Arrow keys read the values.`, pointermove, keydown, pointerleave: () => point(null), blur: () => point(null) });
  new ResizeObserver(() => {
    if (drawing.clientWidth <= PLOT.left + PLOT.right) return;
    drawing.replaceChildren(
      ...multiples(step, top).flatMap((value) => [
        shape('line', { class: 'grid', x1: PLOT.left, x2: x(data.durationMs), y1: y(value), y2: y(value) }),
        shape('text', { x: PLOT.left - 6, y: y(value) + 4, 'text-anchor': 'end' }, format(value))]),
      ...multiples(timeStepFor(data.durationMs, drawing.clientWidth / 80), data.durationMs).map((ms) =>
        shape('text', { x: x(ms), y: PLOT.height - 5, 'text-anchor': 'middle' }, clock(ms))),
      ...data.groups.slice(0, MOST_MARKS).reverse().map((group) => markOf(group, x)),
      ...lines.map(({ values, colour }) => shape('path', { class: 'series', stroke: colour, d: pathOf(values, x, y) })),
      cursor);
    point(null);
  }).observe(drawing);
  return card(title, drawing, make('div', { class: 'legend soft' }, when,
    lines.map(({ label, colour, shown }) => make('span', null, make('i', { style: `background:${colour}` }), label, shown))));
}
