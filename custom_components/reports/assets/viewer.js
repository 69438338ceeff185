// A subject's images: ED beside ES at one scale, each free to go to any frame.

import { clamp } from "./arithmetic.js";
import { button, fill, h } from "./dom.js";
import { attachGestures } from "./gestures.js";
import { greyTable, Layer } from "./layer.js";
import { LONG_AXES, LongAxes } from "./long_axes.js";
import { Pane, REFERENCE_COLOUR } from "./pane.js";
import { frameScans } from "./scan.js";
import { Filmstrip, Timeline } from "./strips.js";
import { Toolbar } from "./toolbar.js";

/** @import { App } from "./app.js" */
/** @import { Flag, Point, Spot, Structure } from "./content.js" */
/** @import { Shortcut } from "./page.js" */
/** @import { Phases } from "./phases.js" */
/** @import { Scan } from "./scan.js" */

/**
 * How all of a subject's panes show their scans.
 * @typedef {object} Look
 * @property {boolean} contours
 * @property {boolean} reference
 * @property {boolean} longAxes
 * @property {string} map the name of the one that is laid over the image, if any.
 * @property {Structure[]} structures
 * @property {Phases} phases
 * @property {number} extentMm what a pane spans before any zoom.
 * @property {number} zoom
 * @property {number} linePx
 * @property {Point} pan in mm.
 * @property {Uint32Array} grey
 */
/** @typedef {{slice?: number | null, pane?: number, frame?: number | null}} Position */

const BEAT_MS = 1000;
const LINE_PX = 1.5;
// On paper the panes shrink to less than half.
const PRINTED_LINE_PX = 3.5;
// How contours are shown is a habit of the reader's, so it lasts from case to case.
const HABITS = { contours: true, reference: true, longAxes: true, map: "" };

export class Viewer {
  /** The index of the pane that the keys act on. */
  active = 0;
  /** The request for the next frame, while the cine plays. */
  playing = 0;
  /**
   * The frames that are marked on the timeline.
   * @type {number[] | null}
   */
  run = null;
  /** @type {Flag[]} */
  flags = [];
  /** Whether a drag belongs to a tool, and so does not pan. */
  isDrawing = false;
  stage = h("div", { id: "panes" });
  images = h("div", { id: "images" }, this.stage);
  trouble = h("div", { id: "trouble", class: "bar warning" });
  node = h("div", { id: "viewer" });
  /** @type {LongAxes | undefined} */
  longAxes;
  /** When the first slice's image appeared. */
  #shownAt = Infinity;
  #observer = new ResizeObserver(() => this.drawPanes());
  #closing = new AbortController();
  #thumbnailTimer = 0;

