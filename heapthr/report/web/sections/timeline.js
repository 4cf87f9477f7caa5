// The live heap over time, stacked by thread. A drag selects a span, and a click an instant.
// Figures are exact only at snapshots, so both ends of a span move to the nearest one.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const CLICK_SLACK_PX = 4;
const [LEFT_PX, RIGHT_PX] = [62, 22]; // beside the plot
const hasMoments = data.moments.length > 1;
const drawable = [...data.threads.keys()].filter(
  (thread) => data.timeline.high[thread].bins.length,
);
const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(name);
const ends = ["From", "to"].map((label) =>
  el("select", {
    key: label,
    id: `span-${label.toLowerCase()}`,
    ariaLabel: label,
    autocomplete: "off",
  }),
);
let plot = null;
let cursorBin = 0; // where the arrow keys have moved to

// The resident set is the whole process's, so it is not drawn over a part of the heap.
addFlag("resident", Boolean(data.resident?.shown));
const drawsResident = () => data.resident && state.resident && !state.threads.size;

// One band for each group of threads that has a colour, and one for the rest.
function makeBands(threads) {
  const groups = [...groupBy(threads, (thread) => groupOf(thread).rank)].sort(([a], [b]) => a - b);
  return groups.map(([rank, drawn]) => {
    const isRest = rank === PALETTE.length && drawn.length > 1;
    const pool = groupOf(drawn[0]).members;
    const idle = (thread) => !drawable.includes(thread);
    const isWhole = !isRest && pool.every((thread) => drawn.includes(thread) || idle(thread));
    const members = isWhole ? pool : drawn;
    const name = () =>
      isRest
        ? el("span", {}, swatch(OTHER_COLOUR), `${formatCount(drawn.length)} other threads`)
        : threadsName(members);
    const values = liveSeries(drawn, threads.length === 1);
    return { rank, members, name, values, colour: threadColour(drawn[0]) };
  });
}

function nearestMoment(time) {
  const distances = data.moments.map((moment) => Math.abs(moment.time - time));
  return distances.indexOf(Math.min(...distances));
}

// A drag that would snap to a single moment takes the step that its middle lies in.
function spanOfDrag(from, to) {
  const [first, last] = [nearestMoment(from), nearestMoment(to)];
  return first < last ? [first, last] : spanAround((from + to) / 2);
}

function paintSelection(plot) {
  const { ctx, bbox } = plot;
  const scale = devicePixelRatio;
  const xOf = (time) => Math.round(plot.valToPos(time, "x", true));
  ctx.save();
  if (state.span) {
    const [from, to] = state.span.map((moment) => xOf(data.moments[moment].time));
    ctx.fillStyle = themeColour("--veil");
    ctx.fillRect(bbox.left, bbox.top, from - bbox.left, bbox.height);
    ctx.fillRect(to, bbox.top, bbox.left + bbox.width - to, bbox.height);
    ctx.fillStyle = themeColour("--accent");
    for (const x of [from, to]) ctx.fillRect(x - scale, bbox.top, 2 * scale, bbox.height);
  }
  ctx.fillStyle = themeColour("--muted");
  for (const { time } of data.moments)
    ctx.fillRect(xOf(time), bbox.top + bbox.height, scale, 4 * scale);
  ctx.restore();
}

// The starts of growth, the peak and the named snapshots, as buttons above the plot. Those that would
// overlap are left out.
function marks(width) {
  const [start, end] = [data.timeline.time[0], data.timeline.time.at(-1)];
  const taken = [];
  const onsets = data.growing
    .filter(({ mark, threads }) => mark && threads.some(isSelected))
    .map((growth) => ({ name: `grows: ${growth.mark}`, time: growth.since, growth }));
  const [peak, named] = [true, undefined].map((kind) =>
    data.timeline.marks.filter(({ isPeak }) => isPeak === kind),
  );
  return [...peak, ...onsets, ...named].flatMap(({ name, time, isPeak, growth }, i) => {
    const x = (width * (time - start)) / Math.max(1, end - start);
    const size = Math.min(7 * name.length + 8, 200);
    const left = Math.max(0, Math.min(x - size / 2, width - size));
    if (taken.some(([from, to]) => left < to && from < left + size)) return [];
    taken.push([left, left + size]);
    const onclick = () =>
      select(growth ? growthView(growth) : isPeak ? peakView() : momentView(nearestMoment(time)));
    const disabled = !hasMoments || (isPeak && !counters.has("peak_bytes"));
    const button = el("button", { key: `mark${i}`, className: "mark", disabled, onclick }, name);
    const line = el("span", { className: "mark-line" });
    if (growth) for (const part of [button, line]) part.classList.add("onset");
    Object.assign(button.style, { left: `${left}px`, width: `${size}px` });
    line.style.left = `${x}px`;
    return [button, line];
  });
}

