// Blocks by their size, by how long they lived, and by their age.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const amounts = () => (metric().unit === "bytes" ? [BYTES, BLOCKS] : [BLOCKS, BYTES]);

addSection({
  id: "sizes",
  title: "Block sizes",
  className: "histogram",
  draw: (section) =>
    section.fill(
      "Click a row for its sites.",
      breakdown("sizes", data.sizes, "Size", metricAndTwin(), { ordered: true }),
    ),
});

addSection({
  id: "lifetimes",
  title: "Lifetimes of freed blocks",
  className: "histogram",
  present: Boolean(data.lifetimes),
  otherwise: "How long blocks live shows in a profile made with --lifetimes=yes.",
  draw: (section) =>
    section.fill(
      "",
      breakdown("lifetimes", data.lifetimes, "Lived for", amounts(), { ordered: true }),
    ),
});

addSection({
  id: "ages",
  title: "Ages of live blocks",
  className: "histogram",
  present: Boolean(data.ages),
  draw: (section) =>
    section.fill(
      state.span ? "At the end, whatever the window." : "",
      breakdown("ages", data.ages, "Age", amounts(), { ordered: true, span: null }),
    ),
});
