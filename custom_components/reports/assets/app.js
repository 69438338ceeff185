// The page as a whole. Its address holds the screen, so Reload, Back and a copied link all lead to the same place.

import { Cohort } from "./cohort.js";
import { button, fill, h, messageOf, showDialog } from "./dom.js";
import { ListScreen } from "./list_screen.js";
import { SummaryScreen } from "./summary_screen.js";

/** @import { Subject } from "./content.js" */
/** @import { Place, Screen, Source } from "./page.js" */

const PICKERS = "select, [type=range]";

export class App {
  title = document.title;
  cohort = new Cohort(JSON.parse(document.getElementById("content")?.textContent ?? ""));
  tabs = h("nav", { "aria-label": "Views" });
  heading = h("div", { class: "heading" });
  main = h("main");
  toast = h("div", { id: "toast", role: "status" });
  /** @type {Screen | undefined} */
  screen;
  /**
   * The case that was open last.
   * @type {string | undefined}
   */
  lastCase;
  /**
   * The list's order, by each subject's first case.
   * @type {string[] | undefined}
   */
  #order;
  #lastInput = "";

  /**
   * @param {Source} source
   * @param {(app: App, place: Place, subject: Subject) => Screen} caseScreen
   */
  constructor(source, caseScreen) {
    this.source = source;
    this.caseScreen = caseScreen;
    const help = button("Keys", "?", () => this.showKeys());
    document.body.append(h("header", { id: "top" }, this.tabs, this.heading, help), this.main, this.toast);
    addEventListener("popstate", () => this.route());
    addEventListener("keydown", (event) => this.press(event));
    // A control that was set with the mouse gives up the focus, or the arrow keys would go on setting it.
    for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (this.#lastInput = type), true);
    addEventListener("change", ({ target }) => {
      if (this.#lastInput === "pointerdown" && target instanceof HTMLElement && target.matches(PICKERS)) target.blur();
    });
    this.route();
  }

  /** @returns {Place} */
  get place() {
    return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  }

  /**
   * Give the address of another screen, which keeps the list's filter and order.
   * @param {Place} place
   */
  addressOf(place) {
    const { filter, only, kind, sort } = this.place;
    return hashOf({ filter, only, kind, sort, ...place });
  }

  /** @param {Place} place */
  go(place) {
    history.pushState(null, "", this.addressOf(place));
    this.route();
  }

  /**
   * Note a change within the screen, without a step for Back.
   * @param {Place} changes
   */
  remember(changes) {
    history.replaceState(null, "", hashOf({ ...this.place, ...changes }));
    this.showTabs();
  }

  route() {
    const { place } = this;
    this.screen?.close?.();
    this.say("");
    fill(this.heading);
    document.title = this.title;
    this.showTabs();
    if (place.case == null) {
      // While a reader goes from case to case the order stands, or a corrected case would jump in it.
      this.#order = undefined;
      this.screen = place.view === "summary" ? new SummaryScreen(this, place) : new ListScreen(this, place);
    } else {
      const subject = this.cohort.find(place.case);
      const node = h("p", { class: "empty" }, `This cohort has no case ${place.case}.`);
      this.screen = subject ? this.caseScreen(this, place, subject) : { node, keys: [], shown() {} };
    }
    fill(this.main, this.screen.node);
    this.screen.shown();
  }

  showTabs() {
    const { place } = this;
    const current = place.case == null && (place.view === "summary" ? "summary" : "list");
    const tabs = Object.entries({ list: "Cases", summary: "Summary" }).map(([name, label], index) => {
      // Replacing a link between the press and the release of the mouse would lose the click.
      const tab = this.tabs.children[index] ?? h("a", {}, label);
      tab.setAttribute("href", this.addressOf({ view: name }));
      tab.ariaCurrent = name === current ? "page" : null;
      return tab;
    });
    if (!this.tabs.children.length) fill(this.tabs, tabs);
  }

  /**
   * Fetch the cohort again, and tell whether a screen that is still shown should be drawn anew.
   * @param {Screen} screen
   */
  async refresh(screen) {
    try {
      const content = await this.source.refresh();
      if (content) this.cohort = new Cohort(content);
      return content != null && this.screen === screen;
    } catch (error) {
      this.complain(error);
      return false;
    }
  }

  /**
   * Give the cases before and after a subject in the list, and its place there.
   * @param {Subject} subject
   */
  around(subject) {
    this.#order ??= this.cohort.listed(this.place).map((one) => one.rows[0].name);
    const order = this.#order;
    const index = Math.max(...subject.rows.map((row) => order.indexOf(row.name)));
    return { previous: order[index - 1], next: order[index + 1], index, count: order.length };
  }

  /**
   * Put a message in the line at the foot of the page, where it stays until the next.
   * @param {string} text
   */
  say(text, isError = false) {
    this.toast.className = isError ? "error" : "";
    fill(this.toast, text);
  }

  /** @param {unknown} error */
  complain(error) {
    this.say(messageOf(error), true);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { target } = event;
    if (!(target instanceof HTMLElement) || document.querySelector("dialog[open]")) return;
    if (target.matches("input, textarea, select")) {
      if (event.key === "Escape") target.blur();
      if (!target.matches(PICKERS) || event.key.length > 1) return;
    }
    if (target.matches("button, a, summary") && [" ", "Enter"].includes(event.key)) return;
    const name = keyName(event);
    const action = name === "?" ? () => this.showKeys() : this.screen?.keys.find((row) => row[2][name])?.[2][name];
    if (!action) return;
    event.preventDefault();
    action(event);
  }

  showKeys() {
    const rows = this.screen?.keys.map(([keys, meaning]) =>
      h("div", {}, h("dt", {}, h("kbd", {}, keys)), h("dd", {}, meaning)),
    );
    showDialog("Keys", h("dl", { class: "keys" }, rows), h("p", { class: "quiet" }, "Tab reaches every control."));
  }
}

/** @param {Place} place */
function hashOf(place) {
  return `#${new URLSearchParams(Object.entries(place).flatMap(([key, value]) => (value ? [[key, value]] : [])))}`;
}

/**
 * Shift, not the letter's case, tells two actions apart, so that Caps Lock cannot turn one into the other.
 * @param {KeyboardEvent} event
 */
function keyName(event) {
  const held = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (event.altKey ? "Alt+" : "");
  const isLetter = /^[a-z]$/i.test(event.key);
  const shift = event.shiftKey && (isLetter || event.key.length > 1) ? "Shift+" : "";
  return held + shift + (isLetter ? event.key.toLowerCase() : event.key);
}
