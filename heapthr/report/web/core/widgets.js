// The small pieces that every section is made of: elements, figures, bars and controls.
// Names reach the document as text nodes alone, never as markup.
//
// SPDX-License-Identifier: GPL-2.0-or-later

// `key` names an element within its section, so that focus and scroll can find it after a redraw.
function el(tag, { key, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  if (key !== undefined) element.dataset.key = key;
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

const byId = (id) => document.getElementById(id);
const muted = (text) => el("span", { className: "muted" }, text);
const code = (text) => el("span", { className: "code" }, text);

const labelTag = (label) => label && el("span", { className: "tag", title: "Label" }, label);

// A sentence of the report's, in which `backquotes` mark the program's own names.
const prose = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? code(part) : part));

// What a section says when it is empty. An empty difference means that nothing changed.
const nothing = (text, signed = false) =>
  el("p", { className: "nothing" }, signed ? "No change in the selection." : text);

function swatch(colour) {
  const element = el("span", { className: "swatch" });
  element.style.background = colour;
  return element;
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
  for (const [value, background] of parts.filter(([value]) => value)) {
    Object.assign(element.appendChild(el("span")).style, { flex: Math.abs(value), background });
  }
  return element;
}

// A part of a bar. In a difference, its sign gives the colour.
const barPart = (value, colour, signed) => [
  value,
  !signed ? colour : value < 0 ? "var(--shrank)" : "var(--grew)",
];

// A bar for some rows of a ledger, split by thread unless it is a difference.
function rowsBar(ledger, rows, values, whole, signed) {
  const groups = groupBy(rows, (row) => (signed ? 0 : groupOf(ledger.thread[row]).rank));
  const part = ([rank, own]) => barPart(sumOf(own, values), PALETTE[rank] ?? OTHER_COLOUR, signed);
  return bar([...groups].sort(([a], [b]) => a - b).map(part), whole);
}

// Makes an element answer a click, Enter and Space, as a button does.
function onActivate(element, action) {
  element.tabIndex = 0;
  element.addEventListener("click", action);
  element.addEventListener("keydown", (event) => {
    if (event.target !== element || (event.key !== "Enter" && event.key !== " ")) return;
    event.preventDefault();
    action(event);
  });
}

// A control for a field of the state is made once, and shows the field's value after each redraw.
function checkbox(name, label, change = {}) {
  const input = el("input", { type: "checkbox", id: name, key: name, autocomplete: "off" });
  input.onchange = () => select({ ...change, [name]: input.checked });
  afterRedraw.push(() => (input.checked = state[name]));
  return el("label", {}, input, label);
}

// Back undoes a search as a whole, not letter by letter. Escape clears it before anything else.
function searchBox(name, label, only) {
  const input = el("input", { type: "search", id: name, key: name, autocomplete: "off" });
  input.placeholder = input.ariaLabel = label;
  input.oninput = () =>
    select({ [name]: input.value }, { replace: Boolean(state[name] && input.value), only });
  input.onkeydown = (event) => {
    if (event.key !== "Escape" || !input.value) return;
    event.preventDefault();
    event.stopPropagation();
    select({ [name]: "" }, { only });
  };
  afterRedraw.push(() => input.value === state[name] || (input.value = state[name]));
  return input;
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
