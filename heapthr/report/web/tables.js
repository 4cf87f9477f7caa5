// The sections that are tables: threads, sites, handoffs, leaks, types, sizes and lifetimes.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const NO_SITE = "No site has any of this metric in the selection.";
const BYTES = { key: "bytes", name: "Bytes", unit: "bytes" };
const BLOCKS = { key: "blocks", name: "Blocks", unit: "blocks" };

const bySize = (a, b) => Math.abs(b.value) - Math.abs(a.value);
const code = (text) => el("span", { className: "code", title: text }, text);

// ---- Threads ----

const threadOrder = { key: null, reversed: false, limit: 12 }; // a null key follows the metric

function sortingHead(name, key, title = "") {
  const current = (threadOrder.key ?? state.metric) === key;
  const ascending = (key === "number") !== threadOrder.reversed;
  const onclick = () => {
    Object.assign(threadOrder, { key, reversed: current && !threadOrder.reversed });
    drawThreads();
  };
  const arrow = current && (ascending ? " \u25b4" : " \u25be");
  return el("button", { className: current ? "sorted" : "", title, onclick }, name, arrow);
}

function drawThreads() {
  const shown = data.counters.filter((counter) => counter.label && isAvailable(counter));
  const sums = new Map(shown.map(({ key }) => [key, sumByThread(key)]));
  if (threadOrder.key !== "number" && !sums.has(threadOrder.key)) threadOrder.key = null;
  const sorted = sums.get(threadOrder.key ?? state.metric);
  const rank = (group) =>
    sorted ? -Math.abs(sumOf(group, sorted)) : (data.threads[group[0]].number ?? Infinity);
  const direction = threadOrder.reversed ? -1 : 1;
  const inOrder = (groups) => groups.sort((a, b) => (rank(a) - rank(b)) * direction);
  // A row is a list of threads. A pool's members follow it once any of them is selected.
  const withMembers = (group) =>
    group.length > 1 && group.some((thread) => state.threads.has(thread))
      ? [group, ...inOrder(group.map((thread) => [thread]))]
      : [group];
  const pools = groupBy(data.threads.keys(), (thread) => data.threads[thread].pool ?? thread);
  const groups = inOrder([...pools.values()]).flatMap(withMembers);

  const values = sums.get(state.metric);
  const largest = Math.max(...groups.map((group) => Math.abs(sumOf(group, values))));
  const colour = (group) =>
    !isChange(metric())
      ? threadColour(group[0])
      : sumOf(group, values) < 0
        ? "var(--shrank)"
        : "var(--grew)";
  const name = ([first, ...others]) =>
    others.length
      ? el("span", {}, swatch(threadColour(first)), data.threads[first].poolName)
      : threadName(first);
  const lwp = (group) => muted(group.length > 1 ? null : data.threads[group[0]].lwp);
  const columns = [
    { head: sortingHead("Thread", "number"), className: "name", cell: name },
    { head: "LWP", className: "number", cell: lwp },
    { className: "share", cell: (group) => bar([[sumOf(group, values), colour(group)]], largest) },
    ...shown.map((counter) => ({
      head: sortingHead(counter.label, counter.key, counter.name),
      className: counter.key === state.metric ? "number current" : "number",
      cell: (group) => figure(sumOf(group, sums.get(counter.key)), counter),
    })),
  ];
  const prepare = (tr, group) => {
    tr.className = group.every((thread) => state.threads.has(thread)) ? "choice chosen" : "choice";
    onActivate(tr, (event) => selectThreads(group, event));
  };
  const onMore = (limit) => (threadOrder.limit = limit);
  fill("threads", null, table(columns, groups, { limit: threadOrder.limit, prepare, onMore }));
}

// ---- Sites ----

const frameName = (frame) => data.names[data.frames.name[frame]];

function siteName(row) {
  const { telling } = data.frames;
  const stack = stackOf(row);
  const best = Math.max(...stack.map((frame) => telling[frame]));
  const [first, ...callers] = stack.filter((frame) => telling[frame] === best).slice(0, 8);
  const place = data.frames.place[first];
  return el(
    "span",
    { className: "code" },
    el("b", {}, frameName(first)),
    place && muted(` ${place}`),
    muted(callers.map((frame) => ` \u2190 ${frameName(frame)}`).join("")),
  );
}

function stackList(row) {
  const line = (frame) => el("li", {}, frameName(frame), muted(`  ${data.frames.place[frame]}`));
  return el("ol", { className: "stack code" }, ...stackOf(row).map(line));
}

