// Accepting and rejecting, with a note.

import { button, h, setPressed } from "../../reports/assets/dom.js";

/** @import { Verdict } from "../../reports/assets/content.js" */
/** @import { Shortcut } from "../../reports/assets/page.js" */

export class Verdicts {
  /**
   * A note is also saved when the reader leaves it.
   * @param {string} note
   * @param {(verdict: Verdict | null, note: string, goOn: boolean) => unknown} judge
   * @param {() => Verdict | null} verdictNow
   */
  constructor(note, judge, verdictNow) {
    /** @param {Verdict} verdict */
    const give = (verdict) => judge(verdict, this.take(), true);
    this.saved = note;
    this.note = h("input", {
      id: "note",
      value: note,
      maxlength: 2000,
      placeholder: "Note (O)",
      "aria-label": "Note",
      autocomplete: "off",
    });
    /** @type {() => unknown} */
    this.saveNote = () => this.note.value !== this.saved && judge(verdictNow(), this.take(), false);
    this.note.addEventListener("change", this.saveNote);
    this.note.addEventListener("keydown", (event) => event.key === "Enter" && this.note.blur());
    this.accept = button("Accept", "Enter", () => give("accepted"), { class: "accepted" });
    this.reject = button("Reject", "X", () => give("rejected"), { class: "rejected" });
    this.clear = button("Clear", null, () => judge(null, this.take(), false), { title: "Withdraw the verdict" });
    this.node = h("div", { id: "verdict" }, this.note, this.accept, this.reject, this.clear);
    // A key that is held down must not judge cases that the reader has not seen.
    /** @type {(verdict: Verdict) => (event: KeyboardEvent) => unknown} */
    const once = (verdict) => (event) => event.repeat || give(verdict);
    /** @type {Shortcut[]} */
    this.keys = [
      ["Enter X", "Accept or reject, and go on", { Enter: once("accepted"), x: once("rejected") }],
      ["O", "Write a note", { o: () => this.note.focus() }],
    ];
  }

  take() {
    this.saved = this.note.value;
    return this.saved;
  }

  /**
   * Show a note that was saved elsewhere, unless the reader is writing one.
   * @param {string} note
   */
  offer(note) {
    if (this.note.value === this.saved) this.note.value = this.saved = note;
  }

  /** @param {Verdict | undefined} verdict */
  mark(verdict) {
    setPressed(this.accept, verdict === "accepted");
    setPressed(this.reject, verdict === "rejected");
    this.clear.disabled = !verdict;
  }
}
