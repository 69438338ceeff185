// The study's long-axis cines beside the short axis, with a line for each slice and the mask where it cuts them.

import { pointOf } from "./arithmetic.js";
import { fill, h } from "./dom.js";
import { Layer } from "./layer.js";
import { blackened, fitCanvas, pointUnder } from "./pane.js";
import { phaseAt } from "./phases.js";

/** @import { LongAxesContent, LongAxisContent, Point } from "./content.js" */
/** @import { Viewer } from "./viewer.js" */

export const LONG_AXES = "long_axes";
const STEP_MM = 0.25;
// These are printed.
const ALWAYS_DRAWN = 2;

export class LongAxes {
  /** @type {Set<Element>} */
  #outOfSight = new Set();

  /**
   * @param {Viewer} viewer
   * @param {LongAxesContent} content
   */
  constructor(viewer, { planes, depths }) {
    this.panes = planes.map((plane, index) => {
      const caption = `Long axis ${index + 1} of ${planes.length}`;
      return new LongAxisPane(viewer, plane, depths, caption);
    });
    this.node = h("div", { id: "long-axes" }, ...this.panes.map((pane) => pane.node));
    // Of five, a reader sees two or three, and drawing the others would slow the cine down.
    const observer = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) this.#outOfSight[isIntersecting ? "delete" : "add"](target);
        this.draw();
      },
      { root: this.node },
    );
    for (const pane of this.panes.slice(ALWAYS_DRAWN)) observer.observe(pane.node);
  }

  async load() {
    await Promise.all(this.panes.map((pane) => pane.layer.load(0)));
    this.draw();
  }

  draw() {
    if (!this.node.hidden) for (const pane of this.panes) if (!this.#outOfSight.has(pane.node)) pane.draw();
  }
}

class LongAxisPane {
  canvas = h("canvas", { role: "img", onclick: (/** @type {MouseEvent} */ event) => this.pick(event) });
  moment = h("span");
  /** The directions, in the plane's millimetres, that point to the right and to the apex. */
  #right;
  #down;
  /**
   * All that the canvas depended on when it was last drawn. A tool's moves change none of it.
   * @type {unknown[]}
   */
  #drawnFor = [];

  /**
   * @param {Viewer} viewer
   * @param {LongAxisContent} plane
   * @param {number[]} depths
   * @param {string} caption
   */
  constructor(viewer, plane, depths, caption) {
    this.viewer = viewer;
    this.plane = plane;
    this.depths = depths;
    this.layer = new Layer(plane);
    this.canvas.ariaLabel = caption;
    this.node = h("figure", { class: "pane" }, this.canvas, h("figcaption", {}, caption, this.moment));
    const { order, scans } = viewer;
    const [inX, inY, inDepth] = plane.stack_from_pixel.map((row) =>
      pointOf((axis) => row[axis] / plane.pixel_mm[axis]),
    );
    const toApex = Math.sign(depths[order[order.length - 1]] - depths[order[0]]) || 1;
    const down = pointOf((axis) => (toApex * inDepth[axis]) / Math.hypot(...inDepth));
    // What is on the left or at the top of the short axis is on the left here.
    const [x, y] = [inX, inY].map((row) => row[0] * down[1] - row[1] * down[0]);
    const [a, b, c, d] = scans[0].display.matrix;
    const [across, along] = [a * x + c * y, b * x + d * y];
    const sign = Math.sign(Math.abs(across) > Math.abs(along) ? across : along) || 1;
    this.#down = down;
    this.#right = [sign * down[1], -sign * down[0]];
  }

  /**
   * The matrix from the plane's pixels to the canvas's, which puts the base at the top.
   * @returns {DOMMatrix}
   */
  get matrix() {
    const { pixel_mm, centre, extent_mm } = this.plane;
    const { width, height } = this.canvas;
    return new DOMMatrix()
      .translate(width / 2, height / 2)
      .scale(Math.min(width, height) / extent_mm)
      .multiply(new DOMMatrix([this.#right[0], this.#down[0], this.#right[1], this.#down[1], 0, 0]))
      .scale(...pixel_mm)
      .translate(-centre[0], -centre[1]);
  }

  /**
   * Give a point of the plane as its place in a short-axis slice, and its depth in the stack.
   * @param {Point} point
   */
  inStack([u, v]) {
    return this.plane.stack_from_pixel.map((row) => row[0] * u + row[1] * v + row[2]);
  }

  /**
   * Go to the slice whose line is nearest.
   * @param {MouseEvent} event
   */
  pick(event) {
    const depth = this.inStack(pointUnder(event, this.canvas, this.matrix))[2];
    const apart = this.depths.map((own) => Math.abs(own - depth));
    this.viewer.show({ slice: apart.indexOf(Math.min(...apart)) });
  }

  draw() {
    const { canvas, viewer, plane } = this;
    fitCanvas(canvas);
    const [{ scan, frame }, { grey, contours, phases }] = [viewer.pane, viewer.look];
    const state = [
      canvas.width,
      canvas.height,
      this.layer.isLoaded(0),
      viewer.slice,
      frame,
      scan.mask,
      grey,
      contours,
      phases,
    ];
    if (state.every((part, index) => part === this.#drawnFor[index])) return;
    this.#drawnFor = state;
    const [context, { matrix }] = [blackened(canvas), this];
    context.setTransform(matrix);
    // The cines of one study need not have the same number of frames.
    this.layer.draw(context, 0, Math.round((frame * plane.frames) / viewer.frames) % plane.frames, grey);
    context.resetTransform();
    fill(this.moment, ` · ${phaseAt(phases, frame) || `frame ${frame}`}`);
    // On the canvas the lines are level, so a slice is a row, along which its place changes evenly.
    const pixelFromCanvas = matrix.inverse();
    /** @type {(x: number, y: number) => number[]} */
    const at = (x, y) => {
      const point = pixelFromCanvas.transformPoint({ x, y });
      return this.inStack([point.x, point.y]);
    };
    const [top, bottom, unit] = [at(0, 0)[2], at(0, canvas.height)[2], devicePixelRatio];
    const step = (STEP_MM * Math.min(canvas.width, canvas.height)) / plane.extent_mm;
    const colours = new Map(viewer.look.structures.map(({ value, colour }) => [value, colour]));
    for (const z of viewer.order) {
      const [y, isCurrent] = [(canvas.height * (this.depths[z] - top)) / (bottom - top), z === viewer.slice];
      context.fillStyle = isCurrent ? "#fff" : "#ffffff48";
      context.fillRect(0, y - unit / 2, canvas.width, unit);
      if (isCurrent) {
        Object.assign(context, { font: `${11 * unit}px system-ui`, textAlign: "right" });
        context.fillText(`slice ${z}`, canvas.width - 4 * unit, y - 4 * unit);
      }
      if (!contours) continue;
      const [left, right, labelAt] = [at(0, y), at(canvas.width, y), scan.mask.sampler(z, frame)];
      const thickness = (isCurrent ? 4 : 2) * unit;
      for (let x = 0, start = 0, value = 0; x < canvas.width + step; x += step) {
        const here = labelAt(...pointOf((axis) => left[axis] + ((right[axis] - left[axis]) * x) / canvas.width));
        if (here === value && x < canvas.width) continue;
        context.fillStyle = colours.get(value) ?? "transparent";
        context.fillRect(start, y - thickness / 2, x - start, thickness);
        [start, value] = [x, here];
      }
    }
  }
}
