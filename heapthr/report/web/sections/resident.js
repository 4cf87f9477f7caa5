// Where the resident set is, which sites pin its unused part, and what would give that back.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const division = data.division;
const signed = data.compared || data.windowed;
const PAGES = { unit: "pages" };
const bytesColumn = (head, key, className = "number spare") => ({
  head,
  className,
  cell: (item) => figure(item[key], BYTES, signed),
});

function partsTable() {
  const rows = division.parts.flatMap((part) => [
    part,
    ...part.kinds.map(([name, bytes]) => ({ name, bytes, isKind: true })),
  ]);
  const largest = Math.max(...rows.map(({ bytes }) => Math.abs(bytes)));
  const whole = division.parts.reduce((sum, { bytes }) => sum + bytes, 0);
  const colour = ({ isKind, kinds }) => (isKind || kinds.length ? "var(--unused)" : OTHER_COLOUR);
  const columns = [
    { head: "Part", className: "name", cell: ({ name }) => el("span", {}, name) },
    {
      className: "share wide",
      cell: (row) => bar([barPart(row.bytes, colour(row), signed)], largest),
    },
    bytesColumn(formatValue(whole, BYTES, signed), "bytes", "number"),
    { className: "number spare", cell: ({ bytes }) => !signed && muted(formatShare(bytes, whole)) },
  ];
  const prepare = (tr, { isKind }) => (tr.className = isKind ? "member" : "");
  return table("resident", columns, rows, { keyOf: ({ name }) => name, limit: rows.length, prepare });
}

function pinnersTable() {
  const items = division.pinners.filter(({ threads }) => threads.some(isSelected));
  const pages = (head, key) => ({
    head,
    className: "number",
    cell: (item) => item[key] !== null && figure(item[key], PAGES, signed),
  });
  const columns = [
    ...(division.pins
      ? [bytesColumn("Pinned", "pinned", "number current"), bytesColumn("Free pages", "freePages")]
      : []),
    bytesColumn("Live", "live"),
    pages("Pages", "pages"),
    pages("Fewest", "fewest"),
    { head: "Thread", className: "name", cell: ({ threads }) => threadsName(threads) },
    {
      head: division.pins ? "Pinned by blocks from" : "Allocated by",
      className: "wide",
      cell: ({ name }) => code(name),
    },
  ];
  const keyOf = (item) => division.pinners.indexOf(item);
  return items.length > 0 && table("resident.pins", columns, items, { keyOf, limit: 5 });
}

const remedy = ({ bytes, text, is_bound: isBound }) =>
  el("li", {}, el("b", {}, `${isBound ? "Up to" : "About"} ${formatBytes(bytes)}. `), text);

function draw(section) {
  section.fill(
    `${division.when}, for the whole process. Live blocks pin the unused memory beside them.`,
    partsTable(),
    pinnersTable(),
    division.remedies.length > 0 && el("ul", { className: "advice" }, ...division.remedies.map(remedy)),
  );
}

addSection({
  id: "resident",
  title: "Resident set",
  present: Boolean(division),
  otherwise:
    data.resident && "The parts of the resident set, and what pins it, show with --resident=yes.",
  draw,
});
