// The head of the page: the command, the main figures, and the notes on them.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const fact = ([name, value, detail]) =>
  el("div", {}, el("dt", {}, name), el("dd", {}, value, detail && el("small", {}, ` ${detail}`)));

byId("origin").textContent = data.origin;
byId("command").textContent = byId("command").title = data.command;
byId("facts").append(...data.facts.map(fact));

addSection({
  id: "head",
  draw() {
    const ignored = `This page has nothing for ${ignoredParts.join(", ")} in its address.`;
    const notes = ignoredParts.length ? [...data.notes, ignored] : data.notes;
    byId("notes").replaceChildren(...notes.map((note) => el("li", {}, note)));
  },
});
