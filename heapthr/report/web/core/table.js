// Tables that show more rows on request, and whose rows unfold. Both are part of the state.
//
// A table's id starts with that of its section, as in "leaks" or "leaks.kept".
//
// SPDX-License-Identifier: GPL-2.0-or-later

const MORE_ROWS = 50;
const LIST_FIELD = {
  initial: [],
  encode: (list) => list.join(","),
  decode: (text) => text.split(","),
};

addField("open", LIST_FIELD); // the unfolded rows, each as TABLE.ROW
addField("more", LIST_FIELD); // a table's id, once for each time that it was extended

const shownRows = (id, limit = 12) =>
  limit + MORE_ROWS * state.more.filter((other) => other === id).length;

// A column is {head, cell(item), className}. `keyOf(item)` names a row, the same in every view.
// `details(item, id)` is what a click on a row unfolds, and `prepare(tr, item)` may adjust the row.
function table(id, columns, items, { keyOf, limit, details, prepare }) {
  const locally = { replace: true, only: id.split(".")[0] };
  const body = el("tbody");
  const shown = items.slice(0, shownRows(id, limit));
  for (const item of shown) {
    const key = `${id}.${keyOf(item)}`;
    const cells = columns.map(({ cell, className = "" }) => el("td", { className }, cell(item)));
    const tr = body.appendChild(el("tr", { key }, ...cells));
    prepare?.(tr, item);
    if (!details) continue;
    const isOpen = state.open.includes(key);
    const open = isOpen ? state.open.filter((other) => other !== key) : [...state.open, key];
    Object.assign(tr, { className: isOpen ? "folded open" : "folded", ariaExpanded: isOpen });
    onActivate(tr, () => select({ open }, locally));
    if (!isOpen) continue;
    const cell = el("td", { colSpan: columns.length }, details(item, key));
    body.append(el("tr", { className: "details" }, cell));
  }

  // The button has the key of the first row that it reveals, so that focus goes on from there.
  const more =
    shown.length < items.length &&
    el(
      "button",
      {
        key: `${id}.${keyOf(items[shown.length])}`,
        className: "more",
        onclick: () => select({ more: [...state.more, id] }, locally),
      },
      `Show more (${formatCount(items.length - shown.length)} left)`,
    );
  const heads = columns.map(({ head = "", className = "" }) => el("th", { className }, head));
  const head = columns.some((column) => column.head) && el("thead", {}, el("tr", {}, ...heads));
  return el("div", { className: "table" }, el("table", {}, head, body), more);
}
