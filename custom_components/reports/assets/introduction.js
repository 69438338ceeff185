// What the page is, for someone who was sent it.

import { h } from "./dom.js";

/** @import { App } from "./app.js" */
/** @import { Child } from "./page.js" */

const STATUSES =
  "“ok” means that the contours passed the automatic checks, and “check” that someone should look at them. " +
  "Neither says anything about the patient's health.";

/**
 * @param {App} app
 * @param {...Child} more
 */
export function introduction(app, ...more) {
  const measured = app.cohort.subjects.filter((one) => one.kind);
  const makers = [
    !(measured.length && measured.every((one) => one.imported)) && "a neural network drew",
    measured.some((one) => one.imported) && "were made elsewhere and imported",
  ];
  const origin = `The measures come from contours that ${makers.filter(Boolean).join(", or that ")}. `;
  const arrows =
    measured.some((one) => one.outside_range) &&
    " An arrow marks a value outside the usual range for the patient's sex and age.";
  const text = h("p", { class: "quiet" }, origin, STATUSES, arrows);
  return h("header", { id: "introduction" }, h("h1", {}, app.title), text, more);
}
