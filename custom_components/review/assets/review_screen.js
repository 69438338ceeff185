// A subject under review: sends the reader's changes, and follows those made elsewhere.

import { CaseScreen } from "../../reports/assets/case_screen.js";
import { formatted, messageOf } from "../../reports/assets/dom.js";
import { Mask } from "../../reports/assets/mask.js";
import { leadingColumns } from "../../reports/assets/measures.js";
import { EditBar } from "./edit_bar.js";
import { EditableViewer } from "./editable_viewer.js";
import { imageRequest } from "./image_request.js";
import { ConflictError } from "./server_source.js";
import { Verdicts } from "./verdicts.js";

/** @import { App } from "../../reports/assets/app.js" */
/** @import { Subject, Verdict } from "../../reports/assets/content.js" */
/** @import { Place, Shortcut } from "../../reports/assets/page.js" */
/** @import { Scan } from "../../reports/assets/scan.js" */
/** @import { CaseState, Change, SubjectState } from "./messages.js" */
/** @import { ServerSource } from "./server_source.js" */

const PULSE_MS = 2000;
// A verdict that comes sooner after the images was meant for the screen before.
const GLANCE_MS = 400;
const VERDICT_ACTIONS = ["judge", "note"];
const LAPSED = " The case is no longer accepted, since its numbers have changed.";

export class ReviewScreen extends CaseScreen {
  /** @type {Scan[]} */
  scans = [];
  /** @type {EditBar | undefined} */
  editBar;
  /**
   * The subject whose verdict led here, which Undo takes back until something else is done.
   * @type {Subject | undefined}
   */
  judgedBefore;
  /** Undo was pressed on the next case, for this one's verdict. */
  undoesOnOpening = false;
  /** @type {Pick<SubjectState, "undo" | "redo">} */
  #history = { undo: null, redo: null };
  /** Counts the times that the case was changed elsewhere. What the reader did before seeing that is not sent. */
  #surprises = 0;
  #picturesLag = false;
  #isCutOff = false;
  #pulseTimer = 0;

  /**
   * @param {App} app
   * @param {Place} place
   * @param {Subject} subject
   * @param {ServerSource} server
   */
  constructor(app, place, subject, server) {
    super(app, place, subject);
    this.server = server;
    // The note is there before the images are, or letters meant for it would edit the mask once they came.
    this.verdicts = new Verdicts(this, subject.note ?? "");
    this.side.append(this.verdicts.node);
  }

  /** @param {string} why */
  showPicturesOnly(why) {
    this.verdicts.node.remove();
    super.showPicturesOnly(why);
  }

