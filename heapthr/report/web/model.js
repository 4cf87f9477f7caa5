// What the reader has selected, and the sums that follow from it.
//
// Every figure comes from a ledger that Python prepared: rows with a `thread`, a column of `totals`
// for each counter, and `steps`, which hold the rows' changes from each moment to the next.
// A column that is left out is all zeros.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const data = JSON.parse(document.getElementById("data").textContent);
const counters = new Map(data.counters.map((counter) => [counter.key, counter]));

const state = {
  metric: data.metric,
  threads: new Set(), // empty for all
  span: null, // [first, last] of data.moments, or null for all that the page holds
  focus: [], // the path that the flame graph is zoomed to
  merged: false,
  reversed: false,
};

const views = [];

function select(change) {
  Object.assign(state, change);
  for (const view of views) view();
}

// A span that is chosen while a peak is shown turns to live bytes: a window has no peak.
function selectSpan(span) {
  const lacking = span && !counters.get(state.metric).stepped;
  select({ span, metric: lacking ? "live_bytes" : state.metric });
}

function selectThreads(threads, event) {
  const all = threads.every((thread) => state.threads.has(thread));
  let chosen;
  if (event.ctrlKey || event.metaKey || event.shiftKey) {
    chosen = new Set(state.threads);
    for (const thread of threads) all ? chosen.delete(thread) : chosen.add(thread);
  } else {
    chosen = new Set(all && state.threads.size === threads.length ? [] : threads);
  }
  select({ threads: chosen, focus: state.merged ? state.focus : [] });
}

const metric = () => counters.get(state.metric);
// The thread that stands for a large pool, while the selection isn't one of its members alone.
const leaderOf = (thread) =>
  state.threads.size === 1 ? thread : (data.threads[thread].pool ?? thread);
const isSelected = (thread) => state.threads.size === 0 || state.threads.has(thread);
const isAvailable = (counter) => !state.span || counter.stepped;

// Whether the counter's figures are now differences, which are written with their sign.
function isChange(counter) {
  if (data.compared) return true;
  return counter.level && (data.windowed || (state.span !== null && state.span[0] > 0));
}

function metricCaption() {
  const { name } = metric();
  return isChange(metric()) ? `Change in ${name.toLowerCase()}.` : `${name}.`;
}

// One counter of every row, within the span.
function column(ledger, key, span = state.span) {
  const values = new Float64Array(ledger.thread.length);
  if (!span) {
    values.set(ledger.totals[key] || []);
    return values;
  }
  for (const step of ledger.steps.slice(span[0], span[1])) {
    const changes = step[key] || [];
    for (let i = 0; i < changes.length; i++) values[step.rows[i]] += changes[i];
  }
  return values;
}

// The rows of the selected threads in which one of the columns is not zero.
function selectedRows(ledger, ...columns) {
  const rows = [];
  ledger.thread.forEach((thread, row) => {
    if (isSelected(thread) && columns.some((values) => values[row])) rows.push(row);
  });
  return rows;
}

const sumOf = (rows, values) => rows.reduce((sum, row) => sum + values[row], 0);
const weightOf = (rows, values) => rows.reduce((sum, row) => sum + Math.abs(values[row]), 0);

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    const group = groups.get(key);
    group ? group.push(row) : groups.set(key, [row]);
  }
  return groups;
}

function sumByThread(key, span = state.span) {
  const sums = new Float64Array(data.threads.length);
  column(data.sites, key, span).forEach((value, row) => (sums[data.sites.thread[row]] += value));
  return sums;
}

// The frames of a site's stack, from the allocator's caller outward.
function stackOf(row) {
  const frames = [];
  for (let node = data.sites.node[row]; node >= 0; node = data.nodes.parent[node]) {
    frames.push(data.nodes.frame[node]);
  }
  return frames;
}
