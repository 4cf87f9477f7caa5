// Figures and times as text.
//
// SPDX-License-Identifier: GPL-2.0-or-later

// By the number of decimals. Ties round as in Python, which writes the page's heading.
const NUMBER_FORMATS = [0, 1, 2].map(
  (digits) =>
    new Intl.NumberFormat("en-US", {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      roundingMode: "halfEven",
      useGrouping: false,
    }),
);

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; bytes >= 1023.5 && unit < units.length - 1; unit++) bytes /= 1024;
  const decimals = !unit || bytes >= 99.95 ? 0 : bytes >= 9.995 ? 1 : 2;
  return `${NUMBER_FORMATS[decimals].format(bytes)} ${units[unit]}`;
}

const formatCount = (count) => count.toLocaleString("en-US");
const signOf = (value, always) => (value < 0 ? "\u2212" : always && value > 0 ? "+" : "");

function formatValue(value, counter, signed = isChange(counter)) {
  const format = { bytes: formatBytes, microseconds: formatTime }[counter.unit] ?? formatCount;
  return signOf(value, signed) + format(Math.abs(value));
}

const formatExact = (value, counter) => `${formatCount(value)} ${counter.unit}`;

function formatShare(part, whole) {
  const percent = whole ? (100 * Math.abs(part)) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

function formatTime(us) {
  const digits = (value) => String(Number(value.toPrecision(4)));
  if (us === 0) return "0";
  if (us < 1e6) return `${digits(us / 1e3)} ms`;
  if (us < 600e6) return `${digits(us / 1e6)} s`;
  return us < 7200e6 ? `${digits(us / 60e6)} min` : `${digits(us / 3600e6)} h`;
}

const momentName = ({ name, time }) => (name ? `${name} (${formatTime(time)})` : formatTime(time));
