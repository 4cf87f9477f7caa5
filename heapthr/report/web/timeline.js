// The live heap over time, stacked by thread. A drag selects a span; a click, all up to then.
// Figures are exact only at snapshots, so both ends move to the nearest one.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const timeline = { plot: null, bands: [] };

const momentName = ({ name, time }) => (name ? `${name} (${formatTime(time)})` : formatTime(time));
const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(name);

// One band for each thread that has a colour, and one for the rest. A thread alone shows its own
// highest value in each bin; several show what they held when the process was at its highest.
function makeBands(threads) {
  const { time, atHigh, high } = data.timeline;
  const source = threads.length === 1 ? high : atHigh;
  const groups = groupBy(threads, (thread) => Math.min(thread, PALETTE.length));
  return [...groups].map(([first, members]) => {
    const values = new Float64Array(time.length);
    for (const thread of members) {
      const { bins, bytes } = source[thread];
      bins.forEach((bin, i) => {
        for (let at = bin; at < (bins[i + 1] ?? time.length); at++) values[at] += bytes[i];
      });
    }
    const name = () =>
      members.length > 1
        ? el("span", {}, swatch(OTHER_COLOUR), `${formatCount(members.length)} other threads`)
        : threadName(members[0]);
    return { members, values, name, colour: threadColour(first) };
  });
}

function nearestMoment(time) {
  const distances = data.moments.map((moment) => Math.abs(moment.time - time));
  return distances.indexOf(Math.min(...distances));
}

// A drag that would snap to a single moment takes the step that its middle lies in.
function spanOfDrag(from, to) {
  const [first, last] = [nearestMoment(from), nearestMoment(to)];
  if (first < last) return [first, last];
  const next = data.moments.findIndex((moment) => moment.time > (from + to) / 2);
  const end = next < 0 ? data.moments.length - 1 : Math.max(next, 1);
  return [end - 1, end];
}

function drawMarks(plot) {
  const { ctx, bbox } = plot;
  const scale = devicePixelRatio;
  const xOf = (time) => Math.round(plot.valToPos(time, "x", true));
  const bottom = bbox.top + bbox.height;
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
  for (const { time } of data.moments) ctx.fillRect(xOf(time), bottom, scale, 4 * scale);

  ctx.font = `${11 * scale}px system-ui, sans-serif`;
  ctx.textAlign = "left";
  ctx.textBaseline = "bottom";
  const taken = [];
  for (const { name, time } of data.timeline.marks) {
    const x = xOf(time);
    const width = Math.min(ctx.measureText(name).width, 200 * scale);
    const left = Math.min(Math.max(x - width / 2, bbox.left), bbox.left + bbox.width - width);
    if (taken.some(([from, to]) => left < to + 8 * scale && from < left + width + 8 * scale))
      continue;
    taken.push([left, left + width]);
    ctx.fillText(name, left, bbox.top - 3 * scale, width);
    for (let y = bbox.top; y < bottom; y += 6 * scale) ctx.fillRect(x, y, scale, 3 * scale);
  }
  ctx.restore();
}

function showTimelineTip(plot) {
  const { left, top } = plot.cursor;
  if (left < 0) return hideTip();
  const time = plot.posToVal(left, "x");
  const bin = Math.max(
    0,
    data.timeline.time.findLastIndex((start) => start <= time),
  );
  const held = timeline.bands.filter((band) => band.values[bin]).reverse();
  const total = held.reduce((sum, band) => sum + band.values[bin], 0);
  const line = (name, bytes) =>
    el("div", { className: "pair" }, name, el("span", {}, formatBytes(bytes)));
  const box = plot.over.getBoundingClientRect();
  showTip(
    box.left + left,
    box.top + top,
    el("b", {}, line(formatTime(time), total)),
    ...held.map((band) => line(band.name(), band.values[bin])),
  );
}

// Ticks at round numbers of KiB, MiB and so on.
const BYTE_STEPS = [0, 1, 2, 3, 4].flatMap((power) =>
  [1, 2, 5, 10, 20, 50, 100, 200, 500].map((step) => step * 1024 ** power),
);

function plotOptions(width) {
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
    padding: [20, 22, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: data.moments.length > 1, setScale: false },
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
      { ...axis, size: 62, grid, incrs: BYTE_STEPS, values: byteLabels },
    ],
    series: [
      {},
      ...[...timeline.bands].reverse().map(({ colour }) => ({
        fill: colour,
        width: 0,
        points: { show: false },
        paths: uPlot.paths.stepped({ align: 1 }),
      })),
    ],
    hooks: { draw: [drawMarks], setCursor: [showTimelineTip] },
  };
}

function listenForSpans(plot) {
  const timeAt = (event) =>
    plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x");
  plot.over.addEventListener("mousedown", (down) => {
    if (down.button !== 0) return;
    document.addEventListener(
      "mouseup",
      (up) => {
        const [from, to] = [timeAt(down), timeAt(up)].sort((a, b) => a - b);
        const dragged = Math.abs(up.clientX - down.clientX) > 3;
        selectSpan(dragged ? spanOfDrag(from, to) : [0, Math.max(1, nearestMoment(to))]);
      },
      { once: true },
    );
  });
}

function drawTimeline() {
  const draggable = data.moments.length > 1;
  if (timeline.plot) timeline.plot.destroy();
  hideTip();
  fill(
    "timeline",
    data.compared
      ? "Of the newer profile alone."
      : "Drag to select a window, or click for a moment. Both snap to the ticks of snapshots.",
  );
  const threads = data.threads
    .map((_, thread) => thread)
    .filter((thread) => data.timeline.high[thread].bins.length);
  timeline.bands = makeBands(threads.filter(isSelected));

  // The highest sum is painted first, and each lower one over it.
  let sums = new Float64Array(data.timeline.time.length);
  const stacked = timeline.bands.map(
    ({ values }) => (sums = sums.map((sum, bin) => sum + values[bin])),
  );
  const body = document.querySelector("#timeline .body");
  timeline.plot = new uPlot(
    plotOptions(body.clientWidth),
    [data.timeline.time, ...stacked.reverse()],
    body,
  );
  if (draggable) listenForSpans(timeline.plot);

  const entry = ({ members, name }) =>
    el(
      "button",
      {
        className: members.some(isSelected) ? "" : "off",
        onclick: (event) => selectThreads(members, event),
      },
      name(),
    );
  document.querySelector("#timeline .legend").replaceChildren(...makeBands(threads).map(entry));
}
