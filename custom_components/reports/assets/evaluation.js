// How a test set agrees with its references: its measures, its scores and its plots.

import { counted, formatted, h, shortName, titled } from "./dom.js";
import { picture } from "./pictures.js";

/** @import { App } from "./app.js" */
/** @import { Agreement, Column, TestSet } from "./content.js" */
/** @import { Child } from "./page.js" */

/** @type {Column[]} */
const SCORES = [
  { key: "dice", title: "Mean Dice", digits: 3 },
  { key: "worst_dice", title: "Worst Dice", digits: 3 },
  { key: "hd_mm", title: "Hausdorff distance", unit: "mm" },
  { key: "hd95_mm", title: "Its 95th percentile", unit: "mm" },
  { key: "empty_masks", title: "Empty masks", digits: 0 },
];
const AGREEMENT_HEADS = ["n", "Bias", "95% limits of agreement", "Mean absolute error", "ICC"];
const ABOUT_AGREEMENT =
  "A difference is the mask's value less the reference's. ICC is the intraclass correlation for absolute agreement. " +
  "Dice is the overlap of two masks, from 0 to 1.";
const WORST_CASES = 5;

/** @param {number | null} value */
function signed(value) {
  return value == null
    ? ""
    : value
        .toFixed(1)
        .replace(/^-0.0$/, "0.0")
        .replace(/^\d/, "+$&")
        .replace("-", "−");
}

/**
 * @param {App} app
 * @param {string} name of a case.
 * @param {string} value
 */
function caseLink(app, name, value) {
  return [" ", h("a", { href: app.addressOf({ case: name }) }, `${app.cohort.find(name)?.name ?? name} (${value})`)];
}

/**
 * A test set is named only where there are several.
 * @param {App} app
 * @param {string} name
 */
function agreementTitle(app, name) {
  return `Agreement with the reference${app.cohort.content.evaluation.length > 1 ? ` (${name})` : ""}`;
}

/** @param {TestSet["summary"]} summary */
function scarScores({ scar }) {
  if (!scar) return null;
  const parts = [
    scar.dice != null && `Dice ${formatted(scar.dice, 3)}`,
    scar.scar_pct_error_points != null && `mean absolute error ${formatted(scar.scar_pct_error_points)} points`,
    scar.rightly_called != null && `rightly called present or absent in ${formatted(100 * scar.rightly_called, 0)}%`,
  ];
  return ` Scar: ${parts.filter(Boolean).join(", ")}.`;
}

/**
 * Say in a few lines how well each test set agrees with its references, and link to the cases that agree least.
 * @param {App} app
 */
export function agreementOf(app) {
  const sets = app.cohort.content.evaluation.map(({ name, summary, structures, agreement }) => {
    const dice = structures.map((key) => `${shortName(key)} ${formatted(summary[key].dice, 3)}`).join(", ");
    const ef = agreement.find((one) => one.key === "lv_ef_pct");
    const limits = ef?.lower_limit == null ? "" : `, 95% limits ${signed(ef.lower_limit)} to ${signed(ef.upper_limit)}`;
    const differs =
      ef &&
      ` LV EF: mean absolute error ${formatted(ef.mean_absolute_error)} points, bias ${signed(ef.bias)}${limits}.`;
    const worst = ef?.worst.map(([own, points]) => caseLink(app, own, signed(points)));
    return [
      h("p", {}, h("strong", {}, `${agreementTitle(app, name)}:`), ` Dice ${dice}.`, differs, scarScores(summary)),
      worst && h("p", {}, "Largest LV EF errors:", worst),
    ];
  });
  const worst = app.cohort
    .leastAgreeing(WORST_CASES)
    .map(({ rows, values }) => caseLink(app, rows[0].name, formatted(values.dice, 3)));
  const more = h("a", { href: app.addressOf({ view: "summary" }) }, "Agreement of every measure");
  return h("div", { id: "agreement" }, sets, h("p", {}, worst.length > 0 && ["Lowest Dice:", worst, " · "], more));
}

/**
 * @param {Child[]} heads
 * @param {[title: Child, numbers: Child[], remark?: Child][]} lines
 * @param {string} [lastHead] of the remarks.
 */
function scoreTable(heads, lines, lastHead) {
  const head = h(
    "tr",
    {},
    h("th"),
    heads.map((text) => h("th", { class: "number" }, text)),
    h("th", {}, lastHead),
  );
  const rows = lines.map(([title, numbers, remark]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, title),
      numbers.map((text) => h("td", { class: "number" }, text)),
      h("td", {}, remark),
    ),
  );
  return h("div", { class: "wide" }, h("table", {}, h("thead", {}, head), h("tbody", {}, rows)));
}

/**
 * @param {App} app
 * @param {Agreement[]} agreement
 */
function agreementTable(app, agreement) {
  return scoreTable(
    AGREEMENT_HEADS,
    agreement.map((one) => [
      titled({ ...one, unit: one.unit === "%" ? "points" : one.unit }),
      [
        String(one.n),
        signed(one.bias),
        one.lower_limit != null && `${signed(one.lower_limit)} to ${signed(one.upper_limit)}`,
        formatted(one.mean_absolute_error),
        formatted(one.icc, 3),
      ],
      one.worst.map(([name, difference]) => caseLink(app, name, signed(difference))),
    ]),
    "Largest differences",
  );
}

/**
 * @param {App} app
 * @param {TestSet} set
 */
export function evaluationOf(app, { name, summary, structures, plots, agreement }) {
  const about = `${counted(summary.cases, "mask")}. ${ABOUT_AGREEMENT}`;
  /** @param {string} key */
  const scores = (key) => SCORES.map((score) => formatted(summary[key][score.key], score.digits));
  return h(
    "section",
    { class: "evaluation" },
    h("div", {}, h("h2", {}, agreementTitle(app, name)), h("p", { class: "quiet" }, about)),
    summary.scar && h("p", {}, scarScores(summary)),
    agreementTable(app, agreement),
    scoreTable(
      SCORES.map(titled),
      structures.map((key) => [shortName(key), scores(key)]),
    ),
    h(
      "div",
      { class: "pictures" },
      plots.map((plot) => picture(app.source.file(plot), plot)),
    ),
  );
}
