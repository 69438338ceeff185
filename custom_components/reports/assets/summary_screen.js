// Every measure over the cohort, by any of the manifest's columns.

import { groupChart } from "./charts.js";
import { NAMES } from "./cohort.js";
import { button, counted, fill, focusOn, formatted, h, titled } from "./dom.js";
import { evaluationOf } from "./evaluation.js";
import { introduction } from "./introduction.js";
import { leading } from "./measures.js";
import { saveTable } from "./saving.js";

/** @import { App } from "./app.js" */
/** @import { Column, Group } from "./content.js" */
/** @import { Place, Shortcut } from "./page.js" */

// An address without a grouping means the folder's own, so having none needs a word that no column can be.
const NO_GROUPING = "-";
const LEGEND =
  "Brackets give the number of patients where some lack a measure. A plot shows each patient, with the median and " +
  "the quartiles. Click a measure to plot it, or a point to open its case.";

export class SummaryScreen {
  node = h("section", { id: "summary" });
  /** @type {Shortcut[]} */
  keys = [];

  /**
   * @param {App} app
   * @param {Place} place
   */
  constructor(app, place) {
    this.app = app;
    this.place = place;
    this.render();
  }

  async shown() {
    if (await this.app.refresh(this)) this.render();
  }

  /**
   * @param {Place} changes
   * @param {string} focus the control to give the focus back to.
   */
  change(changes, focus) {
    Object.assign(this.place, changes);
    this.app.remember(changes);
    this.render();
    focusOn(this.node, focus, true);
  }

  render() {
    const { subjects, columns, everyone, groupings, group_by, evaluation } = this.app.cohort.content;
    const { by = group_by, measure } = this.place;
    const groups = (groupings.find((one) => one.by === by)?.groups ?? [])
      .toSorted((a, b) => Number(!a.name) - Number(!b.name) || NAMES.compare(a.name, b.name))
      .map((group) => ({ ...group, name: group.name || "not given" }));
    /** @param {string | null | undefined} key */
    const count = (key) => everyone[0]?.measures[key ?? ""]?.n ?? 0;
    const held = columns.filter(({ key, same_as }) => count(key) > count(same_as));
    const options = [NO_GROUPING, ...groupings.map((one) => one.by)].map((value) =>
      h("option", { value, selected: value === by }, value === NO_GROUPING ? "nothing" : value),
    );
    /** @type {HTMLSelectElement} */
    const select = h("select", { id: "by", onchange: () => this.change({ by: select.value }, "#by") }, options);
    const plotted = [
      ...held.filter((one) => one.key === measure),
      ...leading(held).filter((one) => one.key !== measure),
    ];
    const charts = plotted.map((column) =>
      groupChart(column, groups.length ? groups : everyone, subjects, ({ rows }) =>
        this.app.go({ case: rows[0].name }),
      ),
    );
    const choice = groupings.length > 0 && h("label", {}, "Group by ", select);
    const save = button("Save table", null, () => saveTable(held, [...everyone, ...groups]));
    const actions = h(
      "span",
      { class: "bar tools end" },
      save,
      button("Print", null, () => print()),
    );
    fill(
      this.node,
      introduction(this.app),
      evaluation.map((set) => evaluationOf(this.app, set)),
      h(
        "div",
        { class: "bar" },
        h("h2", {}, "Measures"),
        choice,
        h("p", { class: "quiet" }, this.whoCounts()),
        actions,
      ),
      h("p", { class: "quiet" }, LEGEND),
      h("div", { class: "columns" }, this.table(held, [...everyone, ...groups]), h("div", { class: "plots" }, charts)),
    );
  }

  whoCounts() {
    const { subjects, everyone } = this.app.cohort.content;
    const rejected = subjects.filter((one) => one.verdict === "rejected").length;
    const unmeasured = subjects.length - rejected - (everyone[0]?.subjects.length ?? 0);
    const leftOut = [unmeasured && `${unmeasured} unmeasured`, rejected && `${rejected} rejected`].filter(Boolean);
    const patients = `${counted(everyone[0]?.patients ?? 0, "patient")}, each counted once.`;
    return leftOut.length ? `${patients} Left out: ${leftOut.join(", ")}.` : patients;
  }

  /**
   * @param {Column[]} columns
   * @param {Group[]} groups
   */
  table(columns, groups) {
    const rows = columns.map((column, index) => {
      const onclick = () => this.change({ measure: column.key }, "[aria-pressed=true]");
      const pressed = String(column.key === this.place.measure);
      const plot = h("button", { type: "button", title: "Plot it", "aria-pressed": pressed, onclick }, titled(column));
      const cells = groups.map((group) => h("td", { class: "number" }, meanAndSpread(column, group)));
      const heading = h("tr", { class: "heading-row" }, h("th", { colspan: groups.length + 1 }, column.group));
      return [
        column.group !== columns[index - 1]?.group && heading,
        h("tr", { "data-key": column.key }, h("th", { scope: "row" }, plot), cells),
      ];
    });
    const heads = groups.map(({ name, patients }) =>
      h("th", { class: "number" }, name, h("small", {}, ` n = ${patients}`)),
    );
    const head = h("thead", {}, h("tr", {}, h("th", {}, "Mean ± SD"), heads));
    return h("div", { class: "wide" }, h("table", { id: "groups" }, head, h("tbody", {}, rows)));
  }
}

/**
 * The number of patients is added where some of the group lack the measure.
 * @param {Column} column
 * @param {Group} group
 */
function meanAndSpread(column, group) {
  const found = group.measures[column.key];
  if (!found) return null;
  const digits = (column.digits ?? 1) || Number(!Number.isInteger(found.mean) || !Number.isInteger(found.sd ?? 0));
  const spread = found.sd != null && ` ± ${formatted(found.sd, digits)}`;
  return [formatted(found.mean, digits), spread, found.n < group.patients && h("small", {}, ` (${found.n})`)];
}