function drawSites() {
  const counter = metric();
  const values = column(data.sites, counter.key);
  const all = selectedRows(data.sites, values);
  const rows = all.filter(isInFocus);
  const groups = groupBy(
    rows.filter((row) => !isPruned(row)),
    (row) =>
      data.sites.node[row] * data.threads.length +
      (state.merged ? 0 : leaderOf(data.sites.thread[row])),
  );
  const items = [...groups.values()]
    .map((own) => ({ rows: own, value: sumOf(own, values) }))
    .sort(bySize);
  const whole = weightOf(all, values);

  const others = ["live_bytes", "allocated_bytes", "allocs"].filter((key) => key !== counter.key);
  const signed = isChange(counter);
  const owner = ({ rows }) =>
    rows.length > 1 ? `${rows.length} threads` : threadName(data.sites.thread[rows[0]]);
  const columns = [
    {
      head: counter.label,
      className: "number current",
      cell: ({ value }) => figure(value, counter),
    },
    { className: "number", cell: ({ value }) => muted(formatShare(value, whole)) },
    {
      className: "share narrow",
      cell: ({ rows }) => rowsBar(data.sites, rows, values, Math.abs(items[0].value), signed),
    },
    { head: "Thread", className: "name", cell: owner },
    { head: "Allocated by", className: "wide", cell: ({ rows }) => siteName(rows[0]) },
    ...others.map((key) => {
      const [other, own] = [counters.get(key), column(data.sites, key)];
      return {
        head: other.label,
        className: "number",
        cell: ({ rows }) => figure(sumOf(rows, own), other),
      };
    }),
  ];
  const under = state.focus.length ? ` Only those under ${stepName(state.focus.at(-1))}.` : "";
  const pruned = rows.filter(isPruned);
  fill(
    "sites",
    `${metricCaption()}${under} Click one for its stack.`,
    items.length > 0 && table(columns, items, { details: ({ rows }) => stackList(rows[0]) }),
    !rows.length && nothing(NO_SITE),
    pruned.length > 0 &&
      nothing(`Pruned stacks have another ${formatValue(sumOf(pruned, values), counter)}.`),
  );
}

// ---- Handoffs ----

function drawHandoffs() {
  const ledger = data.handoffs;
  const [bytes, blocks] = [column(ledger, "bytes"), column(ledger, "blocks")];
  const items = ledger.thread
    .map((owner, row) => ({
      owner,
      freer: ledger.freer[row],
      value: bytes[row],
      blocks: blocks[row],
    }))
    .filter(
      (item) => (item.blocks || item.value) && (isSelected(item.owner) || isSelected(item.freer)),
    )
    .sort(bySize);
  const columns = [
    { head: "Allocated by", className: "name", cell: ({ owner }) => threadName(owner) },
    { head: "Freed by", className: "name", cell: ({ freer }) => threadName(freer) },
    {
      className: "share wide",
      cell: ({ value, freer }) => bar([[value, threadColour(freer)]], Math.abs(items[0].value)),
    },
    { head: "Bytes", className: "number", cell: ({ value }) => figure(value, BYTES) },
    { head: "Blocks", className: "number", cell: (item) => figure(item.blocks, BLOCKS) },
  ];
  fill(
    "handoffs",
    "",
    items.length
      ? table(columns, items, { limit: 8 })
      : nothing("No thread freed another's block in the selection."),
  );
}

// ---- Breakdowns: a row for each key, which unfolds to the sites behind it ----

function breakdown(ledger, head, shown, { ordered = false, span = state.span } = {}) {
  const columns = shown.map(({ key }) => column(ledger, key, span));
  const [values] = columns;
  const rows = selectedRows(ledger, ...columns);
  if (!rows.length) return nothing("Nothing in the selection.");
  const itemsOf = (own, keys) =>
    [...groupBy(own, (row) => keys[row])].map(([key, rows]) => ({
      key,
      rows,
      value: sumOf(rows, values),
    }));
  const items = itemsOf(rows, ledger.key).sort(ordered ? (a, b) => a.key - b.key : bySize);
  const largest = Math.max(...items.map(({ value }) => Math.abs(value)));
  const figures = shown.map((counter, i) => ({
    head: counter.label ?? counter.name,
    className: "number",
    cell: (item) => figure(sumOf(item.rows, columns[i]), counter),
  }));
  const details = (item) =>
    table(
      [
        { className: "wide", cell: ({ key }) => code(data.names[key]) },
        ...figures.map((figure) => ({ ...figure, head: "" })),
      ],
      itemsOf(item.rows, ledger.detail).sort(bySize),
      { limit: 6 },
    );
  return table(
    [
      {
        head,
        className: ordered ? "name" : "wide",
        cell: ({ key }) => (ordered ? ledger.keys[key] : code(ledger.keys[key])),
      },
      {
        className: ordered ? "share wide" : "share",
        cell: (item) => rowsBar(ledger, item.rows, values, largest, isChange(shown[0])),
      },
      ...figures,
    ],
    items,
    { limit: ordered ? items.length : 12, details },
  );
}

