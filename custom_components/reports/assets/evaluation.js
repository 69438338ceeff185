// A test set's scores and plots.

import { counted, formatted, h, picture, titled } from "./dom.js";

/** @import { App } from "./app.js" */
/** @import { Column, TestSet } from "./content.js" */
/** @import { Source } from "./page.js" */

/** @type {Column[]} */
const SCORES = [
  { key: "dice", title: "Dice", digits: 3 },
  { key: "worst_dice", title: "Worst Dice", digits: 3 },
  { key: "hd_mm", title: "HD", unit: "mm" },
  { key: "hd95_mm", title: "HD95", unit: "mm" },
  { key: "volume_error_ml", title: "Volume bias", unit: "ml" },
  { key: "ef_error_points", title: "EF error", unit: "points" },
  { key: "empty_masks", title: "Empty masks", digits: 0 },
];

const WORST_CASES = 5;

/**
 * Say how well each test set agrees with its references, and link to the cases that agree least.
 * @param {App} app
 */
export function agreementOf(app) {
  const sets = app.cohort.content.evaluation.map(({ name, summary, structures }) => {
    const dice = structures.map((key) => `${key.toUpperCase()} ${formatted(summary[key].dice, 3)}`).join(", ");
    const points = summary.lv?.ef_error_points;
    const ef = points != null && ` The LV EF differs by ${formatted(points)} points on average.`;
    return h("p", {}, h("strong", {}, `Agreement with the reference (${name}):`), ` Dice ${dice}.`, ef);
  });
  const worst = app.cohort
    .leastAgreeing(WORST_CASES)
    .map(({ name, rows, values }) => [
      " ",
      h("a", { href: app.addressOf({ case: rows[0].name }) }, `${name} (${formatted(values.dice, 3)})`),
    ]);
  return h("div", { id: "agreement" }, sets, worst.length > 0 && h("p", {}, "Lowest Dice:", worst));
}

/**
 * @param {TestSet} set
 * @param {Source} source
 */
export function evaluationOf({ name, summary, structures, plots }, source) {
  const heads = SCORES.map((score) => h("th", { class: "number" }, titled(score)));
  const rows = structures.map((key) => {
    const cells = SCORES.map((score) => h("td", { class: "number" }, formatted(summary[key][score.key], score.digits)));
    return h("tr", {}, h("th", { scope: "row" }, key.toUpperCase()), cells);
  });
  const about = `${counted(summary.cases, "case")}, mean Dice ${formatted(summary.mean_dice, 3)}.`;
  const pictures = plots.map((plot) => picture(source.file(plot), plot));
  return h(
    "section",
    { class: "evaluation" },
    h("div", { class: "bar" }, h("h2", {}, `Evaluation: ${name}`), h("p", { class: "quiet" }, about)),
    h("table", {}, h("thead", {}, h("tr", {}, h("th"), heads)), h("tbody", {}, rows)),
    h("div", { class: "pictures" }, pictures),
  );
}
