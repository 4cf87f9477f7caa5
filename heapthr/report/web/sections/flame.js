// The flame graph. Its tree is built anew for each zoom, and only as far as there are pixels to
// show it, so drawing costs the same for any size of profile.
//
// A box's `weight` is its sum, and in a difference what grew and what shrank below it together.
// Its `value`, which the library turns into a width, is the part of that inside the zoom.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const NARROWEST_PX = 2;
const LABELLED_PX = 35; // The library hides the labels of narrower boxes; removing them spares their layout.
const ROW_PX = 19;
const MOST_MATCHES = 8;
const [FOUND, GREY] = ["#e879f9", "#d9dde2"];

// Sites that differ only in their lines are one box, and a box shows their net change.
function netOfEqualPaths({ rows, values, ownerOf }) {
  const nets = new Float64Array(values.length);
  const groups = groupBy(rows, (row) => data.sites.path[row] * data.threads.length + ownerOf(row));
  for (const group of groups.values()) nets[group[0]] = sumOf(group, values);
  return nets;
}

// Boxes are ordered by their weight; but a pool's sum of peaks, by its largest member.
function rankOf(box, values) {
  if (box.step >= 0 || metric().key !== THREAD_PEAK) return box.weight;
  const byThread = groupBy(box.rows, (row) => data.sites.thread[row]);
  return Math.max(...[...byThread.values()].map((rows) => weightOf(rows, values)));
}

function buildTree(paths, values, found, width) {
  const { rows, stepOf, frameOf, stepName, isInZoom } = paths;
  const zoomed = weightOf(rows.filter(isInZoom), values);
  const least = (zoomed * NARROWEST_PX) / width;
  function makeBox(name, path, rows) {
    const [weight, net] = [weightOf(rows, values), sumOf(rows, values)];
    const value = path.length < state.zoom.length ? zoomed : weight;
    return { name, path, step: path.at(-1), rows, weight, net, value, children: [] };
  }
  const root = makeBox(isSumOfPeaks() ? "sum of the threads' separate peaks" : "all", [], rows);
  root.levels = 1;
  for (const pending = [root]; pending.length;) {
    const parent = pending.pop();
    const depth = parent.path.length;
    root.levels = Math.max(root.levels, depth + 1);
    for (const [step, own] of groupBy(parent.rows, (row) => stepOf(row, depth))) {
      if (step === undefined || (depth < state.zoom.length && step !== state.zoom[depth])) continue;
      if (weightOf(own, values) < least) {
        parent.hidesFound ||=
          found && own.some((row) => depthOfMatch(paths, row, found, depth) >= 0);
        continue;
      }
      const box = makeBox(stepName(step), [...parent.path, step], own);
      box.found = found && own.some((row) => found[frameOf(row, depth)]);
      box.isLabel = isLabel(frameOf(own[0], depth));
      box.rank = rankOf(box, values);
      parent.children.push(box);
    }
    parent.children.sort((a, b) => b.rank - a.rank);
    pending.push(...parent.children);
  }
  return root;
}

// The first depth, from `first` on, at which a site's path has a frame that is `found`; or -1.
function depthOfMatch({ stepOf, frameOf }, row, found, first = 0) {
  for (let depth = first; stepOf(row, depth) !== undefined; depth++) {
    if (found[frameOf(row, depth)]) return depth;
  }
  return -1;
}

// A button for each of the largest functions that were found, which zooms to its largest site.
function matchButtons(paths, rows, found) {
  const byName = new Map();
  for (const row of rows) {
    const frames = stackOf(row).filter((frame) => found[frame]);
    for (const name of new Set(frames.map((frame) => data.frames.name[frame]))) {
      byName.has(name) ? byName.get(name).push(row) : byName.set(name, [row]);
    }
  }
  const matches = [...byName].map(([name, own]) => ({
    name,
    own,
    value: sumOf(own, paths.values),
  }));
  function button({ name, own, value }) {
    function onclick() {
      const row = largestOf(own, paths.values);
      const named = found.map((isFound, frame) => isFound && data.frames.name[frame] === name);
      const length = depthOfMatch(paths, row, named) + 1;
      select({ zoom: Array.from({ length }, (_, depth) => paths.stepOf(row, depth)) });
    }
    const properties = { key: `match${name}`, className: "chip", title: "Zoom to it", onclick };
    return el(
      "button",
      properties,
      code(data.names[name]),
      " ",
      muted(formatValue(value, metric())),
    );
  }
  const more =
    matches.length > MOST_MATCHES &&
    muted(`and ${formatCount(matches.length - MOST_MATCHES)} more`);
  return [...matches.sort(bySize).slice(0, MOST_MATCHES).map(button), more];
}

