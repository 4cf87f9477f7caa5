// What a click on the timeline means.
//
// The timeline knows what each thread held in each bin, but stacks are known only at snapshots and
// at peaks. So a click leads to whichever of those shows the memory that was pointed at.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const LEAST_SPIKE = 0.03; // of the plot's height

// The live bytes of some threads in each bin. A thread alone gives its own highest value there;
// otherwise, what they held when the process was at its highest.
function liveSeries(threads, alone = false) {
  const { time, atHigh, high } = data.timeline;
  const values = new Float64Array(time.length);
  for (const thread of threads) {
    const { bins, bytes } = (alone ? high : atHigh)[thread];
    bins.forEach((bin, i) => {
      for (let at = bin; at < (bins[i + 1] ?? time.length); at++) values[at] += bytes[i];
    });
  }
  return values;
}

function binAt(time) {
  const bin = data.timeline.time.findLastIndex((start) => start <= time);
  return Math.max(0, Math.min(bin, data.timeline.time.length - 2));
}

// The step between two snapshots in which a time lies.
function spanAround(time) {
  const next = data.moments.findIndex((moment) => moment.time > time);
  const end = next < 0 ? data.moments.length - 1 : Math.max(next, 1);
  return [end - 1, end];
}

const liveAt = (moment) =>
  sumByThread("live_bytes", [0, moment]).map(
    (bytes, thread) => bytes + data.timeline.before[thread],
  );

const momentView = (moment) => ({ ...NO_TIME, span: [0, Math.max(1, moment)] });
const growthView = ({ span }) => ({ ...NO_TIME, span, interim: "live_bytes" });
const peakView = () => ({
  ...NO_TIME,
  interim: state.metric === "peak_bytes" ? null : "peak_bytes",
});

// The stacks behind a thread's spike: those of its own peak if this is it, or else all that it
// allocated between the snapshots on either side.
function spikeView(bin, thread, span) {
  const { time } = data.timeline;
  const peaked = data.threads[thread].peakTime;
  const [from, to] = span.map((moment) => data.moments[moment].time);
  const isPeak =
    counters.has(THREAD_PEAK) &&
    !data.windowed &&
    peaked >= Math.min(from, time[bin]) &&
    peaked <= Math.max(to, time[bin + 1]) &&
    liveSeries([thread], true)[bin] >= 0.9 * sumByThread(THREAD_PEAK, null)[thread];
  const view = { spike: bin, threads: new Set([thread]) };
  if (isPeak) return { ...view, span: null, interim: THREAD_PEAK };
  // A snapshot may lie within the bin, and the spike on either side of it.
  const around = [spanAround(time[bin])[0], spanAround(time[bin + 1] - 1)[1]];
  return { ...view, span: around, interim: "allocated_bytes" };
}

// The change of state for a click at `time`, which may miss by `slack`.
function viewOfInstant(time, slack) {
  const threads = [...data.threads.keys()].filter(isSelected);
  const alone = threads.length === 1;
  const totals = liveSeries(threads, alone);
  const least = LEAST_SPIKE * Math.max(...totals);
  let bin = binAt(time);
  for (let near = binAt(time - slack); near <= binAt(time + slack); near++) {
    if (totals[near] > totals[bin] + least) bin = near;
  }
  const [start, end] = data.timeline.time.slice(bin);
  const span = spanAround(Math.min(Math.max(time, start), end - 1));
  const held = data.threads.map((_, thread) => liveSeries([thread], alone)[bin]);
  const sides = span.map(liveAt);
  const excess = held.map((bytes, thread) =>
    Math.max(0, bytes - Math.max(...sides.map((side) => side[thread]))),
  );
  const isSpike = sumOf(threads, excess) > least;

  const peak = counters.has("peak_bytes") && data.timeline.marks.find((mark) => mark.isPeak);
  if (peak) {
    const [from, to] = span.map((moment) => data.moments[moment].time);
    const isHighest = !state.threads.size && totals[bin] >= Math.max(...totals) - least;
    const isThere = (peak.time >= from && peak.time <= to) || binAt(peak.time) === bin;
    if (Math.abs(peak.time - time) <= slack || (isSpike && isHighest && isThere)) return peakView();
  }
  if (isSpike) return spikeView(bin, largestOf(threads, excess), span);

  // The nearer snapshot, unless the heap there was unlike what was pointed at.
  const misfits = sides.map((side) =>
    weightOf(
      threads,
      side.map((bytes, thread) => bytes - held[thread]),
    ),
  );
  const distances = span.map((moment) => Math.abs(data.moments[moment].time - time));
  const nearer = distances[0] <= distances[1] ? 0 : 1;
  const isOnIt = distances[nearer] <= slack && bin === binAt(time);
  const fits = isOnIt || misfits[nearer] <= misfits[1 - nearer] + least;
  return momentView(span[fits ? nearer : 1 - nearer]);
}
