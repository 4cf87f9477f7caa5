// In a sampled profile, how far a figure may be off. query/margins.py has the method, and supplies
// each site's variance and the terms of the formula.
//
// SPDX-License-Identifier: GPL-2.0-or-later

// Variances are known for the page's whole time only.
const hasMargins = () => Boolean(data.margins?.[metric().key]) && !state.span;

// `half` is given for a site, whose block size is known.
function marginOf(rows, half = data.margins[metric().key].half) {
  const { variances, deviations, peakDeviations } = data.margins[metric().key];
  const variance = sumOf(rows, variances);
  const margin = half + Math.sqrt(half ** 2 + deviations ** 2 * variance);
  return Math.ceil(Math.max(margin, peakDeviations * Math.sqrt(variance)));
}

function marginOfSites(rows) {
  const { halves } = data.margins[metric().key];
  return marginOf(rows, halves ? halves[largestOf(rows, halves)] : undefined);
}

const sitesOfThreads = groupBy(data.sites.thread.keys(), (row) => data.sites.thread[row]);
const marginOfThreads = (threads) =>
  marginOf(threads.flatMap((thread) => sitesOfThreads.get(thread) ?? []));

// The margin of a row of threads, which under Thread peak shows its largest member.
const marginOfGroup = (threads, values) =>
  marginOfThreads(metric().key === THREAD_PEAK ? [largestOf(threads, values)] : threads);

function marginFigure(margin, counter = metric()) {
  const title = `${formatExact(margin, counter)}: 19 times in 20, the true figure is this near`;
  return el("span", { className: "muted", title }, `\u00b1${formatValue(margin, counter, false)}`);
}

// For a table that shows the metric: a column of its margins, if it has any.
const marginColumns = (marginOfItem) =>
  hasMargins()
    ? [{ head: "Margin", className: "number", cell: (item) => marginFigure(marginOfItem(item)) }]
    : [];
