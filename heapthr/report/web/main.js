// The first drawing, and the events that belong to no section.
//
// SPDX-License-Identifier: GPL-2.0-or-later

followAddress();
addEventListener("popstate", followAddress);
followWidth();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawFitted);

document.addEventListener("keydown", (event) => event.key === "Escape" && clearSelection());
