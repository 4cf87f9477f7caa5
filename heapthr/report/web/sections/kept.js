// Who keeps the blocks that are still reachable: the root, and each holder on the way from it.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const ledger = data.kept;
const signed = data.compared || data.windowed;

function way({ root, steps, site, label, possiblyLost }) {
  const blocks = possiblyLost ? "possibly lost blocks from " : "blocks from ";
  return el(
    "ol",
    { className: "way" },
    el("li", {}, el("b", {}, ...prose(root))),
    ...steps.map((step) => el("li", {}, ...prose(step))),
    site && el("li", { className: "muted" }, blocks, code(site), labelTag(label)),
  );
}

function draw(section) {
  const [bytes, blocks] = [BYTES, BLOCKS].map(({ key }) => column(ledger, key, null));
  const groups = groupBy(selectedRows(ledger, bytes, blocks), (row) => ledger.key[row]);
  const items = [...groups]
    .map(([key, rows]) => ({ key, rows, value: sumOf(rows, bytes) }))
    .sort(bySize);
  const columns = [
    { head: "Bytes", className: "number current", cell: ({ value }) => figure(value, BYTES, signed) },
    {
      head: "Blocks",
      className: "number spare",
      cell: ({ rows }) => figure(sumOf(rows, blocks), BLOCKS, signed),
    },
    {
      className: "share narrow spare",
      cell: ({ rows }) => rowsBar(ledger, rows, bytes, Math.abs(items[0].value), signed),
    },
    {
      head: "Thread",
      className: "name",
      cell: ({ rows }) => threadsName(rows.map((row) => ledger.thread[row])),
    },
    { head: "Kept by", className: "wide", cell: ({ key }) => way(ledger.keys[key]) },
  ];
  const when = ledger.search ? `At the search ${ledger.search}` : "At the latest search";
  section.fill(
    `${signed ? "Newly kept between two searches" : when}: the root, and the way from it.`,
    items.length
      ? table("kept", columns, items, { keyOf: ({ key }) => key, limit: 3 })
      : nothing("Nothing in the selection.", signed),
  );
}

addSection({ id: "kept", title: "Who keeps it", present: Boolean(ledger), draw });
