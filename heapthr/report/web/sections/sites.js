// The top sites: those inside the flame graph's zoom that the search finds.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const OTHER_COLUMNS = ["live_bytes", "allocated_bytes", "allocs"];

// An item is one stack of a thread or of a pool. Its rows cover all members, also those that have
// none of the metric, since the other columns count them.
function makeItems({ values, ownerOf }, isWanted, columns) {
  const rows = selectedRows(data.sites, values, ...columns).filter(
    (row) => isWanted(row) && !isPruned(row),
  );
  const groups = groupBy(rows, (row) => data.sites.node[row] * data.threads.length + ownerOf(row));
  const item = ([key, own]) => ({ key, rows: own, value: jointValue(own, values, metric()) });
  return [...groups]
    .map(item)
    .filter(({ value }) => value)
    .sort(bySize);
}

function sitesTable(paths, isWanted, found) {
  const [counter, { values }] = [metric(), paths];
  const others = OTHER_COLUMNS.filter((key) => key !== counter.key).map((key) => counters.get(key));
  const otherValues = others.map(({ key }) => column(data.sites, key));
  const items = makeItems(paths, isWanted, otherValues);
  if (!items.length) return null;

  const firstRows = items.slice(0, shownRows("sites")).map(({ rows }) => rows[0]);
  const names = siteNames(firstRows, paths.ownerOf);
  const threadsOf = (rows) => rows.map((row) => data.sites.thread[row]);
  const counted = (rows) => (counter.key === THREAD_PEAK ? [largestOf(rows, values)] : rows);
  const [whole, largest] = [weightOf(paths.rows, values), Math.abs(items[0].value)];
  const columns = [
    {
      head: counter.label,
      className: "number current",
      cell: ({ rows }) => jointFigure(rows, values, counter, threadsOf(rows)),
    },
    ...marginColumns(({ rows }) => marginOfSites(counted(rows))),
    {
      className: "number spare",
      cell: ({ value }) => !isSumOfPeaks() && muted(formatShare(value, whole)),
    },
    {
      className: "share narrow spare",
      cell: ({ rows }) => rowsBar(data.sites, counted(rows), values, largest, isChange(counter)),
    },
    { head: "Thread", className: "name", cell: ({ rows }) => threadsName(threadsOf(rows)) },
    { head: "Allocated by", className: "wide", cell: ({ rows }) => names.get(rows[0]) },
    ...others.map((other, i) => ({
      head: other.label,
      className: "number spare",
      cell: ({ rows }) => figure(sumOf(rows, otherValues[i]), other),
    })),
  ];
  const details = ({ rows }) => stackList(rows[0], found);
  return table("sites", columns, items, { keyOf: ({ key }) => key, details });
}

function draw(section) {
  const [counter, paths, found] = [metric(), sitePaths(), foundFrames()];
  const isWanted = (row) => paths.isInZoom(row) && (!found || hasFound(row, found));
  const filters = [
    state.zoom.length && `under ${paths.stepName(state.zoom.at(-1))}`,
    found && `that match \u201c${state.search.trim()}\u201d`,
  ].filter(Boolean);
  const only = filters.length ? ` Only those ${filters.join(" ")}.` : "";
  const pruned = paths.rows.filter((row) => isWanted(row) && isPruned(row));
  const content = sitesTable(paths, isWanted, found);
  section.fill(
    `${metricCaption()}${only} Click one for its stack.`,
    content,
    pruned.length > 0
      ? nothing(`Pruned stacks have another ${formatValue(sumOf(pruned, paths.values), counter)}.`)
      : !content && nothing("No site has any of this metric in the selection.", isChange(counter)),
  );
}

addSection({ id: "sites", title: "Top sites", draw });
