// The flame graph. Its tree is built anew for each zoom, and only as far as there are pixels to
// show it, so drawing costs the same for any size of profile.
//
// A path is a list of steps: a function's row of data.names, or ~thread for a thread.
// In a difference, a box is as wide as what grew and what shrank below it together.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const NARROWEST_PX = 2;
const ROW_PX = 19;
const functionPaths = [];

function functionPath(row) {
  return (functionPaths[row] ??= stackOf(row).map((frame) => data.frames.name[frame]));
}

// The step at `depth` of a site's path, or undefined past its end.
function stepOf(row, depth) {
  if (!state.merged && depth-- === 0) return ~leaderOf(data.sites.thread[row]);
  const path = functionPath(row);
  return path[state.reversed ? depth : path.length - 1 - depth];
}

const isPruned = (row) => functionPath(row).includes(data.prunedName);
const rootName = ({ label, poolName }) => (state.threads.size !== 1 && poolName) || label;
const stepName = (step) => (step < 0 ? rootName(data.threads[~step]) : data.names[step]);
const isInFocus = (row) => state.focus.every((step, depth) => stepOf(row, depth) === step);

// Sites that differ only in their lines are one box, and a box shows their net change.
function netOfEqualPaths(rows, values) {
  const nets = new Float64Array(values.length);
  const { path, thread } = data.sites;
  const groups = groupBy(
    rows,
    (row) => path[row] * data.threads.length + (state.merged ? 0 : leaderOf(thread[row])),
  );
  for (const group of groups.values()) nets[group[0]] = sumOf(group, values);
  return nets;
}

function buildTree(rows, values, width) {
  const value = weightOf(rows, values);
  const least = (value * NARROWEST_PX) / width;
  const root = { name: "all", depth: 0, levels: 1, rows, value, net: sumOf(rows, values) };
  for (const pending = [root]; pending.length;) {
    const parent = pending.pop();
    parent.children = [];
    root.levels = Math.max(root.levels, parent.depth + 1);
    for (const [step, own] of groupBy(parent.rows, (row) => stepOf(row, parent.depth))) {
      const value = weightOf(own, values);
      if (step === undefined || value < least) continue;
      const net = sumOf(own, values);
      parent.children.push({
        name: stepName(step),
        step,
        depth: parent.depth + 1,
        rows: own,
        value,
        net,
      });
    }
    parent.children.sort((a, b) => b.value - a.value);
    pending.push(...parent.children);
  }
  return root;
}

// What is typed is a regular expression, or plain text where it is not a valid one.
function searchMatches() {
  const text = byId("search").value;
  if (!text) return null;
  let pattern = null;
  try {
    pattern = new RegExp(text, "i");
  } catch {}
  return data.names.map(
    (name) => name.toLowerCase().includes(text.toLowerCase()) || pattern?.test(name),
  );
}

function matchedText(matches, rows, values, whole) {
  const found = rows.filter((row) => functionPath(row).some((name) => matches[name]));
  const amount = formatValue(sumOf(found, values), metric());
  const limit = rows.some(isPruned) ? ", outside pruned frames" : "";
  return `${amount} matched (${formatShare(weightOf(found, values), whole)})${limit}`;
}

function boxColour(box, matches) {
  if (matches?.[box.step]) return "#e879f9";
  if (isChange(metric())) {
    const lightness = 92 - (17 * Math.abs(box.net)) / box.value;
    return box.net
      ? `hsl(${box.net > 0 ? 6 : 212} ${matches ? 35 : 85}% ${lightness}%)`
      : "#d9dde2";
  }
  if (box.step < 0) return `color-mix(in srgb, ${threadColour(~box.step)} 70%, white)`;
  if (box.step === undefined || box.step === data.prunedName) return "#d9dde2";
  // A frame with no name is pale, so that the others stand out.
  if (/0x[0-9a-f]+$/.test(box.name)) return "#f1e3d0";
  let hash = 0;
  for (const character of box.name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return `hsl(${16 + (hash % 32)} ${matches ? 35 : 88}% ${70 + (hash % 11)}%)`;
}

function showBoxTip(event, box, whole) {
  const counter = metric();
  const [grew, shrank] = [(box.value + box.net) / 2, (box.net - box.value) / 2];
  showTip(
    event.clientX,
    event.clientY,
    el("b", { className: "code" }, box.name),
    el(
      "div",
      {},
      `${formatValue(box.net, counter)} `,
      muted(`${formatExact(box.net, counter)}, ${formatShare(box.value, whole)} of the selection`),
    ),
    grew &&
      shrank &&
      el("div", {}, `${formatValue(grew, counter)} and ${formatValue(shrank, counter)}`),
  );
}

function drawFlame() {
  const counter = metric();
  const gross = column(data.sites, counter.key);
  const values = isChange(counter)
    ? netOfEqualPaths(selectedRows(data.sites, gross), gross)
    : gross;
  const all = selectedRows(data.sites, values);
  if (!all.some(isInFocus)) state.focus = [];
  const rows = all.filter(isInFocus);
  const whole = weightOf(all, values);

  const matches = searchMatches();
  byId("matched").textContent = matches ? matchedText(matches, rows, values, whole) : "";
  byId("unzoom").hidden = state.focus.length === 0;

  const colours = isChange(counter) ? " Red grew and blue shrank." : "";
  hideTip();
  fill(
    "flame",
    `${metricCaption()}${colours} Click a box to zoom.`,
    !rows.length && nothing(NO_SITE),
  );
  if (!rows.length) return;

  const body = document.querySelector("#flame .body");
  const tree = buildTree(rows, values, body.clientWidth);
  const chart = flamegraph
    .default()
    .width(body.clientWidth)
    .height(tree.levels * ROW_PX)
    .cellHeight(ROW_PX)
    .inverted(true)
    .transitionDuration(0)
    .tooltip(
      Object.assign(() => {}, {
        show: (event, node) => showBoxTip(event, node.data, whole),
        hide: hideTip,
      }),
    )
    .setColorMapper((node) => boxColour(node.data, matches));
  d3.select(body).datum(tree).call(chart);
  // Whatever its duration, the library grows new boxes from nothing, and a quick click would miss.
  for (const box of body.querySelectorAll("g.frame"))
    box.querySelector("rect").style.width = `${box.getAttribute("width")}px`;
  d3.select(body)
    .selectAll("g.frame")
    .classed("fade", (node) => node.depth < state.focus.length)
    .on("click", (_, node) => {
      state.focus = node
        .ancestors()
        .reverse()
        .slice(1)
        .map((box) => box.data.step);
      drawFlame();
      drawSites();
    });
}

function listenToFlameTools() {
  byId("merge").onchange = (event) => select({ merged: event.target.checked, focus: [] });
  byId("reverse").onchange = (event) => select({ reversed: event.target.checked, focus: [] });
  byId("unzoom").onclick = () => select({ focus: [] });
  byId("search").oninput = drawFlame;
}
