// The metric, the threads and the span that the reader has selected, which all sections follow.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const METRIC_FIELD = {
  encode: (key) => counters.get(key).option,
  decode: (text) => data.counters.find((counter) => counter.label && counter.option === text)?.key,
};

addField("metric", { ...METRIC_FIELD, initial: data.metric });

// A metric that stands in for the reader's own while something on the timeline is selected.
addField("interim", { ...METRIC_FIELD, initial: null, temporary: true });

// A set of rows of data.threads, and empty for all.
addField("threads", {
  parameter: "thread",
  initial: new Set(),
  temporary: true,
  encode(threads) {
    const whole = (thread) => groupOf(thread).members.every((member) => threads.has(member));
    const ids = [...threads].map((thread) =>
      whole(thread) ? groupOf(thread).id : threadIds[thread],
    );
    return [...new Set(ids)].join(",");
  },
  decode(text) {
    const members = (id) =>
      threadIds.includes(id)
        ? [threadIds.indexOf(id)]
        : threadGroups.find((group) => group.id === id)?.members;
    const found = ifAllKnown(text.split(",").map(members));
    return found && new Set(found.flat());
  },
});

addField("span", {
  parameter: "snapshots",
  initial: null,
  temporary: true,
  encode: (span) => span.join("-"),
  decode(text) {
    const ends = text.split("-").map((end) => indexIn(data.moments, end));
    return ends.length === 2 && ends[0] < ends[1] ? ends : undefined;
  },
});

// The bin of the timeline in which the reader clicked a spike.
addField("spike", {
  initial: null,
  temporary: true,
  decode: (text) => (data.compared ? undefined : indexIn(data.timeline.time.slice(1), text)),
});

const NO_TIME = { span: null, spike: null, interim: null };
const isAvailable = (counter) => !state.span || counter.stepped;

// The counter that is shown. Snapshots record no peak and no leak, so a span turns those to live bytes.
function metric() {
  const counter = counters.get(state.interim ?? state.metric);
  return isAvailable(counter) ? counter : counters.get("live_bytes");
}

const isSelected = (thread) => state.threads.size === 0 || state.threads.has(thread);

// With Ctrl, Shift or the command key, the threads join or leave those that are selected.
function selectThreads(threads, event) {
  const all = threads.every((thread) => state.threads.has(thread));
  let chosen;
  if (event.ctrlKey || event.metaKey || event.shiftKey) {
    chosen = new Set(state.threads);
    for (const thread of threads) all ? chosen.delete(thread) : chosen.add(thread);
  } else {
    chosen = new Set(all && state.threads.size === threads.length ? [] : threads);
  }
  select({ threads: chosen, spike: null });
}

// For each thread, the one that stands for it: a pool's first, if the whole pool is selected.
function threadLeaders() {
  const whole = new Set(threadGroups.filter(({ members }) => members.every(isSelected)));
  return data.threads.map((_, thread) =>
    whole.has(groupOf(thread)) ? groupOf(thread).members[0] : thread,
  );
}

// The rows of the selected threads in which one of the columns is not zero.
function selectedRows(ledger, ...columns) {
  const rows = [];
  ledger.thread.forEach((thread, row) => {
    if (isSelected(thread) && columns.some((values) => values[row])) rows.push(row);
  });
  return rows;
}

// Whether the counter's figures are now differences, which are written with their sign.
function isChange(counter) {
  if (data.compared) return true;
  return counter.level && (data.windowed || (state.span !== null && state.span[0] > 0));
}

// Threads peak at different times, so the sum of their peaks was never held, and must be called a sum.
function isSumOfPeaks(counter = metric(), threads = [...data.threads.keys()].filter(isSelected)) {
  const several = threads.length > 1 || threads.some((thread) => data.threads[thread].summed);
  return counter.key === THREAD_PEAK && several;
}

function metricCaption() {
  const { name } = metric();
  return isChange(metric()) ? `Change in ${name.toLowerCase()}.` : `${name}.`;
}
