// The list of subjects. Rows are added as the reader scrolls, so a large cohort opens as fast as a small one.

import { clamp } from "./arithmetic.js";
import { marksOf, WORST_FIRST } from "./cohort.js";
import { badge, button, counted, fill, focusOn, h, reviewBadges, titled } from "./dom.js";
import { agreementOf } from "./evaluation.js";
import { introduction } from "./introduction.js";
import { leading, markedValue } from "./measures.js";

/** @import { App } from "./app.js" */
/** @import { Column, Subject } from "./content.js" */
/** @import { Child, Place, Shortcut } from "./page.js" */

const ROWS_AT_ONCE = 100;
/** @type {Record<string, string>} */
const STATUS_WORDS = { failed: "failed", missing: "not segmented yet", check: "to check", ok: "ok" };

const REVIEW_MARKS = ["accepted", "rejected", "lapsed", "corrected", "unreviewed"];

export class ListScreen {
  head = h("tr");
  body = h("tbody");
  tally = h("div", { id: "tally", class: "bar tools" });
  remarks = h("div");
  /** @type {Subject[]} */
  subjects = [];
  /** @type {Column[]} */
  columns = [];
  /** @type {Shortcut[]} */
  keys = [
    ["/", "Filter", { "/": () => this.search.select() }],
    ["↑ ↓", "Move in the list", { ArrowUp: () => this.move(-1), ArrowDown: () => this.move(1) }],
    ["Enter", "Open the case", { Enter: () => this.openFirst() }],
  ];
  showAll = () => this.extend(this.subjects.length);

