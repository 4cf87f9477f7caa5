// The sites that keep growing, each with its curve and the moment at which the growth began.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const [CURVE_WIDTH, CURVE_HEIGHT] = [150, 26];

// The live bytes of some sites at each moment, less those at the first.
function levelsOf(sites) {
  const own = new Set(sites);
  const levels = [0];
  for (const { rows, live_bytes: changes = [] } of data.sites.steps) {
    const change = changes.reduce((sum, value, i) => sum + (own.has(rows[i]) ? value : 0), 0);
    levels.push(levels.at(-1) + change);
  }
  return levels;
}

// The stretch since the growth began has the colour of growth.
function curve({ sites, span: [first, last] }) {
  const levels = levelsOf(sites);
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const [start, end] = [data.moments[0].time, data.moments.at(-1).time];
  const points = levels.map((level, i) => [
    1 + ((CURVE_WIDTH - 2) * (data.moments[i].time - start)) / (end - start),
    1 + ((CURVE_HEIGHT - 2) * (high - level)) / (high - low || 1),
  ]);
  const svg = d3.create("svg").attr("width", CURVE_WIDTH).attr("height", CURVE_HEIGHT);
  svg.append("polyline").attr("points", points.slice(0, first + 1).join(" "));
  svg.append("polyline").attr("points", points.slice(first, last + 1).join(" ")).attr("class", "rise");
  return svg.node();
}

function draw(section) {
  const items = data.growing.filter(({ threads }) => threads.some(isSelected));
  const columns = [
    { head: "Growth", className: "number current", cell: ({ bytes }) => figure(bytes, BYTES, true) },
    ...(data.margins
      ? [{ head: "Margin", className: "number", cell: ({ margin }) => marginFigure(margin, BYTES) }]
      : []),
    { head: "Rate", className: "number spare", cell: ({ pace }) => pace },
    { head: "Since", className: "number", cell: ({ since }) => formatTime(since) },
    { className: "curve spare", cell: curve },
    { head: "Thread", className: "name", cell: ({ threads }) => threadsName(threads) },
    {
      head: "Allocated by",
      className: "wide",
      cell: ({ name, label }) => el("span", {}, code(name), labelTag(label)),
    },
  ];
  const details = (item) =>
    el(
      "div",
      {},
      stackList(item.site),
      Object.assign(link({ ...growthView(item), show: "flame" }, "Show what changed since then"), {
        className: "more",
      }),
    );
  const keyOf = (item) => data.growing.indexOf(item);
  section.fill(
    "Live bytes rose, and had not levelled off. Click one for its stack.",
    items.length
      ? table("growing", columns, items, { keyOf, details, limit: 5 })
      : nothing("No site of the selected threads keeps growing."),
  );
}

addSection({ id: "growing", title: "Growing sites", present: data.growing.length > 0, draw });