  get history() {
    const judged = this.judgedBefore;
    return judged ? { ...this.#history, undo: `${judged.name} ${judged.verdict}` } : this.#history;
  }

  /** @param {Scan[]} scans */
  makeViewer(scans) {
    const opened = /** @type {CaseState & SubjectState} */ (this.stateOf(scans[0]));
    this.scans = scans;
    this.takeSubject(opened);
    const viewer = new EditableViewer(this.app, scans, () => this.followViewer());
    this.editBar = new EditBar(viewer, this);
    this.verdicts.offer(opened.note);
    const blind = scans.find((scan) => !scan.image && !scan.row.mask_only);
    if (blind) this.stage.append(imageRequest(this.app, this.server, blind.row));
    this.stage.append(this.editBar.node);
    this.#pulseTimer = setInterval(() => this.pulse(), PULSE_MS);
    if (this.undoesOnOpening) this.act({ action: "undo" });
    return viewer;
  }

  /** @param {Scan} scan */
  stateOf(scan) {
    return /** @type {CaseState} */ (this.server.states.get(scan.row.id));
  }

  /** @param {SubjectState} state */
  takeSubject({ subject, undo, redo }) {
    this.subject = this.app.cohort.update(subject);
    this.#history = { undo, redo };
    for (const scan of this.scans) scan.row = subject.rows.find((row) => row.id === scan.row.id) ?? scan.row;
  }

  close() {
    this.verdicts.saveNote();
    clearInterval(this.#pulseTimer);
    super.close();
  }

  followViewer() {
    super.followViewer();
    this.editBar?.mark();
    this.verdicts.mark(this.subject.verdict);
  }

  /**
   * Send a change when its turn comes, and resolve to whether it was saved.
   * @param {Change} change
   * @param {Scan} scan the one that it is about, by default that of the active pane.
   * @param {() => void} [onRefusal] is called before the page catches up with the server.
   * @returns {Promise<boolean>}
   */
  act(change, scan = this.viewer?.pane.scan ?? this.scans[0], onRefusal) {
    const [surprises, others] = [this.#surprises, this.scans.filter((one) => one !== scan)];
    this.judgedBefore = undefined;
    return this.server.inTurn(async () => {
      const before = this.subject;
      try {
        if (surprises !== this.#surprises) throw new Error("This case was changed elsewhere, so that was not saved.");
        const partners = others.map((one) => ({ case: one.row.id, revision: this.stateOf(one).revision }));
        const request = { ...change, revision: this.stateOf(scan).revision, partners };
        const answer = await this.server.ask("act", { case: scan.row.id }, request);
        await this.apply([scan, ...others], [answer, ...answer.partners], answer);
        this.app.say(`${answer.done}.${this.changesSince(before, !VERDICT_ACTIONS.includes(change.action))}`);
        return true;
      } catch (error) {
        onRefusal?.();
        if (error instanceof ConflictError) await this.reload().catch(() => {});
        const lost = this.closed && change.note ? ` Your note was: ${change.note}` : "";
        this.app.say(this.closed ? `${before.name}: ${messageOf(error)}${lost}` : messageOf(error), true);
        return false;
      }
    });
  }

  /**
   * Say how the leading numbers and the verdict have changed.
   * @param {Subject} before
   * @param {boolean} isEdit then it is said too if they have not, as in a frame that is not measured.
   */
  changesSince(before, isEdit = false) {
    const numbers = leadingColumns(this.subject, this.app.cohort.content.columns)
      .filter(({ key, unit }) => unit && before.values[key] != null)
      .map(({ key, title, unit, digits }) => {
        const [was, is] = [before, this.subject].map((one) => formatted(one.values[key], digits));
        return { title, unit, was, is };
      });
    const texts = numbers
      .filter(({ was, is }) => was !== is)
      .map((one) => ` ${one.title} ${one.was} → ${one.is} ${one.unit}.`);
    const [first] = numbers;
    if (isEdit && first && first.was === first.is) texts.push(` ${first.title} stays ${first.is} ${first.unit}.`);
    return texts.join("") + (this.subject.lapsed && !before.lapsed ? LAPSED : "");
  }

  /**
   * Show the scans' new states. A pane that showed a measured frame goes on showing the measured one.
   * @param {Scan[]} scans
   * @param {CaseState[]} states
   * @param {SubjectState} subject
   */
  async apply(scans, states, subject) {
    const masks = await Promise.all(states.map((state) => Mask.of(state.mask)));
    const atHome = this.viewer?.panes.filter((pane) => pane.frame === pane.home) ?? [];
    for (const [index, scan] of scans.entries()) {
      scan.mask = masks[index];
      this.server.states.set(scan.row.id, states[index]);
    }
    this.takeSubject(subject);
    this.#picturesLag = true;
    if (this.closed) return;
    for (const pane of atHome) pane.frame = pane.home;
    this.render();
    this.viewer?.render();
    this.viewer?.drawThumbnailsSoon();
  }

  async reload() {
    this.#surprises++;
    const states = await Promise.all(this.scans.map((scan) => this.server.ask("case", { case: scan.row.id })));
    await this.apply(this.scans, states, states[0]);
    this.verdicts.offer(states[0].note);
  }

  undo() {
    if (!this.judgedBefore) return void this.act({ action: "undo" });
    this.app.go({ case: this.judgedBefore.rows[0].name });
    if (this.app.screen instanceof ReviewScreen) this.app.screen.undoesOnOpening = true;
  }

  /**
   * Give a verdict on what is shown, and go on.
   * @param {Verdict} verdict
   */
  async judge(verdict) {
    const { app, subject, viewer } = this;
    if (!viewer?.isShownSince(performance.now() - GLANCE_MS))
      return app.say(`${subject.name} was not ${verdict}: look at its images first.`, true);
    if (!(await this.verdicts.send({ action: "judge", verdict })) || this.closed) return;
    const isLast = !this.step("next");
    if (!isLast && app.screen instanceof ReviewScreen) app.screen.judgedBefore = this.subject;
    app.say(`${subject.name} is ${verdict}.${isLast ? " It was the last in the list." : ""} Z takes that back.`);
  }

  async pulse() {
    const { app, server, scans } = this;
    if (document.hidden || server.waiting) return;
    const revisions = () => scans.map((scan) => this.stateOf(scan).revision).join("");
    try {
      const [before, { subject }] = [revisions(), this];
      const beats = await Promise.all(scans.map((scan) => server.ask("pulse", { case: scan.row.id })));
      if (this.closed || server.waiting || revisions() !== before) return;
      if (beats[0].problem || this.#isCutOff) app.say(beats[0].problem, true);
      this.#isCutOff = false;
      if (beats.map((beat) => beat.revision).join("") !== before) {
        await server.inTurn(() => this.reload());
        app.say(`This case was changed elsewhere. It is shown as it is now.${this.changesSince(subject)}`);
      } else if (this.#picturesLag && beats.every((beat) => beat.files)) {
        this.#picturesLag = false;
        const rows = scans.map((scan, index) => ({ ...scan.row, files: beats[index].files ?? [] }));
        this.panel.showPictures(rows, [".png"], before);
      }
    } catch (error) {
      this.#isCutOff = true;
      if (!this.closed) app.complain(error);
    }
  }

  /** @returns {Shortcut[]} */
  get keys() {
    const pen = this.editBar?.pen;
    /** @type {Shortcut[]} */
    const putDown = pen?.tool ? [["Esc", "Put the tool down", { Escape: () => pen.take(null) }]] : [];
    /** @type {Shortcut[]} */
    const whileLoading = [["Z", "Undo", { z: () => this.judgedBefore && this.undo() }]];
    return [
      ...putDown,
      ...super.keys,
      ...(this.editBar?.keys ?? whileLoading),
      ...(this.verdicts.node.isConnected ? this.verdicts.keys : []),
    ];
  }
}
