// A table with a row for each key of a ledger, such as a type, which unfolds to the sites behind it.
//
// SPDX-License-Identifier: GPL-2.0-or-later

// `shown` are the counters, of which the first gives the bars. An `ordered` table is a histogram.
function breakdown(id, ledger, head, shown, options = {}) {
  const { ordered = false, span = state.span, signed, limit = 12 } = options;
  const columns = shown.map(({ key }) => column(ledger, key, span));
  const [values] = columns;
  const rows = selectedRows(ledger, ...columns);
  const isSigned = signed ?? isChange(shown[0]);
  if (!rows.length) return nothing("Nothing in the selection.", isSigned);
  const itemsOf = (own, keys) =>
    [...groupBy(own, (row) => keys[row])].map(([key, rows]) => ({
      key,
      rows,
      value: sumOf(rows, values),
    }));
  const keyOf = (item) => item.key;
  const items = itemsOf(rows, ledger.key).sort(ordered ? (a, b) => a.key - b.key : bySize);
  const largest = Math.max(...items.map(({ value }) => Math.abs(value)));
  const figures = shown.map((counter, i) => ({
    head: isSumOfPeaks(counter) ? "Sum at thread peaks" : counter.label,
    className: "number",
    cell: (item) => figure(sumOf(item.rows, columns[i]), counter, signed),
  }));
  const details = (item, id) =>
    table(
      id,
      [
        { className: "wide", cell: ({ key }) => code(data.names[key]) },
        ...figures.map((figure) => ({ ...figure, head: "" })),
      ],
      itemsOf(item.rows, ledger.detail).sort(bySize),
      { keyOf, limit: 6 },
    );
  return table(
    id,
    [
      {
        head,
        className: ordered ? "name" : "wide",
        cell: ({ key }) => (ordered ? el("span", {}, ledger.keys[key]) : code(ledger.keys[key])),
      },
      {
        className: ordered ? "share wide" : "share spare",
        cell: (item) => rowsBar(ledger, item.rows, values, largest, isSigned),
      },
      ...figures,
    ],
    items,
    { keyOf, limit: ordered ? items.length : limit, details },
  );
}

// The metric, and beside it its twin in the other unit.
function metricAndTwin() {
  const twin = {
    live_bytes: "live_blocks",
    live_blocks: "live_bytes",
    allocated_bytes: "allocs",
    allocs: "allocated_bytes",
  };
  return [metric(), counters.get(twin[metric().key] ?? "allocs")];
}