function showHeldTip(plot, bands) {
  const { left, top } = plot.cursor;
  if (left < 0) return hideTip();
  const time = plot.posToVal(left, "x");
  const bin = binAt(time);
  const held = bands.filter((band) => band.values[bin]).reverse();
  const total = held.reduce((sum, band) => sum + band.values[bin], 0);
  const line = (name, bytes) =>
    el("div", { className: "pair" }, name, el("span", {}, formatBytes(bytes)));
  const box = plot.over.getBoundingClientRect();
  showTip(
    box.left + left,
    box.top + top,
    el("b", {}, line(formatTime(time), total)),
    ...held.map((band) => line(band.name(), band.values[bin])),
    drawsResident() && line(muted("resident"), data.resident.bytes[bin]),
  );
}

// Ticks at round numbers of KiB, MiB and so on.
const BYTE_STEPS = [0, 1, 2, 3, 4].flatMap((power) =>
  [1, 2, 5, 10, 20, 50, 100, 200, 500].map((step) => step * 1024 ** power),
);

const residentSeries = () => ({
  stroke: themeColour("--text"),
  width: 1.25,
  points: { show: false },
  paths: uPlot.paths.stepped({ align: 1 }),
});

function plotOptions(width, bands) {
  const { time } = data.timeline;
  const axis = {
    stroke: themeColour("--muted"),
    ticks: { show: false },
    font: "11px system-ui, sans-serif",
  };
  const grid = { stroke: themeColour("--line"), width: 1 };
  const byteLabels = (_, ticks) => ticks.map((bytes) => formatBytes(bytes).replace(/\.0+ /, " "));
  return {
    width,
    height: 240,
    padding: [20, RIGHT_PX, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: hasMoments, setScale: false },
    },
    scales: {
      x: { time: false, range: [time[0], Math.max(time.at(-1), time[0] + 1)] },
      y: { range: (_, low, high) => [0, Math.max(high * 1.05, 10)] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 80,
        grid: { show: false },
        values: (_, ticks) => ticks.map(formatTime),
      },
      { ...axis, size: LEFT_PX, grid, incrs: BYTE_STEPS, values: byteLabels },
    ],
    series: [
      {},
      ...[...bands].reverse().map(({ colour }) => ({
        fill: colour,
        width: 0,
        points: { show: false },
        paths: uPlot.paths.stepped({ align: 1 }),
      })),
      ...(drawsResident() ? [residentSeries()] : []),
    ],
    hooks: { draw: [paintSelection], setCursor: [(plot) => showHeldTip(plot, bands)] },
  };
}

function selectInstant(time) {
  const slack = plot.posToVal(CLICK_SLACK_PX, "x") - plot.posToVal(0, "x");
  select(viewOfInstant(time, slack));
}

function onPress(down) {
  if (down.button !== 0 || down.target.closest(".mark")) return;
  const timeAt = (event) =>
    plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x");
  function onRelease(up) {
    const [from, to] = [timeAt(down), timeAt(up)].sort((a, b) => a - b);
    if (Math.abs(up.clientX - down.clientX) < CLICK_SLACK_PX) return selectInstant(to);
    select({ ...NO_TIME, span: spanOfDrag(from, to) });
  }
  document.addEventListener("mouseup", onRelease, { once: true });
}

