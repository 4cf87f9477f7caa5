// The metric by label: on whose behalf the blocks were allocated.
//
// SPDX-License-Identifier: GPL-2.0-or-later

function draw(section) {
  section.fill(
    `${metricCaption()} Click one for its sites.`,
    breakdown("labels", data.labels, "Label", metricAndTwin(), { limit: 6 }),
  );
}

addSection({ id: "labels", title: "Labels", present: Boolean(data.labels), draw });