function searchResult(paths, found) {
  const { values } = paths;
  const rows = paths.rows.filter((row) => hasFound(row, found));
  const limit = paths.rows.some(isPruned) ? ", outside pruned frames" : "";
  const share = formatShare(weightOf(rows, values), weightOf(paths.rows, values));
  const text = rows.length
    ? `${formatValue(sumOf(rows, values), metric())} matched (${share})${limit}`
    : found.includes(true)
      ? "What matches has none of this metric in the selection. Try Allocated."
      : `No function or file matches${limit}.`;
  const summary = el("span", { id: "matched", role: "status" }, text);
  return el("div", { className: "matches" }, summary, ...matchButtons(paths, rows, found));
}

// All colours are pale, for the same dark labels in both colour schemes.
function boxColour(box, searching) {
  if (box.found) return FOUND;
  if (isChange(metric())) {
    const lightness = 92 - (17 * Math.abs(box.net)) / box.weight;
    return box.net ? `hsl(${box.net > 0 ? 6 : 212} ${searching ? 35 : 85}% ${lightness}%)` : GREY;
  }
  if (box.step < 0) return `color-mix(in srgb, ${threadColour(~box.step)} 65%, white)`;
  if (box.step === undefined || box.step === data.prunedName) return GREY;
  if (box.isLabel) return "#cfe0f7";
  // A frame with no name, or above the zoom, is paler, so that the others stand out.
  if (/0x[0-9a-f]+$/.test(box.name) || box.path.length < state.zoom.length) return "#f1e3d0";
  let hash = 0;
  for (const character of box.name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return `hsl(${16 + (hash % 32)} ${searching ? 35 : 88}% ${70 + (hash % 11)}%)`;
}

function showBoxTip(x, y, box, whole) {
  const counter = metric();
  const [grew, shrank] = [(box.weight + box.net) / 2, (box.net - box.weight) / 2];
  const threads = [...new Set(box.rows.map((row) => data.sites.thread[row]))];
  const line = (...children) => el("div", {}, ...children);
  showTip(
    x,
    y,
    el("b", { className: "code" }, box.name),
    line(
      `${formatValue(box.net, counter)} `,
      muted(`${formatExact(box.net, counter)}, ${formatShare(box.weight, whole)} of the selection`),
    ),
    grew && shrank && line(`${formatValue(grew, counter)} and ${formatValue(shrank, counter)}`),
    isSumOfPeaks(counter, threads) && line(muted("A sum of separate peaks.")),
    box.hidesFound && line(muted("The dot marks a match below it that is too narrow to draw.")),
  );
}

// The box that an arrow key leads to: the caller, the largest callee, or a neighbour in the row.
function neighbour(key, node, nodes) {
  const row = nodes.filter(({ depth }) => depth === node.depth).sort((a, b) => a.x0 - b.x0);
  const targets = {
    ArrowUp: node.parent,
    ArrowDown: node.children?.[0],
    ArrowLeft: row[row.indexOf(node) - 1],
    ArrowRight: row[row.indexOf(node) + 1],
  };
  return key in targets ? (targets[key] ?? node) : null;
}

// Only the zoomed box is a stop of the Tab key; the arrow keys reach the others.
function equipBoxes(graph, whole) {
  const groups = [...graph.querySelectorAll("g.frame")];
  const elements = new Map(groups.map((group) => [d3.select(group).datum(), group]));
  d3.selectAll(groups).on("click", null).selectAll("*").interrupt();
  for (const [node, group] of elements) {
    const box = node.data;
    // Whatever its duration, the library's transition gives a box its width and label only later.
    // Every redraw would flicker, and a quick click would miss.
    const width = Number(group.getAttribute("width"));
    const [rect, label] = group.children;
    rect.setAttribute("width", width);
    label.firstChild.textContent = box.name;
    if (width < LABELLED_PX) label.remove();
    if (box.hidesFound) {
      const dot = { cx: Math.max(0, width - 7), cy: ROW_PX / 2, r: 4 };
      const circle = d3.select(group).append("circle");
      for (const name in dot) circle.attr(name, dot[name]);
    }
    onActivate(group, () => select({ zoom: box.path }));
    const isZoomed = box.path.length === state.zoom.length;
    Object.assign(group, { tabIndex: isZoomed ? 0 : -1, role: "button", ariaLabel: box.name });
    group.classList.toggle("home", isZoomed);
    group.dataset.key = `box${box.path.join(".")}`;
    group.addEventListener("keydown", (event) => {
      const next = !event.altKey && elements.get(neighbour(event.key, node, [...elements.keys()]));
      if (!next) return;
      event.preventDefault();
      next.focus();
      const { left, bottom } = next.getBoundingClientRect();
      showBoxTip(left, bottom - 12, d3.select(next).datum().data, whole);
    });
  }
  graph.addEventListener("focusout", hideTip);
}

function drawGraph(graph, paths, values, found) {
  const tree = buildTree(paths, values, found, graph.clientWidth);
  const tooltip = Object.assign(() => {}, {
    show: (event, node) => showBoxTip(event.clientX, event.clientY, node.data, tree.weight),
    hide: hideTip,
  });
  const chart = flamegraph
    .default()
    .width(graph.clientWidth)
    .height(tree.levels * ROW_PX)
    .cellHeight(ROW_PX)
    .inverted(true)
    .transitionDuration(0)
    .tooltip(tooltip)
    .setColorMapper((node) => boxColour(node.data, found));
  d3.select(graph).datum(tree).call(chart);
  equipBoxes(graph, tree.weight);
}

let drawnZoom = "";

// A tall graph scrolls by itself. It stays where it was, unless a new zoom is out of its sight.
function keepInView(graph, scrolled) {
  graph.scrollTop = scrolled;
  const top = state.zoom.length * ROW_PX;
  const isHidden = top < graph.scrollTop - ROW_PX || top > graph.scrollTop + graph.clientHeight;
  if (isHidden && drawnZoom !== state.zoom.join()) graph.scrollTop = top - 3 * ROW_PX;
  drawnZoom = state.zoom.join();
}

function draw(section) {
  const [paths, found, signed] = [sitePaths(), foundFrames(), isChange(metric())];
  const values = signed ? netOfEqualPaths(paths) : paths.values;
  const isEmpty = !paths.rows.some((row) => values[row] && paths.isInZoom(row));
  const scrolled = section.body.querySelector(".graph")?.scrollTop ?? 0;
  const graph = el("div", { className: "graph" });
  byId("unzoom").disabled = state.zoom.length === 0;
  section.fill(
    `${metricCaption()}${signed ? " Red grew and blue shrank." : ""} Click a box to zoom.`,
    found && searchResult(paths, found),
    isEmpty ? nothing("No site has any of this metric in the selection.", signed) : graph,
  );
  if (isEmpty) return;
  drawGraph(graph, paths, values, found);
  keepInView(graph, scrolled);
}

function tools() {
  const search = searchBox("search", "Find function or file");
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") document.querySelector("#flame .matches button")?.click();
  });
  return [
    checkbox("merge", "Merge threads", { zoom: [] }),
    checkbox("reverse", "Allocating function first", { zoom: [] }),
    el("button", { id: "unzoom", onclick: () => select({ zoom: [] }) }, "Zoom out"),
    search,
  ];
}

addSection({ id: "flame", title: "Flame graph", tools, draw, fitted: true });
