// The list of sections, and their redrawing, which keeps the focus and what is being read in place.
//
// SPDX-License-Identifier: GPL-2.0-or-later

const sections = new Map();
const afterRedraw = [];

// Adds a section below the others, or takes over the element of page.html that has its id.
//
//   present    false if the profile has no data for it: it is then left out
//   otherwise  a line for the footer in that case, on how to get the data
//   tools()    makes its controls, once
//   draw(s)    draws it from `state`, with s.fill(caption, ...children) or into s.body
//   fitted     whether it must be drawn again for another width or colour scheme
function addSection({ id, title, className = "", present = true, otherwise, tools, ...section }) {
  if (!present) {
    if (otherwise) byId("hints").append(el("p", {}, otherwise));
    return;
  }
  const [caption, body] = [el("small"), el("div", { className: "body" })];
  if (!byId(id)) {
    const heading = el("h2", { tabIndex: -1 }, `${title} `, caption);
    const controls = tools && el("div", { className: "tools" }, ...tools());
    document
      .querySelector("main")
      .append(el("section", { id, className }, heading, controls, body));
  }
  function fill(text, ...children) {
    caption.textContent = text;
    body.replaceChildren(...children.filter(Boolean));
  }
  sections.set(id, { ...section, element: byId(id), body, fill });
}

const sectionOf = (node) => [...sections.values()].find(({ element }) => element.contains(node));

// Returns a function that finds the element, or the one that a redraw has put in its place.
function tracker(element) {
  const home = sectionOf(element)?.element;
  const selector = `[data-key="${CSS.escape(element.dataset.key ?? "")}"]`;
  return () => (element.isConnected ? element : home?.querySelector(selector));
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > byId("bar").getBoundingClientRect().bottom && top < innerHeight;
}

// Returns a function that scrolls what is being read back to where it is now: the focused element,
// or else the first of the `landmarks` in view, or else its section.
function holdScroll(landmarks = "h2") {
  const main = document.querySelector("main");
  const focused = main.contains(document.activeElement)
    ? [document.activeElement].filter(isInView)
    : [];
  const firstInView = (selector) => [...main.querySelectorAll(selector)].find(isInView) ?? [];
  const reading = scrollY ? [firstInView(landmarks), firstInView("section")].flat() : [];
  const anchors = [...focused, ...focused.map((element) => element.closest("section")), ...reading]
    .filter(isInView)
    .map((element) => [tracker(element), element.getBoundingClientRect().top]);
  return () => {
    const [find, top] = anchors.find(([find]) => find()?.getClientRects().length) ?? [];
    const moved = find ? find().getBoundingClientRect().top - top : 0;
    if (Math.abs(moved) >= 1) scrollBy(0, moved);
  };
}

// Returns a function that gives the focus back. If its element is gone, it stays in the section.
function holdFocus() {
  const [find, home] = [
    tracker(document.activeElement),
    sectionOf(document.activeElement)?.element,
  ];
  return () => {
    if (!home) return;
    const usable = find()?.getClientRects().length && !find().disabled;
    const target = usable ? find() : (home.querySelector(".home") ?? home.querySelector("h2"));
    if (!target || target === document.activeElement) return;
    if (target.tabIndex < 0) target.tabIndex = -1;
    target.focus({ preventScroll: true });
  };
}

function redraw(ids = [...sections.keys()]) {
  const restore = [holdScroll(), holdFocus()];
  hideTip();
  const drawn = ids.map((id) => sections.get(id));
  // While it is empty, a section must not shorten the page: that would scroll it.
  const heights = drawn.map(({ body }) => body.offsetHeight);
  drawn.forEach(({ body }, i) => (body.style.minHeight = `${heights[i]}px`));
  for (const section of drawn) section.draw(section);
  for (const { body } of drawn) body.style.minHeight = "";
  for (const step of [...afterRedraw, ...restore]) step();
}

function redrawFitted() {
  redraw([...sections.keys()].filter((id) => sections.get(id).fitted));
}

// A resize has moved everything by the time that it is reported, so the place is noted beforehand.
function followWidth() {
  let width = document.body.clientWidth;
  let restore;
  function note() {
    if (width === document.body.clientWidth) restore = holdScroll("h2, tr[data-key], .stack li");
  }
  function refit() {
    if (width === document.body.clientWidth) return;
    redrawFitted();
    restore();
    width = document.body.clientWidth;
    note();
  }
  note();
  afterRedraw.push(() => queueMicrotask(note));
  addEventListener("scroll", note);
  addEventListener("resize", refit);
}

function showSection(id) {
  const { element } = sections.get(id);
  element.scrollIntoView();
  element.querySelector("h2")?.focus({ preventScroll: true });
}
