// The tree of processes, with what each holds of its own. Like workers share a row.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const USUAL_COLUMNS = ["peak_bytes", "live_bytes", "allocated_bytes", "allocs"];

function title({ name, depth, threads, median }) {
  const outlier = median !== null && el("span", { className: "tag" }, "outlier");
  if (outlier) outlier.title = `The median of its pool is ${median}`;
  const element = el("span", {}, swatch(threadColour(threads[0])), name, outlier);
  element.style.paddingLeft = `${14 * Math.min(depth, 8)}px`;
  return element;
}

function prepare(tr, { threads }) {
  const chosen = threads.every((thread) => state.threads.has(thread));
  Object.assign(tr, { className: chosen ? "choice chosen" : "choice", ariaSelected: chosen });
  onActivate(tr, (event) => selectThreads(threads, event));
}

// A pool's members follow it once any of them is selected.
function visibleRows() {
  const isOpen = ({ threads }) => threads.some((thread) => state.threads.has(thread));
  return data.processes.flatMap((row) => (isOpen(row) ? [row, ...row.members] : [row]));
}

function draw(section) {
  const current = metric();
  const shown = [...new Set([current.key, ...USUAL_COLUMNS])]
    .map((key) => counters.get(key))
    .filter((counter) => counter && isAvailable(counter));
  const sums = new Map(shown.map(({ key }) => [key, sumByThread(key)]));
  const valueOf = ({ threads }) => jointValue(threads, sums.get(current.key), current);
  const largest = Math.max(...data.processes.map((row) => Math.abs(valueOf(row))));
  const share = (row) =>
    bar([barPart(valueOf(row), threadColour(row.threads[0]), isChange(current))], largest);
  const figures = shown.map((counter) => ({
    head: counter.label,
    className: counter === current ? "number current" : "number spare",
    cell: ({ threads }) => jointFigure(threads, sums.get(counter.key), counter),
  }));
  const columns = [
    { head: "Process", className: "name title", cell: title },
    { head: "PID", className: "number spare", cell: ({ pid }) => muted(pid) },
    { className: "share", cell: share },
    figures[0],
    ...marginColumns(({ threads }) => marginOfGroup(threads, sums.get(current.key))),
    ...figures.slice(1),
    ...[
      ["Own peak", "ownPeak"],
      ["Ran", "ran"],
    ]
      .filter(([, key]) => data.processes[0][key])
      .map(([head, key]) => ({ head, className: "number spare", cell: (row) => muted(row[key]) })),
  ];
  const rows = visibleRows();
  const keyOf = ({ pid, threads }) => `${pid ?? "pool"}.${threads[0]}`;
  const limit = 24 + Math.min(MORE_ROWS, rows.length - data.processes.length);
  section.fill(
    "Each one's own blocks. Click one to select it; Ctrl-click to add another.",
    table("processes", columns, rows, { keyOf, limit, prepare }),
  );
}

addSection({ id: "processes", title: "Processes", present: data.processes.length > 0, draw });