// The arrow keys move the cursor by a bin, or with Shift by ten. Enter and Space click there.
function onKey(event) {
  if (event.target !== plot.over || event.altKey) return;
  const { time } = data.timeline;
  const step = event.shiftKey ? 10 : 1;
  const move = { ArrowLeft: -step, ArrowRight: step, Home: -Infinity, End: Infinity }[event.key];
  const clicks = hasMoments && (event.key === "Enter" || event.key === " ");
  if (!move && !clicks) return;
  event.preventDefault();
  cursorBin = Math.max(0, Math.min(cursorBin + (move ?? 0), time.length - 2));
  const middle = (time[cursorBin] + time[cursorBin + 1]) / 2;
  if (clicks) return selectInstant(middle);
  plot.setCursor({ left: plot.valToPos(middle, "x"), top: 20 });
}

// Two lists of snapshots. An end that would cross the other takes that one along.
function tools() {
  const last = data.moments.length - 1;
  ends.forEach((list, end) => {
    const options = data.moments.map((moment, value) =>
      el("option", { value }, momentName(moment)),
    );
    list.append(...(end ? options.slice(1) : options.slice(0, last)));
    list.onchange = () => {
      const [from, to] = ends.map(({ value }) => Number(value));
      const span = from < to ? [from, to] : end ? [to - 1, to] : [from, from + 1];
      select({ ...NO_TIME, span: span[0] === 0 && span[1] === last ? null : span });
    };
  });
  afterRedraw.push(() =>
    ends.forEach((list, end) => (list.value = (state.span ?? [0, last])[end])),
  );
  return ends.map((list) => el("label", {}, `${list.ariaLabel} `, list));
}

// Who held the heap at the spike that was clicked, and what the sections below show of it.
function spikeHolders() {
  const bin = state.spike;
  const level = (band) => band.values[bin];
  const held = makeBands(drawable)
    .filter(level)
    .sort((a, b) => level(b) - level(a));
  const total = held.reduce((sum, band) => sum + level(band), 0);
  const holder = (band) =>
    el("span", { className: "holder" }, band.name(), " ", figure(level(band), BYTES));
  const below = state.span
    ? "No snapshot caught this spike, so below is all that its thread allocated around it."
    : "This spike is its thread's own peak. Below is what the thread held then.";
  return el(
    "div",
    { id: "spike" },
    el("b", {}, `${formatBytes(total)} at ${formatTime(data.timeline.time[bin])}:`),
    ...held.map(holder),
    el("p", { className: "nothing" }, below),
  );
}

const legendEntry = ({ rank, members, name }) =>
  el(
    "button",
    {
      key: `band${rank}`,
      className: members.some(isSelected) ? "" : "off",
      onclick: (event) => selectThreads(members, event),
    },
    name(),
  );

const residentEntry = () =>
  el(
    "button",
    {
      key: "resident",
      className: drawsResident() ? "" : "off",
      title: "The memory that the process has in RAM",
      ariaPressed: Boolean(drawsResident()),
      onclick: () => select({ resident: !drawsResident(), threads: new Set() }),
    },
    el("span", { className: "swatch line" }),
    "resident set",
  );

function draw(section) {
  plot?.destroy();
  const frame = el("div", { className: "plot" });
  const resident = data.resident && residentEntry();
  section.fill(
    data.compared
      ? "Of the newer profile alone."
      : "Drag to select a window between snapshots, or click to see who held the heap.",
    frame,
    el("div", { className: "legend" }, ...makeBands(drawable).map(legendEntry), resident),
    state.spike !== null && spikeHolders(),
  );

  // The highest sum is painted first, and each lower one over it.
  const bands = makeBands(drawable.filter(isSelected));
  let sums = new Float64Array(data.timeline.time.length);
  const stacked = bands.map(({ values }) => (sums = sums.map((sum, bin) => sum + values[bin])));
  const width = frame.clientWidth;
  const series = [data.timeline.time, ...stacked.reverse()];
  if (drawsResident()) series.push([...data.resident.bytes, data.resident.bytes.at(-1)]);
  plot = new uPlot(plotOptions(width, bands), series, frame);
  Object.assign(plot.over, { tabIndex: 0, onkeydown: onKey, onblur: hideTip });
  plot.over.ariaLabel = "Timeline. The arrow keys move through time, and Enter selects.";
  plot.over.dataset.key = "plot";
  plot.over.append(...marks(width - LEFT_PX - RIGHT_PX));
  if (hasMoments) plot.over.addEventListener("mousedown", onPress);
}

addSection({
  id: "timeline",
  title: "Live heap over time",
  tools: hasMoments && tools,
  draw,
  fitted: true,
});
