// The bar that stays at the top: the choice of metric, the total, and what is selected.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const chip = (key, content, title, change) =>
  el(
    "button",
    { key, className: "chip", title, onclick: () => select(change) },
    content,
    " \u00d7",
  );

function timeChip() {
  if (!state.span) {
    const name = metric().key === "peak_bytes" ? "at the peak" : "at its own peak";
    return state.interim ? chip("time", name, "Clear the moment", NO_TIME) : muted(data.timeScope);
  }
  const [first, last] = state.span.map((moment) => momentName(data.moments[moment]));
  const fromStart = state.span[0] === 0 && !data.windowed;
  const text = fromStart
    ? `${metric().level ? "at" : "up to"} ${last}`
    : `from ${first} to ${last}`;
  return chip("time", text, "Clear the window", NO_TIME);
}

function threadsChip() {
  if (!state.threads.size) return muted(data.threadScope);
  const name = threadsName([...state.threads]);
  return chip("threads", name, "Select all threads", { threads: new Set(), spike: null });
}

function metricButton(counter) {
  const chosen = counter === metric();
  return el(
    "button",
    {
      key: counter.key,
      className: chosen ? "chosen home" : "",
      ariaPressed: chosen,
      disabled: !isAvailable(counter),
      title: isAvailable(counter) ? counter.name : `${counter.name}: not known for a window`,
      onclick: () => select({ metric: counter.key, interim: null, spike: null }),
    },
    counter.label,
  );
}

function draw() {
  byId("metrics").replaceChildren(...data.counters.filter(({ label }) => label).map(metricButton));
  const values = column(data.sites, metric().key);
  const total = figure(sumOf(selectedRows(data.sites, values), values), metric());
  const parts = [
    isSumOfPeaks() && muted("Sum of separate peaks, not held at once:"),
    el("b", { id: "total" }, total),
    hasMargins() && marginFigure(marginOfThreads([...data.threads.keys()].filter(isSelected))),
    data.margins?.[metric().key] && !hasMargins() && muted("(an estimate)"),
    threadsChip(),
    data.stackScope && muted(data.stackScope),
    timeChip(),
  ];
  byId("selection").replaceChildren(...parts.filter(Boolean));
}

addSection({ id: "bar", draw });

// What is scrolled into view must not end up under the bar.
new ResizeObserver(() => {
  document.documentElement.style.scrollPaddingTop = `${byId("bar").offsetHeight + 8}px`;
}).observe(byId("bar"));