  /**
   * @param {App} app
   * @param {Place} place
   */
  constructor(app, place) {
    this.app = app;
    /** @type {HTMLInputElement} */
    this.search = h("input", {
      id: "filter",
      type: "search",
      value: place.filter,
      placeholder: "Filter by name, status, verdict or group",
      "aria-label": "Filter",
      oninput: () => this.change({ filter: this.search.value }),
      onkeydown: (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && this.openFirst(),
    });
    const table = h("table", { id: "cohort" }, h("thead", {}, this.head), this.body);
    this.scroller = h("div", { class: "scroller", onscroll: () => this.extendNearEnd() }, table);
    const bar = h("div", { class: "bar" }, this.search, this.tally);
    const head = introduction(app, app.cohort.content.evaluation.length > 0 && agreementOf(app));
    this.node = h("section", { id: "list" }, head, bar, this.remarks, this.scroller);
    this.place = place;
    addEventListener("beforeprint", this.showAll);
    this.render();
  }

  /** Coming back from a case, go on from its row. */
  async shown() {
    this.reveal(this.app.lastCase);
    if (!(await this.app.refresh(this))) return;
    const [top, focused] = [this.scroller.scrollTop, document.activeElement?.getAttribute("data-case")];
    this.render(this.body.children.length);
    this.reveal(focused);
    this.scroller.scrollTop = top;
  }

  close() {
    removeEventListener("beforeprint", this.showAll);
  }

  /** @param {Place} changes */
  change(changes) {
    Object.assign(this.place, changes);
    this.app.remember(changes);
    this.render();
    this.scroller.scrollTop = 0;
  }

  render(count = ROWS_AT_ONCE) {
    const { cohort } = this.app;
    this.subjects = cohort.listed(this.place);
    const isHeld = (/** @type {Column} */ { key }) => this.subjects.some((one) => one.values[key] != null);
    this.columns = leading(cohort.content.columns).filter(isHeld);
    const numbers = this.columns.map((column) => this.header(column.key, titled(column), "number"));
    const texts = [this.header("name", "Case"), this.header("status", "Contours"), this.header("verdict", "Review")];
    fill(this.head, texts, numbers, h("th", {}, "To look at"));
    fill(this.body);
    this.extend(count);
    fill(this.tally, this.tallies());
    fill(this.remarks, this.remarksOnCohort());
  }

  /**
   * @param {string} key
   * @param {Child} title
   * @param {string} [kind]
   */
  header(key, title, kind) {
    const { sort } = this.place;
    const order = sort === key ? "ascending" : sort === `-${key}` && "descending";
    const onclick = () => {
      this.change({ sort: sort === key ? `-${key}` : key });
      focusOn(this.head, "[aria-sort] button");
    };
    return h("th", { class: kind, "aria-sort": order }, h("button", { type: "button", onclick }, title));
  }

  /** Count the subjects by status, review and kind. A click on a count shows only those. */
  tallies() {
    const all = this.app.cohort.subjects;
    /** @type {(key: string, word: string, count: number) => Child} */
    const chip = (key, word, count) => {
      const [id, isOn] = [`only-${word.replace(/\W/g, "-")}`, this.place[key] === word];
      /** @param {MouseEvent} event */
      const toggle = (event) => {
        this.change({ [key]: isOn ? "" : word });
        if (!event.detail) focusOn(this.tally, `#${id}`);
      };
      const label = /(cine|pair|stack)$/.test(word) ? counted(count, word) : `${count} ${STATUS_WORDS[word] ?? word}`;
      const attributes = { id, class: key === "only" && word, "aria-pressed": String(isOn) };
      return (count > 0 || isOn) && button(label, null, toggle, attributes);
    };
    const marks = all.flatMap(marksOf);
    const byMark = [...WORST_FIRST, ...REVIEW_MARKS].map((word) => {
      const count = marks.filter((mark) => mark === word).length;
      return chip("only", word, word === "unreviewed" && count === all.length ? 0 : count);
    });
    const kinds = [...new Set(all.flatMap((one) => one.kind ?? []))].sort();
    const byKind = kinds.map((kind) => chip("kind", kind, all.filter((one) => one.kind === kind).length));
    const shown = this.subjects.length < all.length ? `${this.subjects.length} of ` : "";
    const total = h("strong", {}, shown + counted(all.length, "subject"));
    return [total, byMark, (kinds.length > 1 || Boolean(this.place.kind)) && [h("span", { class: "gap" }), byKind]];
  }

  remarksOnCohort() {
    const { subjects, notes, evaluation } = this.app.cohort.content;
    const older = subjects.filter((one) => one.older).length;
    /** @param {string} name */
    const link = (name) => h("a", { href: this.app.source.file(name) }, name);
    const files = ["subjects.csv", "results.csv", "table1.csv", ...(evaluation.length ? ["metrics.csv"] : [])];
    const tables = ["For research, not for diagnosis", [...files, "methods.md"].map((name) => [" · ", link(name)])];
    fill(this.app.heading, h("p", { class: "quiet end" }, tables));
    const mixed = `This cohort mixes weights: ${counted(older, "subject")} had other weights than the newest mask.`;
    const lines = notes.map((line) => h("li", {}, line));
    const title = h("summary", {}, `${counted(notes.length, "note")} on the input`);
    return [
      older > 0 && h("p", { class: "warning" }, mixed),
      notes.length > 0 && h("details", {}, title, h("ul", {}, lines)),
    ];
  }

  extendNearEnd() {
    if (this.scroller.scrollTop + 2 * this.scroller.clientHeight > this.scroller.scrollHeight) this.extend();
  }

  extend(count = ROWS_AT_ONCE) {
    const start = this.body.children.length;
    for (const subject of this.subjects.slice(start, start + count)) this.body.append(this.row(subject));
  }

  /** @param {Subject} subject */
  row(subject) {
    const { name } = subject.rows[0];
    const link = h("a", { href: this.app.addressOf({ case: name }), "data-case": name }, subject.name);
    const problems = [...subject.rows.map((row) => row.cause), ...(subject.flags ?? []).map((flag) => flag.text)];
    const remark = [subject.older && "Older weights.", subject.note, ...problems].filter(Boolean).join(" ");
    /** @param {Column} column */
    const isShown = ({ key, same_as }) => subject.values[key] != null && !(same_as && subject.values[same_as] != null);
    return h(
      "tr",
      { onclick: (/** @type {Event} */ event) => event.target !== link && this.app.go({ case: name }) },
      h("td", { class: "name" }, link),
      h("td", {}, badge(subject.status)),
      h("td", {}, reviewBadges(subject)),
      this.columns.map((column) => h("td", { class: "number" }, isShown(column) && markedValue(subject, column))),
      h("td", { class: "remark", title: remark }, remark),
    );
  }

  /** @param {string | null | undefined} name */
  reveal(name) {
    const index = this.subjects.findIndex((subject) => subject.rows.some((row) => row.name === name));
    if (index >= 0) this.focusRow(index);
  }

  /** @param {number} step */
  move(step) {
    const index = [...this.body.children].findIndex((row) => row.contains(document.activeElement));
    this.focusRow(clamp(index + step, 0, this.subjects.length - 1));
  }

  /** @param {number} index */
  focusRow(index) {
    this.extend(Math.max(index + ROWS_AT_ONCE / 2 - this.body.children.length, 0));
    focusOn(this.body.children[index], "a");
  }

  openFirst() {
    if (this.subjects.length) this.app.go({ case: this.subjects[0].rows[0].name });
  }
}
