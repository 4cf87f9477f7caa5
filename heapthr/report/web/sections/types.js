// The metric by the blocks' types.
//
// SPDX-License-Identifier: GPL-2.0-or-later

function draw(section) {
  const values = column(data.types, metric().key);
  const rows = selectedRows(data.types, values);
  const named = rows.filter((row) => data.types.known[data.types.key[row]]);
  const share = formatShare(weightOf(named, values), weightOf(rows, values));
  const known = named.length ? `Known for ${share}` : "None is known";
  section.fill(
    rows.length ? `${known}. A row with ? is a site and its block size.` : "",
    breakdown("types", data.types, "Type", metricAndTwin()),
  );
}

addSection({ id: "types", title: "Types", draw });
