// The head of the page: the command, the main figures, and the notes on them.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const fact = ([name, value, detail]) =>
  el("div", {}, el("dt", {}, name), el("dd", {}, value, detail && el("small", {}, ` ${detail}`)));

// For each topic of the opening lines, the view that tells more and the words of its link.
const TOPICS = {
  growing: () => data.growing.length && [{ show: "growing", open: ["growing.0"] }, "Stack"],
  kept: () => [{ show: "kept" }, "All keepers"],
  largest: (threads) => [{ show: "flame", threads: new Set(threads) }, "Stacks"],
  resident: () => [{ show: "resident" }, "Remedies"],
  lost: () => [{ show: "sites", metric: "lost_bytes" }, "Sites"],
};

function openingLine({ title, text, topic, threads }) {
  const [view, words] = TOPICS[topic](threads) || [];
  const more = view && link(view, `${words} \u2192`);
  return [el("dt", {}, title), el("dd", {}, ...prose(text), " ", more)];
}

byId("opening").append(...data.opening.flatMap(openingLine));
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
