// The pieces that every section is made of: figures as text, elements, bars and tables.
// Names reach the document as text nodes alone, never as markup.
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

// Threads come in order of their own peak, so the largest get the colours.
const threadColour = (thread) => PALETTE[thread] || OTHER_COLOUR;

// By the number of decimals. Ties round as in Python, which writes the page's heading.
const NUMBER_FORMATS = [0, 1, 2].map(
  (digits) =>
    new Intl.NumberFormat("en-US", {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      roundingMode: "halfEven",
      useGrouping: false,
    }),
);

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; bytes >= 1023.5 && unit < units.length - 1; unit++) bytes /= 1024;
  const decimals = !unit || bytes >= 99.95 ? 0 : bytes >= 9.995 ? 1 : 2;
  return `${NUMBER_FORMATS[decimals].format(bytes)} ${units[unit]}`;
}

const formatCount = (count) => count.toLocaleString("en-US");
const signOf = (value, always) => (value < 0 ? "\u2212" : always && value > 0 ? "+" : "");

function formatValue(value, counter, signed = isChange(counter)) {
  const format = counter.unit === "bytes" ? formatBytes : formatCount;
  return signOf(value, signed) + format(Math.abs(value));
}

const formatExact = (value, counter) => `${formatCount(value)} ${counter.unit}`;

function formatShare(part, whole) {
  const percent = whole ? (100 * Math.abs(part)) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

function formatTime(us) {
  const digits = (value) => String(Number(value.toPrecision(4)));
  if (us === 0) return "0";
  if (us < 1e6) return `${digits(us / 1e3)} ms`;
  if (us < 600e6) return `${digits(us / 1e6)} s`;
  return us < 7200e6 ? `${digits(us / 60e6)} min` : `${digits(us / 3600e6)} h`;
}

function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

const byId = (id) => document.getElementById(id);
const muted = (text) => el("span", { className: "muted" }, text);

function swatch(colour) {
  const element = el("span", { className: "swatch" });
  element.style.background = colour;
  return element;
}

// A thread that is not on the page goes by ~(its label's row of data.names).
function threadName(thread) {
  if (thread < 0) return el("span", {}, swatch(OTHER_COLOUR), data.names[~thread]);
  const { label, name, number } = data.threads[thread];
  return el(
    "span",
    { title: label },
    swatch(threadColour(thread)),
    name,
    number && muted(` #${number}`),
  );
}

function figure(value, counter, signed) {
  const className = value ? "" : "muted";
  return el(
    "span",
    { className, title: formatExact(value, counter) },
    formatValue(value, counter, signed),
  );
}

// Parts are [value, colour]; the bar is full at `whole`.
function bar(parts, whole) {
  const element = el("span", { className: "bar" });
  const sum = parts.reduce((sum, [value]) => sum + Math.abs(value), 0);
  element.style.width = sum ? `max(1px, ${(100 * sum) / whole}%)` : "0";
  for (const [value, background] of parts) {
    Object.assign(element.appendChild(el("span")).style, { flex: Math.abs(value), background });
  }
  return element;
}

// A bar for some rows of a ledger: split by thread, or in a difference coloured by its sign.
function rowsBar(ledger, rows, values, whole, signed) {
  if (signed) {
    const sum = sumOf(rows, values);
    return bar([[sum, sum < 0 ? "var(--shrank)" : "var(--grew)"]], whole);
  }
  const threads = groupBy(rows, (row) => Math.min(ledger.thread[row], PALETTE.length));
  const parts = [...threads].sort(([a], [b]) => a - b);
  return bar(
    parts.map(([thread, own]) => [sumOf(own, values), threadColour(thread)]),
    whole,
  );
}

function fill(id, caption, ...children) {
  const section = byId(id);
  if (caption !== null) section.querySelector("h2 small").textContent = caption;
  section.querySelector(".body").replaceChildren(...children.filter(Boolean));
}

const nothing = (text) => el("p", { className: "nothing" }, text);

function onActivate(element, action) {
  element.tabIndex = 0;
  element.addEventListener("click", action);
  element.addEventListener("keydown", (event) => event.key === "Enter" && action(event));
}

// Shows the first `limit` items, and more on request. A column is {head, cell(item), className};
// `details(item)` is what a click on a row unfolds, and `prepare(tr, item)` may adjust the row.
function table(columns, items, { limit = 12, details, prepare, onMore } = {}) {
  const body = el("tbody");
  const more = el("button", { className: "more" });
  let shown = 0;

  function addRow(item) {
    const cells = columns.map(({ cell, className = "" }) => el("td", { className }, cell(item)));
    const tr = body.appendChild(el("tr", {}, ...cells));
    if (prepare) prepare(tr, item);
    if (!details) return;
    tr.className = "folded";
    onActivate(tr, () => {
      if (!tr.classList.toggle("open")) return tr.nextSibling.remove();
      tr.after(
        el("tr", { className: "details" }, el("td", { colSpan: columns.length }, details(item))),
      );
    });
  }

  function showUpTo(count) {
    items.slice(shown, count).forEach(addRow);
    shown = Math.min(count, items.length);
    more.hidden = shown === items.length;
    more.textContent = `Show more (${formatCount(items.length - shown)} left)`;
  }

  more.onclick = () => {
    showUpTo(shown + 50);
    if (onMore) onMore(shown);
  };
  showUpTo(limit);
  const heads = columns.map(({ head = "", className = "" }) => el("th", { className }, head));
  const head = columns.some((column) => column.head) && el("thead", {}, el("tr", {}, ...heads));
  return el("div", { className: "table" }, el("table", {}, head, body), more);
}

function showTip(x, y, ...children) {
  const tip = byId("tip");
  tip.replaceChildren(...children.filter(Boolean));
  tip.hidden = false;
  const { clientWidth, clientHeight } = document.documentElement;
  const place = (at, size, room) => Math.max(4, at + 16 + size > room ? at - 16 - size : at + 16);
  tip.style.left = `${place(x, tip.offsetWidth, clientWidth)}px`;
  tip.style.top = `${place(y, tip.offsetHeight, clientHeight)}px`;
}

const hideTip = () => (byId("tip").hidden = true);
