// The whole view is one object, `state`, and it lives in the address: #metric=live&thread=3.
// So reload, Back and a link all give the same view. Sections draw from it and keep none of their own.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const state = {};
const fields = new Map();
let ignoredParts = []; // of the address, which name what this page doesn't have

// Adds state[name]. `parameter` is its name in the address, where its initial value is left out.
// `decode` gives undefined for text that means nothing here. `settle` corrects a value that a change
// of other fields has outdated. Escape resets the fields that are `temporary`.
function addField(name, field) {
  fields.set(name, { parameter: name, encode: String, decode: String, ...field });
  state[name] = field.initial;
}

const addFlag = (name, initial = false) =>
  addField(name, {
    initial,
    encode: (on) => (on ? "yes" : "no"),
    decode: (text) => (text === "yes" ? true : text === "no" ? false : undefined),
  });

// The number in the text, if it is an index of the list.
const indexIn = (list, text) =>
  /^\d+$/.test(text) && text < list.length ? Number(text) : undefined;
const ifAllKnown = (values) => (values.includes(undefined) ? undefined : values);

// The section that a link scrolls to.
addField("show", { initial: "", decode: (id) => (sections.has(id) ? id : undefined) });

// The address of the view in which these fields differ from their initial values.
function addressOf(view) {
  const parts = [];
  for (const [name, { parameter, initial, encode }] of fields) {
    const value = view[name] ?? initial;
    if (value === initial || (initial !== null && encode(value) === encode(initial))) continue;
    parts.push(`${parameter}=${encodeURIComponent(encode(value)).replaceAll("%2C", ",")}`);
  }
  return `#${parts.join("&")}`;
}

function settleFields() {
  for (const [name, { settle }] of fields) if (settle) state[name] = settle(state[name]);
}

// Changes the view. With `replace`, Back skips the view that is left. `only` names the one section
// that depends on the change.
function select(change, { replace = false, only } = {}) {
  Object.assign(state, { show: "" }, change);
  settleFields();
  const address = addressOf(state);
  if (address !== (location.hash || "#")) {
    history[replace ? "replaceState" : "pushState"](null, "", address);
  }
  ignoredParts = [];
  redraw(only && [only]);
}

function clearSelection() {
  const temporary = [...fields].filter(([, field]) => field.temporary);
  select(Object.fromEntries(temporary.map(([name, { initial }]) => [name, initial])));
}

function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, { parameter, initial, decode }] of fields) {
    const value = given.has(parameter) ? decode(given.get(parameter)) : undefined;
    state[name] = value ?? initial;
    if (value !== undefined) given.delete(parameter);
  }
  ignoredParts = [...given].map((part) => part.join("="));
  settleFields();
  redraw();
  if (state.show) showSection(state.show);
}

// A link to a view, as in link({ metric: "live_bytes", show: "sites" }, "what is live").
// Fields that it leaves out are reset; spread `state` into it to keep them.
const link = (view, ...children) => el("a", { href: addressOf(view) }, ...children);
