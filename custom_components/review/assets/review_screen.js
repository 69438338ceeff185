// A subject under review: sends the reader's changes, and follows those made elsewhere.

import { CaseScreen } from "../../reports/assets/case_screen.js";
import { messageOf } from "../../reports/assets/dom.js";
import { Mask } from "../../reports/assets/mask.js";
import { ConflictError } from "./api.js";
import { EditableViewer } from "./editable_viewer.js";
import { imageRequest } from "./image_request.js";
import { Mending } from "./mending.js";
import { Verdicts } from "./verdicts.js";

/** @import { App } from "../../reports/assets/app.js" */
/** @import { Subject, Verdict } from "../../reports/assets/content.js" */
/** @import { Place, Shortcut } from "../../reports/assets/page.js" */
/** @import { Scan } from "../../reports/assets/scan.js" */
/** @import { ServerSource } from "./api.js" */
/** @import { CaseState, Change } from "./messages.js" */

const PULSE_MS = 2000;

export class ReviewScreen extends CaseScreen {
  /** @type {Scan[]} */
  scans = [];
  /** @type {Mending | undefined} */
  mending;
  /** @type {Verdicts | undefined} */
  verdicts;
  /**
   * The scans that were changed, latest last, since each stack of a pair has its own way back.
   * @type {Scan[]}
   */
  #changed = [];
  /** Counts the times that the case was changed elsewhere. What the reader did before seeing that is not sent. */
  #surprises = 0;
  #picturesLag = false;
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
  }

  /** @param {Scan[]} scans */
  makeViewer(scans) {
    this.scans = scans;
    this.takeSubject(this.stateOf(scans[0]).subject);
    const viewer = new EditableViewer(this.app, scans, () => this.followViewer());
    this.mending = new Mending(viewer, this);
    this.verdicts = new Verdicts(
      this.stateOf(scans[0]).note,
      (verdict, note, goOn) => this.judge(verdict, note, goOn),
      () => this.subject.verdict ?? null,
    );
    const blind = scans.find((scan) => !scan.image);
    if (blind) this.stage.append(imageRequest(this.app, this.server, blind.row));
    this.stage.append(this.mending.node);
    this.side.append(this.verdicts.node);
    this.#pulseTimer = setInterval(() => this.pulse(), PULSE_MS);
    return viewer;
  }

  /** @param {Scan} scan */
  stateOf(scan) {
    return /** @type {CaseState} */ (this.server.states.get(scan.row.id));
  }

  /** @param {Scan} scan */
  canRestore(scan) {
    const { has_model, chosen } = this.stateOf(scan);
    return has_model && Boolean(scan.row.corrected || chosen.ED != null || chosen.ES != null);
  }

  /** @param {Subject} subject */
  takeSubject(subject) {
    this.subject = this.app.cohort.update(subject);
    for (const scan of this.scans) scan.row = subject.rows.find((row) => row.id === scan.row.id) ?? scan.row;
  }

  close() {
    this.verdicts?.saveNote();
    clearInterval(this.#pulseTimer);
    super.close();
  }

  followViewer() {
    super.followViewer();
    this.mending?.mark();
    this.verdicts?.mark(this.subject.verdict);
  }

  /**
   * Send a change for each scan that is chosen when its turn comes. Resolves to whether all were saved.
   * @param {() => Scan[]} chosen
   * @param {Change} change
   */
  act(chosen, change) {
    const surprises = this.#surprises;
    return this.server.inTurn(async () => {
      if (surprises !== this.#surprises) return false;
      try {
        for (const scan of chosen()) {
          const { last, revision } = this.stateOf(scan);
          await this.apply(scan, await this.server.ask("act", { case: scan.row.id }, { ...change, revision }));
          if (change.action === "judge") continue;
          if (change.action === "undo") this.#changed.pop();
          else this.#changed.push(scan);
          this.#picturesLag = true;
          this.app.say(change.action === "undo" ? `Undone: ${last}` : `Saved: ${this.stateOf(scan).last}`);
        }
        return true;
      } catch (error) {
        if (error instanceof ConflictError) await this.reload().catch(() => {});
        this.app.say(this.closed ? `${this.subject.name}: ${messageOf(error)}` : messageOf(error), true);
        return false;
      }
    });
  }

  /**
   * Show a scan's new state. A pane that showed a measured frame goes on showing the measured one.
   * @param {Scan} scan
   * @param {CaseState} state
   */
  async apply(scan, state) {
    const mask = await Mask.of(state.mask);
    const atHome = this.viewer?.panes.filter((pane) => pane.frame === pane.home) ?? [];
    scan.mask = mask;
    this.server.states.set(scan.row.id, state);
    this.takeSubject(state.subject);
    if (this.closed) return;
    for (const pane of atHome) pane.frame = pane.home;
    this.render();
    this.viewer?.render();
    this.viewer?.drawThumbnailsSoon();
  }

  async reload() {
    this.#surprises++;
    this.#picturesLag = true;
    for (const scan of this.scans) await this.apply(scan, await this.server.ask("case", { case: scan.row.id }));
    this.verdicts?.offer(this.stateOf(this.scans[0]).note);
  }

  undo() {
    const latest = () => this.#changed.at(-1) ?? this.scans.find((scan) => this.stateOf(scan).last) ?? this.scans[0];
    this.act(() => [latest()], { action: "undo" });
  }

  restore() {
    this.act(() => this.scans.filter((scan) => this.canRestore(scan)), { action: "restore" });
  }

  /**
   * @param {Verdict | null} verdict
   * @param {string} note
   * @param {boolean} goOn
   */
  async judge(verdict, note, goOn) {
    if (goOn && !this.viewer?.node.dataset.loaded) return;
    if (!(await this.act(() => this.scans, { action: "judge", verdict, note })) || !goOn || this.closed) return;
    const isLast = !this.step("next");
    this.app.say(`${this.subject.name} is ${verdict}.${isLast ? " It was the last in the list." : ""}`);
  }

  async pulse() {
    const { server, scans } = this;
    if (document.hidden || server.waiting) return;
    const revisions = () => scans.map((scan) => this.stateOf(scan).revision).join("");
    try {
      const before = revisions();
      const beats = await Promise.all(scans.map((scan) => server.ask("pulse", { case: scan.row.id })));
      if (this.closed || server.waiting || revisions() !== before) return;
      if (beats[0].problem) this.app.say(beats[0].problem, true);
      if (beats.map((beat) => beat.revision).join("") !== before) {
        await server.inTurn(() => this.reload());
        this.app.say("This case was changed elsewhere. It is shown as it is now.");
      } else if (this.#picturesLag && beats.every((beat) => beat.files)) {
        this.#picturesLag = false;
        const rows = scans.map((scan, index) => ({ ...scan.row, files: beats[index].files ?? [] }));
        this.panel.showPictures(rows, [".png"], before);
      }
    } catch (error) {
      if (!this.closed) this.app.complain(error);
    }
  }

  /** @returns {Shortcut[]} */
  get keys() {
    const viewer = this.mending?.viewer;
    /** @type {Shortcut[]} */
    const putDown = viewer?.isDrawing ? [["Esc", "Put the brush down", { Escape: () => viewer.take(null) }]] : [];
    return [...putDown, ...super.keys, ...(this.mending?.keys ?? []), ...(this.verdicts?.keys ?? [])];
  }
}
