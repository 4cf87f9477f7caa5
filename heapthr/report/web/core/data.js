// The profile as Python prepared it, and the sums that can be taken of it.
//
// Every figure comes from a ledger: rows with a `thread`, a column of `totals` for each counter, and
// `steps`, which hold the rows' changes from each moment (a snapshot) to the next. A column that is
// left out is all zeros. A span is [first, last] of data.moments, or null for all the page's time.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const data = JSON.parse(document.getElementById("data").textContent);
const counters = new Map(data.counters.map((counter) => [counter.key, counter]));
const THREAD_PEAK = "thread_peak_bytes";
const BYTES = { key: "bytes", label: "Bytes", unit: "bytes" };
const BLOCKS = { key: "blocks", label: "Blocks", unit: "blocks" };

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

const sumOf = (rows, values) => rows.reduce((sum, row) => sum + values[row], 0);
const weightOf = (rows, values) => rows.reduce((sum, row) => sum + Math.abs(values[row]), 0);
const bySize = (a, b) => Math.abs(b.value) - Math.abs(a.value);

// The row whose value is furthest from zero.
const largestOf = (rows, values) =>
  rows.reduce((best, row) => (Math.abs(values[row]) > Math.abs(values[best]) ? row : best));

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

const knownStacks = new Array(data.sites.node.length).fill(null);

// The frames of a site's stack, from the allocator's caller outward.
function stackOf(row) {
  if (knownStacks[row]) return knownStacks[row];
  const frames = [];
  for (let node = data.sites.node[row]; node >= 0; node = data.nodes.parent[node]) {
    frames.push(data.nodes.frame[node]);
  }
  return (knownStacks[row] = frames);
}

const frameName = (frame) => data.names[data.frames.name[frame]];
const isPruned = (row) => stackOf(row).some((frame) => data.frames.name[frame] === data.prunedName);
