// SPDX-License-Identifier: GPL-2.0-only
//
// Figures as the client writes them. Names are untrusted: they reach the page only as text nodes.

function element(tag, ...children) {
  const [name, className] = tag.split(".");
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const COUNTS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** "1,024", or with a noun "1,024 samples". */
function formatCount(count, noun) {
  return COUNTS.format(count) + (noun ? ` ${noun}${count === 1 ? "" : "s"}` : "");
}

function formatTime(time) {
  if (time < 1e3) return `${Math.round(time)} ns`;
  if (time < 999950) return `${(time / 1e3).toFixed(1)} us`;
  if (time < 999950000) return `${(time / 1e6).toFixed(1)} ms`;
  return `${(time / 1e9).toFixed(2)} s`;
}

function formatWeight(measure, weight) {
  return measure.time ? formatTime(weight) : formatCount(weight);
}

/** Rounding never hides a remainder. */
function formatShare(part, whole) {
  if (!part || !whole) return "0.0%";
  const percent = 100 * part / whole;
  if (percent < 0.05) return "<0.1%";
  // A tie goes to the even digit.
  const tenths = Number.isInteger(percent * 4) && percent * 10 % 2 === 0.5
    ? Math.floor(percent * 10) / 10 : percent;
  return `${(percent < 100 - 1e-9 ? Math.min(tenths, 99.9) : 100).toFixed(1)}%`;
}

/** The change of a share, from -1 to 1, in percentage points. */
function formatPoints(change) {
  const points = Math.abs(100 * change).toFixed(1);
  return points === "0.0" ? points : (change > 0 ? "+" : "-") + points;
}

function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
