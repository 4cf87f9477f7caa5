// The threads as the reader sees them: each alone or a large pool as one group, with its colour.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const PALETTE = [
  "#4c86d6",
  "#f0953a",
  "#49ab7b",
  "#dd6670",
  "#9a78d1",
  "#3fb3c4",
  "#d3b136",
  "#dc7fb8",
  "#8fae45",
  "#b07f5b",
  "#6c73c9",
  "#5f9a94",
];
const OTHER_COLOUR = "#9aa3ad";

// Each thread's name in the page's address: its number, unless another thread has the same.
const threadIds = data.threads.map(({ number }, thread) =>
  number && data.threads.findIndex((other) => other.number === number) === thread
    ? String(number)
    : `row${thread}`,
);

// The groups that held the most come first, and get the colours.
function formThreadGroups() {
  const [own, ...joint] = [THREAD_PEAK, "peak_bytes", "live_bytes"].map((key) =>
    sumByThread(key, null),
  );
  const pools = groupBy(data.threads.keys(), (thread) => data.threads[thread].pool ?? thread);
  const sized = [...pools.values()].map((members) => ({
    members,
    id: (members.length > 1 ? "pool" : "") + threadIds[members[0]],
    value: Math.max(
      Math.abs(own[largestOf(members, own)]),
      ...joint.map((values) => weightOf(members, values)),
    ),
  }));
  return sized.sort(bySize).map((group, rank) => ({
    ...group,
    rank: Math.min(rank, PALETTE.length),
    colour: PALETTE[rank] ?? OTHER_COLOUR,
  }));
}

const threadGroups = formThreadGroups();
const groupsByThread = new Map(
  threadGroups.flatMap((group) => group.members.map((thread) => [thread, group])),
);
const groupOf = (thread) => groupsByThread.get(thread);
const threadColour = (thread) => groupOf(thread)?.colour ?? OTHER_COLOUR;

// A thread that is not on the page goes by ~(its label's row of data.names).
function threadName(thread) {
  if (thread < 0) return el("span", {}, swatch(OTHER_COLOUR), data.names[~thread]);
  const { label, name, number, isProcess } = data.threads[thread];
  const mark = swatch(threadColour(thread));
  return el("span", { title: label }, mark, name, !isProcess && number && muted(` #${number}`));
}

// One thread, a pool, a part of one, or just how many they are.
function threadsName(threads) {
  if (threads.length === 1) return threadName(threads[0]);
  const group = groupOf(threads[0]);
  const count = formatCount(threads.length);
  if (threads.some((thread) => groupOf(thread) !== group))
    return el("span", {}, `${count} threads`);
  const part = threads.length < group.members.length && `${count} of `;
  return el("span", {}, swatch(group.colour), part, data.threads[threads[0]].poolName);
}

// A counter for some rows, one for each thread. For thread peaks that is the largest, not the sum.
const jointValue = (rows, values, counter) =>
  counter.key === THREAD_PEAK ? values[largestOf(rows, values)] : sumOf(rows, values);

// `threads` are those of the rows. A row of the page may itself be several threads, and so a sum.
function jointFigure(rows, values, counter, threads = rows) {
  const isPeak = counter.key === THREAD_PEAK;
  const summed = isPeak && isSumOfPeaks(counter, [threads[rows.indexOf(largestOf(rows, values))]]);
  const kind = summed ? "sum " : isPeak && rows.length > 1 && "max ";
  return el("span", {}, kind && muted(kind), figure(jointValue(rows, values, counter), counter));
}
