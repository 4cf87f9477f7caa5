// The sites on which the kernel spends much time that could be saved.
//
// SPDX-License-Identifier: GPL-2.0-or-later

function draw(section) {
  const items = data.kernelAdvice.filter(({ threads }) => threads.some(isSelected));
  const amount = (key, counter) => (item) => figure(item[key], counters.get(counter), false);
  const columns = [
    { head: "Time", className: "number current", cell: amount("time", "kernel_time_us") },
    { head: "Faults", className: "number spare", cell: amount("faults", "faults") },
    { head: "Thread", className: "name", cell: ({ threads }) => threadsName(threads) },
    {
      head: "Allocated by",
      className: "wide",
      cell: ({ name, remedy }) => el("div", {}, code(name), el("div", {}, muted(`Here ${remedy}`))),
    },
  ];
  const keyOf = (item) => data.kernelAdvice.indexOf(item);
  section.fill(
    "The metric Kernel time shows the kernel's own stacks.",
    items.length ? table("kernel", columns, items, { keyOf }) : nothing("Nothing in the selection."),
  );
}

addSection({
  id: "kernel",
  title: "Kernel time to save",
  present: data.kernelAdvice.length > 0,
  draw,
});
