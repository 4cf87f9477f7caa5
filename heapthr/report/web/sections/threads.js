// The table of threads. A row is a list of threads: one, or a pool.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const BY_NUMBER = "number";
const NARROW_COLUMNS = ["peak_bytes", "live_bytes"]; // with the metric's, all that a narrow page shows

// A counter's key, or BY_NUMBER. The initial order follows the metric.
addField("sort", {
  initial: null,
  decode: (key) => (key === BY_NUMBER || counters.has(key) ? key : undefined),
});
addFlag("flip");
addField("find", { initial: "", temporary: true });

// A number is a thread's or an LWP. Any text may be part of a name, with * for anything.
function foundThreads() {
  const text = state.find.trim().toLowerCase();
  if (!text) return null;
  const pattern = new RegExp(text.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, ".*"), "i");
  return [...data.threads.keys()].filter((thread) => {
    const { name, number, lwp } = data.threads[thread];
    return pattern.test(name) || [`${number}`, `#${number}`, `${lwp}`].includes(text);
  });
}

function sortingHead(name, key, sortKey, title = "") {
  const current = key === sortKey;
  const onclick = () => select({ sort: key, flip: current && !state.flip }, { only: "threads" });
  const arrow = current && ((key === BY_NUMBER) !== state.flip ? " \u25b4" : " \u25be");
  const className = current ? "sorted" : "";
  return el("button", { key: `sort.${key}`, className, title, onclick }, name, arrow);
}

// A pool's members follow it once any of them is selected. A search lists threads one by one.
function orderedRows(sortKey, sums) {
  const rank = (row) =>
    sortKey === BY_NUMBER
      ? (data.threads[row[0]].number ?? Number.MAX_SAFE_INTEGER)
      : -Math.abs(jointValue(row, sums.get(sortKey), counters.get(sortKey)));
  const inOrder = (rows) => rows.sort((a, b) => (rank(a) - rank(b)) * (state.flip ? -1 : 1));
  const singly = (threads) => inOrder(threads.map((thread) => [thread]));
  const found = foundThreads();
  if (found) return singly(found);
  const isOpen = (row) => row.length > 1 && row.some((thread) => state.threads.has(thread));
  const groups = inOrder(threadGroups.map(({ members }) => members));
  return groups.flatMap((row) => (isOpen(row) ? [row, ...singly(row)] : [row]));
}

function prepare(tr, row) {
  const chosen = row.every((thread) => state.threads.has(thread));
  const isMember = row.length < groupOf(row[0]).members.length && !state.find.trim();
  tr.className = `choice${chosen ? " chosen" : ""}${isMember ? " member" : ""}`;
  tr.ariaSelected = chosen;
  onActivate(tr, (event) => selectThreads(row, event));
}

function draw(section) {
  const shown = data.counters.filter((counter) => counter.label && isAvailable(counter));
  const sums = new Map(shown.map(({ key }) => [key, sumByThread(key)]));
  const current = metric();
  const sortKey = state.sort === BY_NUMBER || sums.has(state.sort) ? state.sort : current.key;
  const rows = orderedRows(sortKey, sums);
  const valueOf = (row) => jointValue(row, sums.get(current.key), current);
  const largest = Math.max(...rows.map((row) => Math.abs(valueOf(row))));
  const emphasis = ({ key }) =>
    key === current.key
      ? "current"
      : key === sortKey || NARROW_COLUMNS.includes(key)
        ? ""
        : "spare";
  const columns = [
    { head: sortingHead("Thread", BY_NUMBER, sortKey), className: "name", cell: threadsName },
    {
      head: "LWP",
      className: "number spare",
      cell: (row) => muted(row.length > 1 ? null : data.threads[row[0]].lwp),
    },
    {
      className: "share",
      cell: (row) => bar([barPart(valueOf(row), threadColour(row[0]), isChange(current))], largest),
    },
    ...shown.flatMap((counter) => [
      {
        head: sortingHead(counter.label, counter.key, sortKey, counter.name),
        className: `number ${emphasis(counter)}`,
        cell: (row) => jointFigure(row, sums.get(counter.key), counter),
      },
      ...(counter === current
        ? marginColumns((row) => marginOfGroup(row, sums.get(current.key)))
        : []),
    ]),
  ];
  const keyOf = (row) => (row.length > 1 ? groupOf(row[0]).id : threadIds[row[0]]);
  // An open pool must not push the other threads behind "Show more".
  const limit = 12 + Math.min(MORE_ROWS, Math.max(0, rows.length - threadGroups.length));
  section.fill(
    state.find.trim()
      ? "Enter selects all that match."
      : "Click one to select it; Ctrl-click to add another.",
    rows.length
      ? table("threads", columns, rows, { keyOf, limit, prepare })
      : nothing("No thread has that name, number or LWP."),
  );
}

function tools() {
  const box = searchBox("find", "Find thread", "threads");
  box.addEventListener("keydown", (event) => {
    const found = event.key === "Enter" && foundThreads();
    if (found?.length) select({ threads: new Set(found), spike: null });
  });
  return [box];
}

addSection({
  id: "threads",
  title: "Threads",
  present: !data.processes.length || !data.threads.every(({ isProcess }) => isProcess),
  tools: data.threads.length > 6 && tools,
  draw,
});