  /**
   * @param {App} app
   * @param {Scan[]} scans
   * @param {() => void} onShow is called whenever another slice or frame is shown.
   */
  constructor(app, scans, onShow) {
    this.app = app;
    this.scans = scans;
    this.onShow = onShow;
    this.order = scans[0].mask.order;
    this.frames = scans[0].mask.frames;
    const { content } = app.cohort;
    const structures = [...content.structures, ...(scans[0].mask.scar ? content.scar_structures : [])];
    /** @type {Look} */
    this.look = {
      ...HABITS,
      structures,
      phases: {},
      extentMm: frameScans(scans),
      zoom: 1,
      linePx: LINE_PX,
      pan: [0, 0],
      grey: greyTable(0, 0),
    };
    this.panes = scans.flatMap((scan) =>
      Object.keys(scan.mask.phases).map((phase) => new Pane(scan, phase, this.look)),
    );
    this.slice = this.firstSlice();
    this.filmstrip = new Filmstrip(this);
    this.timeline = new Timeline(this);
    this.toolbar = new Toolbar(this);
    this.stage.append(...this.panes.map((pane) => pane.node));
    const strips = [this.frames > 1 && this.timeline.node, this.filmstrip.node];
    fill(this.node, this.toolbar.node, this.trouble, this.images, this.colourKey(), strips);
    for (const pane of this.panes) attachGestures(this, pane);
    this.#observer.observe(this.stage);
    for (const [type, linePx] of Object.entries({ beforeprint: PRINTED_LINE_PX, afterprint: LINE_PX }))
      addEventListener(type, () => this.adjust({ linePx }), { signal: this.#closing.signal });
  }

  get pane() {
    return this.panes[this.active];
  }

  colourKey() {
    /** @type {(title: string, colour: string, style?: string) => HTMLElement} */
    const swatch = (title, colour, style = "2px solid") =>
      h("span", {}, h("i", { style: `border-top: ${style} ${colour}` }), title);
    const { structures } = this.look;
    const inOrder = [...structures.filter((one) => one.scar), ...structures.filter((one) => !one.scar).reverse()];
    return h(
      "div",
      { id: "key" },
      inOrder.map(({ title, colour }) => swatch(title, colour)),
      this.scans.some((scan) => scan.reference) && swatch("Reference", REFERENCE_COLOUR, "2px dashed"),
      h(
        "span",
        { class: "of-strips" },
        this.frames > 1 && swatch("LV in this slice", "var(--filled)", "8px solid"),
        swatch("Flagged", "var(--flag)", "8px solid"),
      ),
      h("span", { class: "end" }, this.scans[0].display.note),
    );
  }

  /**
   * Tell whether the images had appeared by a time, and the present slice has its own.
   * @param {number} time
   */
  isShownSince(time) {
    return this.#shownAt <= time && this.scans.every(({ image }) => image?.isLoaded(this.slice) ?? true);
  }

  /**
   * Most errors lie at the base, so a short-axis stack opens on the first slice that the LV ever reaches. One with scar
   * opens where it has most.
   */
  firstSlice() {
    const { scar } = this.scans[0].mask;
    const scarred = this.order.map((z) => scar?.plane(z, 0).filter(Boolean).length ?? 0);
    if (scarred.some(Boolean)) return this.order[scarred.indexOf(Math.max(...scarred))];
    const held = this.order.filter((z) => this.scans.some(({ mask }) => mask.ml("lv", z).some(Boolean)));
    const slices = held.length ? held : this.order;
    const opensOnBase = this.scans[0].row.plane === "short-axis" && held.length && !this.app.place.reslice;
    return slices[opensOnBase ? 0 : slices.length >> 1];
  }

  /** Load the slice that is shown, and then all else. What fails can be asked for again. */
  async load() {
    const layers = this.scans.flatMap((scan) => [scan.image, scan.maps.get(this.look.map)]);
    /** @param {number} z */
    const loadSlice = async (z) => {
      await Promise.all(layers.map((layer) => layer?.load(z)));
      this.filmstrip.draw(z);
      if (z === this.slice) this.drawPanes();
      this.#shownAt = Math.min(this.#shownAt, performance.now());
      this.node.dataset.loaded ??= "slice";
    };
    fill(this.trouble);
    const outcomes = await Promise.allSettled([loadSlice(this.slice), this.#loadLongAxes()]);
    for (let start = 0; start < this.order.length && !this.#closing.signal.aborted; start += 3) {
      outcomes.push(...(await Promise.allSettled(this.order.slice(start, start + 3).map(loadSlice))));
    }
    if (outcomes.every((one) => one.status === "fulfilled")) this.node.dataset.loaded = "all";
    else
      fill(
        this.trouble,
        "Some images could not be loaded.",
        button("Try again", null, () => this.load()),
      );
  }

  async #loadLongAxes() {
    const [{ row, layers }] = this.scans;
    if (!layers.includes(LONG_AXES)) return;
    const content = this.longAxes ? null : await this.app.source.layer(row, LONG_AXES);
    if (content && !this.longAxes) {
      this.longAxes = new LongAxes(this, content);
      this.longAxes.node.hidden = !this.look.longAxes;
      this.images.append(this.longAxes.node);
    }
    await this.longAxes?.load();
  }

  close() {
    this.#closing.abort();
    this.pause();
    this.#observer.disconnect();
  }

  /**
   * Stop playing, and go to what is given.
   * @param {Position} position
   */
  show({ slice, pane, frame } = {}) {
    this.pause();
    if (slice != null && this.order.includes(slice)) this.slice = slice;
    if (pane != null && this.panes[pane]) this.active = pane;
    if (frame != null && Number.isInteger(frame) && frame >= 0 && frame < this.frames) this.pane.frame = frame;
    this.render();
  }

  /**
   * Go to a flag's place, in the pane whose phase is nearest to it.
   * @param {Spot} spot
   */
  showSpot({ slice, frame, member }) {
    const apart = this.panes.map(({ home }) => {
      const ahead = Math.abs(home - (frame ?? this.pane.home));
      return Math.min(ahead, this.frames - ahead);
    });
    this.show({ slice, frame, pane: this.scans.length > 1 ? member : apart.indexOf(Math.min(...apart)) });
  }

  /**
   * Follow a click on the timeline.
   * @param {number} frame
   * @param {boolean} _withShift
   */
  pickFrame(frame, _withShift) {
    this.show({ frame });
  }

  /** @param {number} step */
  stepSlice(step) {
    this.slice = this.order[clamp(this.order.indexOf(this.slice) + step, 0, this.order.length - 1)];
    this.render();
  }

  /** @param {number} step */
  stepFrame(step) {
    if (this.frames > 1) this.show({ frame: (this.pane.frame + step + this.frames) % this.frames });
    else this.show({ pane: clamp(this.active + step, 0, this.panes.length - 1) });
  }

  showPhases(ventricle = "LV") {
    for (const pane of this.panes) pane.frame = this.look.phases[`${ventricle} ${pane.phase}`] ?? pane.home;
    this.show();
  }

  togglePlay() {
    if (this.playing || this.frames === 1) return this.show();
    const [start, first] = [performance.now(), this.pane.frame];
    const tick = () => {
      const frame = (first + Math.floor(((performance.now() - start) * this.frames) / BEAT_MS)) % this.frames;
      this.playing = requestAnimationFrame(tick);
      if (frame === this.pane.frame) return;
      this.pane.frame = frame;
      this.pane.draw(this.slice);
      this.longAxes?.draw();
      this.timeline.mark();
      this.onShow();
    };
    tick();
    this.toolbar.mark();
  }

  pause() {
    cancelAnimationFrame(this.playing);
    this.playing = 0;
  }

  toggleLarge() {
    this.stage.classList.toggle("large");
    this.render();
  }

  /**
   * Change how every pane looks.
   * @param {Partial<Look>} changes
   */
  adjust(changes) {
    const { contours, reference, longAxes, map } = Object.assign(this.look, changes);
    Object.assign(HABITS, { contours, reference, longAxes, map });
    if (this.longAxes) this.longAxes.node.hidden = !longAxes;
    this.drawPanes();
    this.toolbar.mark();
    this.drawThumbnailsSoon();
  }

  /** They take longer than the panes, and can wait until the reader pauses. */
  drawThumbnailsSoon() {
    clearTimeout(this.#thumbnailTimer);
    this.#thumbnailTimer = setTimeout(() => this.filmstrip.draw(), 80);
  }

  /** @param {string} name */
  async showMap(name) {
    for (const { row, layers, maps } of this.scans) {
      if (this.toolbar.maps.includes(name) && layers.includes(name) && !maps.has(name))
        maps.set(name, new Layer(await this.app.source.layer(row, name)));
    }
    this.adjust({ map: name });
    await this.load();
  }

  drawPanes() {
    for (const pane of this.panes) pane.draw(this.slice);
    this.longAxes?.draw();
  }

  render() {
    for (const pane of this.panes) pane.node.classList.toggle("active", pane === this.pane);
    this.drawPanes();
    this.timeline.draw();
    for (const part of [this.timeline, this.filmstrip, this.toolbar]) part.mark();
    this.onShow();
  }

  /** @returns {Shortcut[]} */
  get keys() {
    const { toolbar, look } = this;
    const sides = { 1: () => this.show({ pane: 0 }), 2: () => this.show({ pane: 1 }) };
    const shades = { ",": () => toolbar.shade(-0.1, 0), ".": () => toolbar.shade(0.1, 0) };
    const zooms = { "+": () => toolbar.zoom(1.25), "=": () => toolbar.zoom(1.25), "-": () => toolbar.zoom(0.8) };
    return [
      ["↑ ↓", "Slice (also the wheel)", { ArrowUp: () => this.stepSlice(-1), ArrowDown: () => this.stepSlice(1) }],
      ["← →", "Frame", { ArrowLeft: () => this.stepFrame(-1), ArrowRight: () => this.stepFrame(1) }],
      ["Space", "Play or pause", { " ": () => this.togglePlay() }],
      ["1 2", "Work in the left or the right image", sides],
      ["H J", "Back to ED and ES; to the RV's own", { h: () => this.showPhases(), j: () => this.showPhases("RV") }],
      ["F", "One large image", { f: () => this.toggleLarge() }],
      ["C", "Contours", { c: () => this.adjust({ contours: !look.contours }) }],
      ["T", "The reference, in an evaluation", { t: () => this.adjust({ reference: !look.reference }) }],
      ["V", "The long axis, if the study has it", { v: () => this.adjust({ longAxes: !look.longAxes }) }],
      ["M", "The next map", { m: () => toolbar.nextMap() }],
      [", .", "Darker, brighter (also a drag with the right button)", shades],
      ["+ −", "Zoom (also Ctrl and the wheel); a drag pans", zooms],
      ["0", "Reset zoom and brightness", { 0: () => toolbar.reset() }],
    ];
  }
}
