// A site's name in a table: where it allocates, and as many callers as tell it from the other rows.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const USUAL_CALLERS = 2;

// A site's label stands as its outermost frame.
const isLabel = (frame) => data.frames.telling[frame] < 0;

// The depths of the frames that say most: a script's, or else the program's, or else all.
function tellingDepths(stack) {
  const { telling } = data.frames;
  const best = Math.max(...stack.map((frame) => telling[frame]));
  return [...stack.keys()].filter((depth) => telling[stack[depth]] === best);
}

// Adds to each site's `forks` the depths at which it parts from others that were alike up to there.
// They are compared from the frame that names them outward, and then from that frame inward.
function findForks(sites, direction = 1) {
  for (const pending = [[sites, direction]]; pending.length;) {
    const [alike, offset] = pending.pop();
    if (alike.length < 2) continue;
    const parts = groupBy(alike, ({ stack, head }) => stack[head + offset]);
    const names = [...parts.keys()].map((frame) => data.frames.name[frame]);
    for (const [frame, part] of parts) {
      if (frame === undefined) {
        if (direction > 0) findForks(part, -1);
        continue;
      }
      const byLine = names.filter((name) => name === data.frames.name[frame]).length > 1;
      if (parts.size > 1) for (const site of part) site.forks.set(site.head + offset, byLine);
      pending.push([part, offset + direction]);
    }
  }
}

function siteName({ stack, head, telling, forks }) {
  const depths = [...new Set([...telling.slice(0, USUAL_CALLERS + 1), ...forks.keys()])];
  const parts = depths
    .filter((depth) => !isLabel(stack[depth]))
    .sort((a, b) => a - b)
    .flatMap((depth, i) => {
      const frame = stack[depth];
      const skips = telling.some((other) => other > depths[i - 1] && other < depth);
      const place = (depth === head || forks.get(depth)) && data.frames.place[frame];
      const className = depth === head || forks.has(depth) ? "" : "muted";
      return [
        i > 0 && muted(skips ? " \u2190 \u2026 \u2190 " : " \u2190 "),
        el(depth === head ? "b" : "span", { className }, frameName(frame)),
        place && muted(` ${place}`),
      ];
    });
  const label = isLabel(stack.at(-1)) && frameName(stack.at(-1)).slice(1, -1);
  return el("span", {}, el("span", { className: "code" }, ...parts), labelTag(label));
}

// A Map from each of these rows of data.sites to its name. Rows with different `ownerOf(row)` are
// told apart already.
function siteNames(rows, ownerOf) {
  const sites = rows.map((row) => {
    const stack = stackOf(row);
    const telling = tellingDepths(stack);
    return { row, stack, telling, head: telling[0], forks: new Map() };
  });
  const namesakes = groupBy(sites, ({ row, stack, head }) => `${ownerOf(row)} ${stack[head]}`);
  for (const alike of namesakes.values()) findForks(alike);
  return new Map(sites.map((site) => [site.row, siteName(site)]));
}

// `found` marks frames, as foundFrames() gives them.
function stackList(row, found) {
  const line = (frame) =>
    el(
      "li",
      {},
      el(found?.[frame] ? "mark" : "span", {}, frameName(frame)),
      muted(`  ${data.frames.place[frame]}`),
    );
  const frames = stackOf(row).filter((frame) => !isLabel(frame));
  return el("ol", { className: "stack code" }, ...frames.map(line));
}
