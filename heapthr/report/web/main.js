// The head of the page and the bar that says what is selected; then the first drawing.
//
// SPDX-License-Identifier: GPL-2.0-or-later

function drawHead() {
  byId("origin").textContent = data.origin;
  byId("command").textContent = byId("command").title = data.command;
  for (const [name, value, detail] of data.facts) {
    byId("facts").append(
      el(
        "div",
        {},
        el("dt", {}, name),
        el("dd", {}, value, detail && el("small", {}, ` ${detail}`)),
      ),
    );
  }
  byId("notes").append(...data.notes.map((note) => el("li", {}, note)));
}

function chip(content, title, change) {
  return el(
    "button",
    { className: "chip", title, onclick: () => select(change) },
    content,
    " \u00d7",
  );
}

function spanChip() {
  const [first, last] = state.span.map((moment) => momentName(data.moments[moment]));
  const fromStart = state.span[0] === 0 && !data.windowed;
  const text = !fromStart
    ? `from ${first} to ${last}`
    : `${metric().level ? "at" : "up to"} ${last}`;
  return chip(text, "Clear the window", { span: null });
}

function drawSelection() {
  const button = (counter) =>
    el(
      "button",
      {
        className: counter.key === state.metric ? "chosen" : "",
        disabled: !isAvailable(counter),
        title: isAvailable(counter) ? counter.name : `${counter.name}: not known for a window`,
        onclick: () => select({ metric: counter.key }),
      },
      counter.label,
    );
  byId("metrics").replaceChildren(...data.counters.filter((counter) => counter.label).map(button));

  const values = column(data.sites, state.metric);
  const [first] = state.threads;
  const threads = state.threads.size === 1 ? threadName(first) : `${state.threads.size} threads`;
  byId("selection").replaceChildren(
    el("b", { id: "total" }, figure(sumOf(selectedRows(data.sites, values), values), metric())),
    state.threads.size
      ? chip(threads, "Select all threads", { threads: new Set(), focus: [] })
      : muted(data.threadScope),
    state.span ? spanChip() : muted(data.timeScope),
  );
}

drawHead();
listenToFlameTools();
views.push(
  drawSelection,
  drawTimeline,
  drawThreads,
  drawFlame,
  drawSites,
  drawHandoffs,
  drawLeaks,
  drawTypes,
  drawSizes,
  drawLifetimes,
);
select({});

let drawnWidth = document.body.clientWidth;
new ResizeObserver(() => {
  if (drawnWidth === document.body.clientWidth) return;
  drawnWidth = document.body.clientWidth;
  requestAnimationFrame(() => select({}));
}).observe(document.body);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => select({}));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target !== byId("search"))
    select({ threads: new Set(), span: null, focus: [] });
});
