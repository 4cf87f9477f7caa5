// What a leak search found: each thread's lost and reachable bytes, and the roots that keep them.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const KEYS = ["lost_bytes", "indirectly_lost_bytes", "possibly_lost_bytes", "reachable_bytes"];
KEYS.push("suppressed_bytes");
const CLASSES = [
  ["Definitely lost", "#d9483b", (sums) => sums.lost_bytes - sums.indirectly_lost_bytes],
  ["Indirectly lost", "#ee8f5b", (sums) => sums.indirectly_lost_bytes],
  ["Possibly lost", "#e3c04b", (sums) => sums.possibly_lost_bytes],
  ["Reachable", "#6fa8c9", (sums) => sums.reachable_bytes],
];
if (data.sites.totals.suppressed_bytes) {
  CLASSES.push(["Suppressed", OTHER_COLOUR, (sums) => sums.suppressed_bytes]);
}
const signed = data.compared || data.windowed;

function makeItems() {
  const sums = KEYS.map((key) => sumByThread(key, null));
  const leaders = threadLeaders();
  const groups = groupBy([...data.threads.keys()].filter(isSelected), (thread) => leaders[thread]);
  function item(threads) {
    const own = Object.fromEntries(KEYS.map((key, i) => [key, sumOf(threads, sums[i])]));
    const classes = CLASSES.map(([, , valueOf]) => valueOf(own));
    return { threads, classes, value: weightOf([...classes.keys()], classes) };
  }
  return [...groups.values()]
    .map(item)
    .filter(({ value }) => value)
    .sort(bySize);
}

function draw(section) {
  const items = makeItems();
  const parts = (classes) => classes.map((value, i) => barPart(value, CLASSES[i][1], signed));
  const columns = [
    { head: "Thread", className: "name", cell: ({ threads }) => threadsName(threads) },
    { className: "share wide spare", cell: ({ classes }) => bar(parts(classes), items[0].value) },
    ...CLASSES.map(([name, colour], i) => ({
      head: el("span", {}, !signed && swatch(colour), name),
      className: "number",
      cell: ({ classes }) => figure(classes[i], BYTES, signed),
    })),
  ];
  const remark = state.span ? ", whatever the window" : "";
  const when = signed ? "The change between two searches" : "As the latest search found it";
  section.fill(
    `${when}${remark}. The metric Lost shows where it was allocated.`,
    items.length
      ? table("leaks", columns, items, { keyOf: ({ threads }) => threads[0] })
      : nothing("Nothing in the selection.", signed),
  );
}

addSection({
  id: "leaks",
  title: "Lost or kept",
  present: counters.has("lost_bytes") && (signed || KEYS.some((key) => data.sites.totals[key])),
  otherwise: !counters.has("lost_bytes") && "What is lost or kept shows where a leak search was made: --leak-check=yes.",
  draw,
});
