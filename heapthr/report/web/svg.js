// Zoom and search for --format=svg, which needs no library. The picture is whole without it.
//
// Each box is a <g> with its depth, start, weight and file as data, in the order of a walk from the root.
//
// SPDX-License-Identifier: GPL-2.0-or-later

"use strict";

const CHARACTER_PX = 7.3; // as in formats/svg.py
const byId = (id) => document.getElementById(id);
const boxes = [...byId("boxes").children].map((group) => ({
  group,
  name: group.firstChild.textContent.slice(0, group.firstChild.textContent.lastIndexOf(" (")),
  file: group.dataset.file,
  depth: Number(group.dataset.depth),
  start: Number(group.dataset.start),
  weight: Number(group.dataset.weight),
}));
const boxOf = new Map(boxes.map((box) => [box.group, box]));
let focus = boxes[0];
let matches = []; // the largest first

function fitted(name, px) {
  const room = Math.floor((px - 6) / CHARACTER_PX);
  if (name.length <= room) return name;
  return room < 3 ? "" : `${name.slice(0, room - 1)}\u2026`;
}

function zoom(box) {
  focus = box;
  if (!focus) return;
  const px = document.documentElement.getBoundingClientRect().width * 0.98;
  for (const { group, name, depth, start, weight } of boxes) {
    const from = Math.max(0, (start - focus.start) / focus.weight);
    const to = Math.min(1, (start + weight - focus.start) / focus.weight);
    group.style.display = to > from ? "" : "none";
    if (to <= from) continue;
    const [, rect, text] = group.children;
    group.classList.toggle("above", depth < focus.depth);
    rect.setAttribute("x", `${from * 100}%`);
    rect.setAttribute("width", `${(to - from) * 100}%`);
    text.setAttribute("x", `${from * 100}%`);
    text.textContent = fitted(name, (to - from) * px);
  }
  byId("unzoom").style.display = focus.depth ? "inline" : "none";
}

// What is typed counts as plain text, and also as a regular expression if it is a valid one.
function search(typed) {
  const text = typed.trim();
  let pattern = null;
  try {
    pattern = new RegExp(text, "i");
  } catch {}
  const fits = (name) => name.toLowerCase().includes(text.toLowerCase()) || pattern?.test(name);
  let matched = 0;
  let counted = 0; // a match inside another adds nothing
  matches = [];
  for (const box of boxes) {
    const found = Boolean(text && box.depth && [box.name, box.file].some(fits));
    box.group.classList.toggle("found", found);
    if (found) matches.push(box);
    if (found && box.start >= counted) {
      matched += box.weight;
      counted = box.start + box.weight;
    }
  }
  matches.sort((a, b) => b.weight - a.weight);
  const percent = (100 * matched) / (boxes[0]?.weight || 1);
  const share = percent < 0.05 ? "<0.1" : percent.toFixed(1);
  const result = matches.length ? `${share}% in matching boxes` : "no box matches";
  byId("search").textContent = text ? `Search: ${result}` : "Search";
  byId("next").style.display = matches.length ? "inline" : "none";
}

const zoomToNextMatch = () => zoom(matches[(matches.indexOf(focus) + 1) % matches.length] ?? focus);
const askAndSearch = () =>
  search(prompt("Search for a function, a file or a regular expression") || "");

byId("boxes").addEventListener("click", (event) => zoom(boxOf.get(event.target.parentNode)));
byId("boxes").addEventListener("mouseover", (event) => {
  byId("details").textContent = event.target.parentNode.firstChild.textContent;
});
byId("unzoom").addEventListener("click", () => zoom(boxes[0]));
byId("next").addEventListener("click", zoomToNextMatch);
byId("search").addEventListener("click", askAndSearch);
addEventListener("keydown", (event) => {
  if (event.key === "n") {
    zoomToNextMatch();
  } else if (event.key === "Escape") {
    search("");
    zoom(boxes[0]);
  } else if (event.key === "/") {
    event.preventDefault();
    askAndSearch();
  }
});
addEventListener("resize", () => zoom(focus));

byId("search").style.display = "inline";
document.documentElement.setAttribute("width", "100%");
zoom(focus);
