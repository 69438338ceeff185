// One subject: its scans in the viewer or, where there are none, its pictures.

import { badge, button, fill, focusOn, h, messageOf, reviewBadges } from "./dom.js";
import { Panel } from "./panel.js";
import { measuredFrames } from "./phases.js";
import { Scan } from "./scan.js";
import { Viewer } from "./viewer.js";

/** @import { App } from "./app.js" */
/** @import { Subject } from "./content.js" */
/** @import { Place, Shortcut } from "./page.js" */

export class CaseScreen {
  stage = h("div", { id: "stage" });
  marks = h("span", { id: "marks" });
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
    this.showHeading();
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
    const { source } = this.app;
    const opened = await Promise.allSettled(
      this.subject.rows.map(async (row) => {
        const content = await (this.place.reslice ? source.openReslice(row) : source.open(row));
        return content && Scan.of(this.place.reslice ? { ...row, plane: "short-axis" } : row, content);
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

  showHeading() {
    const { subject, app } = this;
    const around = app.around(subject);
    /** @type {(label: string, direction: "previous" | "next") => HTMLElement} */
    const stepper = (label, direction) => {
      // Pressed from the keyboard, it keeps the focus in the next case, where Enter would otherwise accept.
      /** @param {MouseEvent} event */
      const go = (event) => this.step(direction) && !event.detail && focusOn(app.heading, `#${direction}`);
      return button(label, label[0], go, { id: direction, "aria-disabled": String(around[direction] == null) });
    };
    document.title = `${subject.name} · ${app.title}`;
    fill(
      app.heading,
      h("h1", { title: subject.name }, subject.name),
      this.marks,
      h("span", { class: "quiet end" }, around.index >= 0 && `${around.index + 1} of ${around.count}`),
      stepper("Previous", "previous"),
      stepper("Next", "next"),
      button("Print", null, () => print()),
    );
  }

  render() {
    const { subject } = this;
    // Flags and curves belong to the slices that were segmented, and not to a reslice.
    const viewer = this.place.reslice ? undefined : this.viewer;
    const kind = h("span", { class: "quiet" }, subject.kind && `${subject.kind} · `, "contours: ");
    fill(this.marks, kind, badge(subject.status), reviewBadges(subject));
    if (this.viewer) this.viewer.look.phases = measuredFrames(subject.values);
    if (viewer) viewer.flags = subject.flags ?? [];
    this.panel.render(subject, viewer);
  }

  followViewer() {
    const { viewer } = this;
    if (!viewer) return;
    if (!this.place.reslice) this.panel.follow(viewer);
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

  filterList() {
    this.app.go({ view: "list" });
    focusOn(this.app.main, "#filter");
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
      ["/", "Filter the list", { "/": () => this.filterList() }],
      ["G", "Go to the next flag", { g: () => this.nextFlag() }],
      ...(this.viewer?.keys ?? []),
    ];
  }
}
