// Accepting and rejecting, with a note.

import { button, h, setPressed } from "../../reports/assets/dom.js";

/** @import { Verdict } from "../../reports/assets/content.js" */
/** @import { Shortcut } from "../../reports/assets/page.js" */
/** @import { Change } from "./messages.js" */
/** @import { ReviewScreen } from "./review_screen.js" */

export class Verdicts {
  note = h("input", {
    id: "note",
    maxlength: 2000,
    placeholder: "Note (O)",
    "aria-label": "Note",
    autocomplete: "off",
  });
  accept = this.#button("Accept", "Enter", "accepted");
  reject = this.#button("Reject", "X", "rejected");
  clear = button("Clear", null, () => this.send({ action: "judge", verdict: null }), {
    title: "Withdraw the verdict",
    disabled: true,
  });
  node = h("div", { id: "verdict" }, this.note, this.accept, this.reject, this.clear);
  /** The note that the server has, or is being sent. */
  #sent = "";

  /**
   * @param {ReviewScreen} screen
   * @param {string} note
   */
  constructor(screen, note) {
    this.screen = screen;
    this.offer(note);
    this.note.addEventListener("blur", () => this.saveNote());
    // The field keeps the focus, so that whatever is typed after Enter is still text.
    this.note.addEventListener("keydown", (event) => event.key === "Enter" && this.saveNote());
  }

  /**
   * @param {string} label
   * @param {string} key
   * @param {Verdict} verdict
   * @returns {HTMLButtonElement}
   */
  #button(label, key, verdict) {
    // The second click of a double click would fall on the next case.
    return button(label, key, (event) => event.detail > 1 || this.screen.judge(verdict), { class: verdict });
  }

  /**
   * Send a change together with the note, if that is new. Resolves to whether it was saved.
   * @param {Change} change
   * @returns {Promise<boolean>}
   */
  send(change) {
    const [before, note] = [this.#sent, this.note.value];
    this.#sent = note;
    return this.screen.act(note === before ? change : { ...change, note }, undefined, () => {
      this.#sent = before;
    });
  }

  saveNote() {
    if (this.screen.viewer && this.note.value !== this.#sent) this.send({ action: "note" });
  }

  /**
   * Show a note that was saved elsewhere, unless the reader has typed one that is not saved.
   * @param {string} note
   */
  offer(note) {
    if (this.note.value === this.#sent) this.note.value = note;
    this.#sent = note;
  }

  /** @param {Verdict | undefined} verdict */
  mark(verdict) {
    setPressed(this.accept, verdict === "accepted");
    setPressed(this.reject, verdict === "rejected");
    this.clear.disabled = !verdict && !this.screen.subject.lapsed;
  }

  /** @returns {Shortcut[]} */
  get keys() {
    // A key that is held down must not judge cases that the reader has not seen.
    /** @type {(verdict: Verdict) => (event: KeyboardEvent) => unknown} */
    const once = (verdict) => (event) => event.repeat || this.screen.judge(verdict);
    return [
      ["Enter X", "Accept or reject, and go on", { Enter: once("accepted"), x: once("rejected") }],
      ["O", "Write a note. Enter saves it, and Esc leaves it", { o: () => this.note.focus() }],
    ];
  }
}
