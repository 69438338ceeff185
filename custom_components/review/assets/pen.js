// The tool in the reader's hand, for the mouse, a pen or the keyboard.

import { clamp, pointOf } from "../../reports/assets/arithmetic.js";
import { contextOf } from "../../reports/assets/dom.js";
import { BrushStroke, DragStroke, drawLoop, gripAt, TraceStroke } from "./strokes.js";

/** @import { Point, Structure } from "../../reports/assets/content.js" */
/** @import { Pane } from "../../reports/assets/pane.js" */
/** @import { Scan } from "../../reports/assets/scan.js" */
/** @import { EditableViewer } from "./editable_viewer.js" */
/** @import { Change } from "./messages.js" */
/** @import { Stroke } from "./strokes.js" */
/** @typedef {"drag" | "trace" | "brush" | "eraser"} Tool */
/** @typedef {{pane: Pane, slice: number, frame: number, stroke: Stroke}} PlacedStroke */

export const RADII_MM = [1, 1.5, 2, 3, 4, 6, 9, 14];
// A drag moves a contour this many radii to either side.
const REACH_RADII = 7;

export class Pen {
  /** @type {Tool | null} */
  tool = null;
  /** An index into `RADII_MM`. */
  size = 3;
  /** @type {{pane: Pane, point: Point} | null} */
  #cursor = null;
  /** @type {PlacedStroke | null} */
  #drawing = null;
  /**
   * Those that the mask does not show yet.
   * @type {Set<PlacedStroke>}
   */
  #unsaved = new Set();

  /**
   * @param {EditableViewer} viewer
   * @param {Structure} structure what the brush paints and a trace outlines.
   * @param {(scan: Scan, change: Change) => Promise<unknown>} save
   */
  constructor(viewer, structure, save) {
    this.viewer = viewer;
    this.structure = structure;
    this.save = save;
    for (const pane of viewer.panes) {
      const { canvas } = pane;
      canvas.addEventListener("pointerdown", (event) => event.button === 0 && this.begin(pane, pane.pointAt(event)));
      canvas.addEventListener("pointermove", (event) => this.move(pane, pane.pointAt(event)));
      canvas.addEventListener("pointercancel", () => this.abandon());
      canvas.addEventListener("lostpointercapture", () => this.end());
      canvas.addEventListener("pointerleave", () => this.move(pane, null));
    }
  }

  get radiusMm() {
    return RADII_MM[this.size];
  }

  /** The brush's paint. With scar chosen, the eraser takes away scar and leaves the wall. */
  get paint() {
    return this.tool === "eraser" ? { value: 0, colour: "#fff", scar: this.structure.scar } : this.structure;
  }

  /** @param {Tool | null} tool */
  take(tool) {
    this.abandon();
    this.tool = tool;
    this.viewer.isDrawing = tool != null;
    this.viewer.stage.classList.toggle("drawing", tool != null);
    this.viewer.show();
  }

  /** @param {number} size */
  resize(size) {
    this.size = clamp(size, 0, RADII_MM.length - 1);
    this.viewer.render();
  }

  /**
   * @param {Pane} pane
   * @param {Point} point
   */
  begin(pane, point) {
    const stroke = this.tool && this.#strokeAt(pane, point);
    if (!stroke) return;
    this.#drawing = { pane, slice: this.viewer.slice, frame: pane.frame, stroke };
    this.#unsaved.add(this.#drawing);
    this.viewer.show();
  }

  /**
   * @param {Pane} pane
   * @param {Point} point
   * @returns {Stroke | null}
   */
  #strokeAt(pane, point) {
    const { pixelMm } = pane.scan.mask;
    if (this.tool === "trace") return new TraceStroke(point, this.structure, pixelMm);
    if (this.tool !== "drag") return new BrushStroke(point, this.paint, this.radiusMm);
    const grip = gripAt(pane, this.viewer.slice, point);
    return grip && new DragStroke(point, grip, REACH_RADII * this.radiusMm, pixelMm);
  }

  /**
   * @param {Pane} pane
   * @param {Point | null} point
   */
  move(pane, point) {
    this.#cursor = point && { pane, point };
    if (point && this.#drawing?.pane === pane) this.#drawing.stroke.move(point);
    if (this.tool) this.viewer.drawPanes();
  }

  async end() {
    const drawn = this.#drawing;
    if (!drawn) return;
    this.#drawing = null;
    const change = drawn.stroke.change();
    if (change) await this.save(drawn.pane.scan, { ...change, slice: drawn.slice, frame: drawn.frame });
    this.#unsaved.delete(drawn);
    this.viewer.drawPanes();
  }

  abandon() {
    if (this.#drawing) this.#unsaved.delete(this.#drawing);
    this.#drawing = null;
  }

  /**
   * Move the cursor on the screen by the brush's radius, from the middle of the heart if it has no place yet.
   * @param {number[]} steps to the right and down.
   */
  nudge([right, down]) {
    const { pane } = this.viewer;
    const { centreMm, mask, display } = pane.scan;
    const from = this.#cursor?.point ?? pointOf((axis) => centreMm[axis] / mask.pixelMm[axis]);
    const steps = pointOf((axis) => display.matrix[2 * axis] * right + display.matrix[2 * axis + 1] * down);
    const to = pointOf((axis) => from[axis] + (steps[axis] * this.radiusMm) / mask.pixelMm[axis]);
    this.move(pane, to);
  }

  /** From the keyboard, the brush paints a dab, and a drag or a trace begins or ends. */
  press() {
    const begins = !this.#drawing;
    if (begins && this.#cursor) this.begin(this.viewer.pane, this.#cursor.point);
    if (!begins || this.tool === "brush" || this.tool === "eraser") this.end();
  }

  /**
   * Add the unsaved strokes and the cursor to a pane.
   * @param {Pane} pane
   */
  draw(pane) {
    if (!this.tool) return;
    const [context, { slice }] = [contextOf(pane.canvas), this.viewer];
    const paints = this.tool === "brush" || this.tool === "eraser";
    if (paints && pane.look.contours) tintPixels(context, pane, slice);
    for (const one of this.#unsaved) {
      context.save();
      if (one.pane === pane && one.slice === slice && one.frame === pane.frame) one.stroke.draw(context, pane);
      context.restore();
    }
    if (this.#cursor?.pane !== pane) return;
    const { point } = this.#cursor;
    const grip = this.tool === "drag" && !this.#drawing && gripAt(pane, slice, point);
    if (grip) drawLoop(context, pane, grip.loop, grip.structure.colour);
    const { x, y } = pane.matrix().transformPoint({ x: point[0], y: point[1] });
    const strokeStyle = this.tool === "drag" ? "#fff" : this.paint.colour;
    Object.assign(context, { strokeStyle, lineWidth: devicePixelRatio }).beginPath();
    context.arc(x, y, paints ? this.radiusMm * pane.pixelsPerMm : 3 * devicePixelRatio, 0, 2 * Math.PI);
    context.stroke();
  }
}

/**
 * The brush sets whole pixels, which the smoothed contours only approximate.
 * @param {CanvasRenderingContext2D} context
 * @param {Pane} pane
 * @param {number} z
 */
function tintPixels(context, pane, z) {
  context.save();
  context.setTransform(pane.matrix());
  for (const { value, colour, scar } of pane.look.structures) {
    const [area, { mask }] = [new Path2D(), pane.scan];
    (scar ? mask.scar : mask)?.each(z, pane.frame, (x, y, own) => own === value && area.rect(x, y, 1, 1));
    Object.assign(context, { globalAlpha: 0.16, fillStyle: colour }).fill(area);
  }
  context.restore();
}
