// The zoom and the search, which the flame graph and the top sites share.
//
// A site's path is a list of steps from the flame graph's root: ~thread for its thread, and then
// for each function its row of data.names. The zoom is the start of a path.
//
// SPDX-License-Identifier: GPL-2.0-or-later

addFlag("merge");
addFlag("reverse");
addField("search", { initial: "", temporary: true });
addField("zoom", {
  initial: [],
  temporary: true,
  encode: (path) => path.map((step) => (step < 0 ? `t${threadIds[~step]}` : step)).join("."),
  decode(text) {
    const thread = (id) => (threadIds.includes(id) ? ~threadIds.indexOf(id) : undefined);
    const step = (part) => (part[0] === "t" ? thread(part.slice(1)) : indexIn(data.names, part));
    return ifAllKnown(text.split(".").map(step));
  },
  // The longest start of the path that still exists in the selection.
  settle(path) {
    if (!path.length) return path;
    const { stepOf, rows } = sitePaths();
    let inside = rows;
    const lost = path.findIndex(
      (step, depth) => !(inside = inside.filter((row) => stepOf(row, depth) === step)).length,
    );
    return lost < 0 ? path : path.slice(0, lost);
  },
});

// The selected sites that have any of the metric, and their paths as the graph is now turned.
function sitePaths() {
  const leaders = threadLeaders();
  const ownerOf = (row) => (state.merge ? 0 : leaders[data.sites.thread[row]]);
  const first = state.merge ? 0 : 1;

  // Both give undefined past the path's end.
  function frameOf(row, depth) {
    const stack = stackOf(row);
    return stack[state.reverse ? depth - first : stack.length - 1 - depth + first];
  }
  const stepOf = (row, depth) =>
    depth < first ? ~ownerOf(row) : data.frames.name[frameOf(row, depth)];

  function stepName(step) {
    if (step >= 0) return data.names[step];
    const isPool = groupOf(~step).members.filter((thread) => leaders[thread] === ~step).length > 1;
    const { label, poolName } = data.threads[~step];
    const summed = isSumOfPeaks(metric(), isPool ? groupOf(~step).members : [~step]);
    return (summed ? "sum of " : "") + (isPool ? poolName : label);
  }

  const values = column(data.sites, metric().key);
  const isInZoom = (row) => state.zoom.every((step, depth) => stepOf(row, depth) === step);
  const rows = selectedRows(data.sites, values);
  return { values, rows, ownerOf, frameOf, stepOf, stepName, isInZoom };
}

// For each frame, whether the search finds its function or its file; or null with no search.
// What is typed counts as plain text, and also as a regular expression if it is a valid one.
function foundFrames() {
  const text = state.search.trim();
  if (!text) return null;
  let pattern = null;
  try {
    pattern = new RegExp(text, "i");
  } catch {}
  if (pattern?.test("")) pattern = null; // as "a|" would, while it is being typed
  const plain = text.toLowerCase();
  const matches = (name) => name.toLowerCase().includes(plain) || Boolean(pattern?.test(name));
  // The page knows most files without their folders.
  const file = plain.match(/\/([^/]+)$/)?.[1];
  const names = data.names.map(matches);
  return data.frames.place.map(
    (place, frame) =>
      names[data.frames.name[frame]] ||
      matches(place) ||
      Boolean(file && place.toLowerCase().startsWith(file)),
  );
}

const hasFound = (row, found) => stackOf(row).some((frame) => found[frame]);
