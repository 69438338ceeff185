// One subject: its scans in the viewer or, where there are none, its pictures.

import { badge, button, fill, h, messageOf } from "./dom.js";
import { Panel } from "./panel.js";
import { Scan } from "./scan.js";
import { Viewer } from "./viewer.js";

/** @import { App } from "./app.js" */
/** @import { Subject } from "./content.js" */
/** @import { Place, Shortcut } from "./page.js" */

export class CaseScreen {
  stage = h("div", { id: "stage" });
  /** @type {Viewer | undefined} */
  viewer;
  closed = false;
  #addressTimer = 0;
  #flagsSeen = 0;

  /**
   * @param {App} app
   * @param {Place} place
   * @param {Subject} subject
   */
  constructor(app, place, subject) {
    this.app = app;
    this.place = place;
    this.subject = subject;
    this.panel = new Panel(app);
    this.side = h("aside", {}, this.panel.node);
    this.node = h("section", { id: "case" }, this.stage, this.side);
  }

  async shown() {
    this.app.lastCase = this.subject.rows[0].name;
    this.render();
    try {
      await this.open();
    } catch (error) {
      if (this.closed) return;
      if (this.viewer) this.app.complain(error);
      else this.showPicturesOnly(messageOf(error));
    }
  }

  async open() {
    const scans = await this.loadScans();
    if (this.closed) return;
    if (!scans.length)
      return this.showPicturesOnly(this.subject.rows[0].cause ? "There is no mask to show." : this.app.source.lack);
    const viewer = this.makeViewer(scans);
    this.viewer = viewer;
    this.stage.prepend(viewer.node);
    this.render();
    this.panel.showPictures(this.subject.rows, [".png"]);
    const { slice, pane, frames } = this.place;
    for (const [index, frame] of frames?.split("-").entries() ?? []) {
      if (viewer.panes[index] && /^\d+$/.test(frame) && +frame < viewer.frames) viewer.panes[index].frame = +frame;
    }
    viewer.show({ slice: slice ? +slice : null, pane: Number(pane) });
    await viewer.showMap(viewer.look.map);
  }

  /** Half of a pair is shown even if the other half has failed. */
  async loadScans() {
    const opened = await Promise.allSettled(
      this.subject.rows.map(async (row) => {
        const content = await this.app.source.open(row);
        return content && Scan.of(row, content);
      }),
    );
    const scans = opened.flatMap((one) => (one.status === "fulfilled" && one.value) || []);
    for (const [index, one] of opened.entries()) {
      if (one.status === "rejected" && !(scans.length && this.subject.rows[index].cause)) throw one.reason;
    }
    return scans;
  }

  /** @param {Scan[]} scans */
  makeViewer(scans) {
    return new Viewer(this.app, scans, () => this.followViewer());
  }

  /** @param {string} why */
  showPicturesOnly(why) {
    this.panel.showPictures(this.subject.rows, [".png", ".gif"]);
    fill(this.stage, h("p", { class: "empty" }, why), this.panel.pictures);
  }

  close() {
    this.closed = true;
    clearTimeout(this.#addressTimer);
    this.viewer?.close();
  }

  render() {
    const { subject, app } = this;
    const { previous, next, index, count } = app.around(subject);
    const marks = [subject.status, subject.corrected && "corrected", subject.verdict].map(badge);
    document.title = `${subject.name} · ${app.title}`;
    fill(
      app.heading,
      h("h1", { title: subject.name }, subject.name),
      h("span", { id: "marks" }, marks),
      h("span", { class: "quiet end" }, index >= 0 && `${index + 1} of ${count}`),
      button("Previous", "P", () => this.step("previous"), { disabled: previous == null }),
      button("Next", "N", () => this.step("next"), { disabled: next == null }),
      button("Print", null, () => print()),
    );
    if (this.viewer) this.viewer.flags = subject.flags ?? [];
    this.panel.render(subject, this.viewer);
  }

  followViewer() {
    const { viewer } = this;
    if (!viewer) return;
    this.panel.follow(viewer);
    // Browsers limit how often the address may change.
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => this.rememberPlace(viewer), 150);
  }

  /** @param {Viewer} viewer */
  rememberPlace({ slice, active, panes, playing }) {
    const moved = panes.some((pane) => pane.frame !== pane.home);
    const frames = moved ? panes.map((pane) => pane.frame).join("-") : "";
    if (playing || this.app.place.case !== this.place.case) return;
    this.app.remember({ slice: String(slice), pane: active ? String(active) : "", frames });
  }

  /**
   * Go to another subject, and tell whether there was one.
   * @param {"previous" | "next"} direction
   */
  step(direction) {
    const name = this.app.around(this.subject)[direction];
    if (name != null) this.app.go({ case: name });
    return name != null;
  }

  nextFlag() {
    const links = this.panel.flags.querySelectorAll("button");
    links[this.#flagsSeen++ % links.length]?.click();
  }

  /** @returns {Shortcut[]} */
  get keys() {
    return [
      ["N P", "Next or previous case", { n: () => this.step("next"), p: () => this.step("previous") }],
      ["Esc", "Back to the list", { Escape: () => this.app.go({ view: "list" }) }],
      ["G", "Go to the next flag", { g: () => this.nextFlag() }],
      ...(this.viewer?.keys ?? []),
    ];
  }
}
