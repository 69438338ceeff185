// Saving the summary's table and plots as files.

import { formatted, h, svg } from "./dom.js";

/** @import { Column, Group } from "./content.js" */

// A saved plot leaves the page's styles behind, and is meant for white paper.
const PAPER = `svg { font: 11px sans-serif; background: #fff } circle { fill: #1b5fae; opacity: 0.75 }
.grid { stroke: #ddd } .quartiles { fill: none; stroke: #555 } .median { stroke: #000 }`;

/**
 * @param {string} name
 * @param {string} type
 * @param {string} content
 */
function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Quote a text, and keep a spreadsheet from running it as a formula.
 * @param {string} text
 */
function csvText(text) {
  return `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

/**
 * @param {Column[]} columns
 * @param {Group[]} groups
 */
export function saveTable(columns, groups) {
  const statistics = /** @type {const} */ (["mean", "sd", "median", "q1", "q3", "min", "max"]);
  const lines = groups.flatMap((group) =>
    columns.flatMap(({ key, unit, digits }) => {
      const found = group.measures[key];
      if (!found) return [];
      const numbers = statistics.map((name) => formatted(found[name], digits));
      return [csvText(group.name), key, csvText(unit ?? ""), found.n, ...numbers].join();
    }),
  );
  download("summary.csv", "text/csv", `\ufeff${[`group,measure,unit,n,${statistics}`, ...lines].join("\r\n")}\r\n`);
}

/**
 * @param {Column} column
 * @param {SVGSVGElement} chart
 */
export function saveChart({ key, title, unit }, chart) {
  const { width, height } = chart.viewBox.baseVal;
  const heading = svg("text", { x: 42, y: -4, "font-weight": "bold" }, unit ? `${title}, ${unit}` : title);
  const parts = [...chart.children].map((part) => part.cloneNode(true));
  const copy = svg("svg", { viewBox: `0 -18 ${width} ${height + 18}` }, svg("style", {}, PAPER), heading, parts);
  // The points' names are the cases', which a figure should not carry.
  for (const name of copy.querySelectorAll("circle title")) name.remove();
  download(`${key}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(copy));
}
