// Painting with the mouse, a pen or the keyboard. The page only shows the stroke; the server sets the pixels.

import { clamp, pointOf } from "../../reports/assets/arithmetic.js";
import { contextOf } from "../../reports/assets/dom.js";

/** @import { Point } from "../../reports/assets/content.js" */
/** @import { Pane } from "../../reports/assets/pane.js" */
/** @import { EditableViewer } from "./editable_viewer.js" */
/** @typedef {{slice: number, frame: number, value: number, radius_mm: number, points: Point[]}} Stroke */

const RADII_MM = [1, 1.5, 2, 3, 4, 6, 9, 14];

export class Brush {
  size = 3;
  /** @type {{pane: Pane, point: Point} | null} */
  cursor = null;
  /** @type {{pane: Pane, stroke: Stroke} | null} */
  drawing = null;
  /**
   * Those that the mask does not show yet.
   * @type {Set<{pane: Pane, stroke: Stroke}>}
   */
  strokes = new Set();

  /**
   * @param {EditableViewer} viewer
   * @param {(pane: Pane, stroke: Stroke) => Promise<unknown>} finish saves a stroke.
   */
  constructor(viewer, finish) {
    this.viewer = viewer;
    this.finish = finish;
    for (const pane of viewer.panes) {
      const { canvas } = pane;
      canvas.addEventListener("pointerdown", (event) => event.button === 0 && this.begin(pane, pane.pointAt(event)));
      canvas.addEventListener("pointermove", (event) => this.move(pane, pane.pointAt(event)));
      canvas.addEventListener("lostpointercapture", () => this.end());
      canvas.addEventListener("pointerleave", () => this.move(pane, null));
    }
  }

  get radiusMm() {
    return RADII_MM[this.size];
  }

  /** @param {number} step */
  resize(step) {
    this.size = clamp(this.size + step, 0, RADII_MM.length - 1);
    this.viewer.render();
  }

  /**
   * @param {Pane} pane
   * @param {Point} point
   */
  begin(pane, point) {
    const { tool, slice } = this.viewer;
    if (tool == null) return;
    this.viewer.show();
    this.drawing = {
      pane,
      stroke: { slice, frame: pane.frame, value: tool, radius_mm: this.radiusMm, points: [point] },
    };
    this.strokes.add(this.drawing);
    this.viewer.drawPanes();
  }

  /**
   * @param {Pane} pane
   * @param {Point | null} point
   */
  move(pane, point) {
    if (this.viewer.tool == null) return;
    this.cursor = point && { pane, point };
    if (point && this.drawing?.pane === pane) this.drawing.stroke.points.push(point);
    this.viewer.drawPanes();
  }

  async end() {
    const drawn = this.drawing;
    if (!drawn) return;
    this.drawing = null;
    await this.finish(drawn.pane, drawn.stroke);
    this.strokes.delete(drawn);
    this.viewer.drawPanes();
  }

  /**
   * Move the cursor by the brush's radius, from the middle of the heart if it has no place yet.
   * @param {number[]} steps
   */
  nudge(steps) {
    const { pane } = this.viewer;
    const { centreMm, mask } = pane.scan;
    const from = this.cursor?.point ?? centreMm.map((mm, axis) => mm / mask.pixelMm[axis]);
    this.move(
      pane,
      pointOf((axis) => from[axis] + (steps[axis] * this.radiusMm) / mask.pixelMm[axis]),
    );
  }

  dab() {
    if (!this.cursor) return;
    this.begin(this.viewer.pane, this.cursor.point);
    this.end();
  }

  /**
   * Tint the labelled pixels, which the smoothed contours only approximate, and add the cursor and unsaved strokes.
   * @param {Pane} pane
   */
  draw(pane) {
    const { tool, slice, look } = this.viewer;
    if (tool == null) return;
    const [context, { mask }] = [contextOf(pane.canvas), pane.scan];
    /** @param {number} value */
    const colourOf = (value) => look.structures.find((one) => one.value === value)?.colour ?? "#fff";
    context.save();
    context.setTransform(pane.matrix(pane.canvas));
    const areas = new Map(look.structures.map(({ value }) => [value, new Path2D()]));
    if (look.contours) mask.each(slice, pane.frame, (x, y, value) => areas.get(value)?.rect(x, y, 1, 1));
    for (const [value, area] of areas)
      Object.assign(context, { globalAlpha: 0.16, fillStyle: colourOf(value) }).fill(area);
    context.scale(1 / mask.pixelMm[0], 1 / mask.pixelMm[1]);
    /** @param {Point} point */
    const inMm = (point) => pointOf((axis) => point[axis] * mask.pixelMm[axis]);
    for (const { pane: own, stroke } of this.strokes) {
      if (own !== pane || stroke.slice !== slice || stroke.frame !== pane.frame) continue;
      Object.assign(context, {
        globalAlpha: 0.45,
        strokeStyle: colourOf(stroke.value),
        lineWidth: 2 * stroke.radius_mm,
        lineCap: "round",
        lineJoin: "round",
      });
      context.beginPath();
      for (const point of [stroke.points[0], ...stroke.points]) context.lineTo(...inMm(point));
      context.stroke();
    }
    if (this.cursor?.pane === pane) {
      Object.assign(context, {
        globalAlpha: 1,
        strokeStyle: colourOf(tool),
        lineWidth: devicePixelRatio / context.getTransform().a,
      });
      context.beginPath();
      context.arc(...inMm(this.cursor.point), this.radiusMm, 0, 2 * Math.PI);
      context.stroke();
    }
    context.restore();
  }
}