// The metric, and beside it its twin in the other unit.
function metricAndTwin() {
  const twin = {
    live_bytes: "live_blocks",
    live_blocks: "live_bytes",
    allocated_bytes: "allocs",
    allocs: "allocated_bytes",
  };
  return [metric(), counters.get(twin[state.metric] ?? "allocs")];
}

function drawTypes() {
  const values = column(data.types, state.metric);
  const rows = selectedRows(data.types, values);
  const named = rows.filter((row) => data.types.known[data.types.key[row]]);
  const share = formatShare(weightOf(named, values), weightOf(rows, values));
  const known = named.length ? `Known for ${share}` : "None is known";
  const caption = `${known}. A row with ? is a site and its block size.`;
  fill("types", caption, breakdown(data.types, "Type", metricAndTwin()));
}

function drawSizes() {
  fill(
    "sizes",
    "Click a row for its sites.",
    breakdown(data.sizes, "Size", metricAndTwin(), { ordered: true }),
  );
}

function drawLifetimes() {
  const shown = metric().unit === "bytes" ? [BYTES, BLOCKS] : [BLOCKS, BYTES];
  byId("lifetimes").hidden = !data.lifetimes;
  byId("no-lifetimes").hidden = Boolean(data.lifetimes);
  byId("ages").hidden = !data.ages;
  if (data.lifetimes)
    fill("lifetimes", "", breakdown(data.lifetimes, "Lived for", shown, { ordered: true }));
  if (data.ages) {
    fill(
      "ages",
      state.span ? "At the end, whatever the window." : "",
      breakdown(data.ages, "Age", shown, { ordered: true, span: null }),
    );
  }
}

// ---- Lost or kept ----

const LEAK_CLASSES = [
  ["Definitely lost", "#d9483b", (sums) => sums.lost_bytes - sums.indirectly_lost_bytes],
  ["Indirectly lost", "#ee8f5b", (sums) => sums.indirectly_lost_bytes],
  ["Possibly lost", "#e3c04b", (sums) => sums.possibly_lost_bytes],
  ["Reachable", "#6fa8c9", (sums) => sums.reachable_bytes],
];

function drawLeaks() {
  byId("leaks").hidden = !counters.has("lost_bytes");
  byId("no-leaks").hidden = counters.has("lost_bytes");
  if (!counters.has("lost_bytes")) return;
  const keys = ["lost_bytes", "indirectly_lost_bytes", "possibly_lost_bytes", "reachable_bytes"];
  const sums = keys.map((key) => sumByThread(key, null));
  const items = data.threads
    .map((_, thread) => {
      const own = Object.fromEntries(keys.map((key, i) => [key, sums[i][thread]]));
      const classes = LEAK_CLASSES.map(([, , valueOf]) => valueOf(own));
      return { thread, classes, value: classes.reduce((sum, value) => sum + Math.abs(value), 0) };
    })
    .filter(({ thread, value }) => value && isSelected(thread))
    .sort(bySize);
  const signed = data.compared || data.windowed;
  const columns = [
    { head: "Thread", className: "name", cell: ({ thread }) => threadName(thread) },
    {
      className: "share wide",
      cell: ({ classes }) =>
        bar(
          classes.map((value, i) => [value, LEAK_CLASSES[i][1]]),
          items[0].value,
        ),
    },
    ...LEAK_CLASSES.map(([name, colour], i) => ({
      head: el("span", {}, swatch(colour), name),
      className: "number",
      cell: ({ classes }) => figure(classes[i], BYTES, signed),
    })),
  ];
  const keptBy = signed ? "Newly kept by" : "Reachable blocks are kept by";
  const remark = state.span ? ", whatever the window" : "";
  const when = signed ? "The change between two searches" : "As the latest search found it";
  fill(
    "leaks",
    `${when}${remark}. The metric Lost shows where it was allocated.`,
    items.length ? table(columns, items) : nothing("Nothing in the selection."),
    data.kept && breakdown(data.kept, keptBy, [BYTES, BLOCKS], { span: null }),
  );
}
