// What one press, move and release of a tool does. The page only shows it; the server sets the pixels.

import { pointOf } from "../../reports/assets/arithmetic.js";
import { pathOf } from "../../reports/assets/mask.js";

/** @import { Point, Structure } from "../../reports/assets/content.js" */
/** @import { Pane } from "../../reports/assets/pane.js" */
/** @import { Change } from "./messages.js" */

/**
 * @typedef {object} Stroke
 * @property {(point: Point) => void} move
 * @property {(context: CanvasRenderingContext2D, pane: Pane) => void} draw
 * @property {() => Change | null} change what to ask of the server, if anything.
 */
/** @typedef {{structure: Structure, loop: Point[], index: number, distanceMm: number}} Grip */

const GRIP_MM = 6;
// A click that only chooses a pane must change nothing.
const LEAST_MOVE_MM = 0.4;
const LEAST_OUTLINE_MM = 3;

/**
 * @param {Point} a
 * @param {Point} b
 * @param {Point} pixelMm
 */
function apartMm(a, b, pixelMm) {
  return Math.hypot((a[0] - b[0]) * pixelMm[0], (a[1] - b[1]) * pixelMm[1]);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Pane} pane
 * @param {Point[]} loop
 * @param {string} colour
 */
export function drawLoop(context, pane, loop, colour) {
  Object.assign(context, { strokeStyle: colour, lineWidth: 2.5 * devicePixelRatio, lineJoin: "round" });
  context.stroke(pathOf([loop], pane.matrix()));
}

/** @implements {Stroke} */
export class BrushStroke {
  /**
   * @param {Point} start
   * @param {Pick<Structure, "value" | "colour" | "scar">} paint
   * @param {number} radiusMm
   */
  constructor(start, paint, radiusMm) {
    this.points = [start];
    this.paint = paint;
    this.radiusMm = radiusMm;
  }

  /** @param {Point} point */
  move(point) {
    this.points.push(point);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Pane} pane
   */
  draw(context, pane) {
    const [matrix, lineWidth] = [pane.matrix(), 2 * this.radiusMm * pane.pixelsPerMm];
    const strokeStyle = this.paint.colour;
    Object.assign(context, { globalAlpha: 0.45, strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" });
    context.beginPath();
    for (const [x, y] of [this.points[0], ...this.points]) {
      const point = matrix.transformPoint({ x, y });
      context.lineTo(point.x, point.y);
    }
    context.stroke();
  }

  change() {
    const { value, scar } = this.paint;
    return { action: "paint", value, scar, radius_mm: this.radiusMm, points: this.points };
  }
}

/**
 * An outline drawn by hand, which closes itself.
 * @implements {Stroke}
 */
export class TraceStroke {
  /**
   * @param {Point} start
   * @param {Structure} structure
   * @param {Point} pixelMm
   */
  constructor(start, structure, pixelMm) {
    this.points = [start];
    this.structure = structure;
    this.pixelMm = pixelMm;
  }

  /** @param {Point} point */
  move(point) {
    this.points.push(point);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Pane} pane
   */
  draw(context, pane) {
    drawLoop(context, pane, this.points, this.structure.colour);
  }

  change() {
    const { points, structure, pixelMm } = this;
    const isOutline = points.length > 2 && points.some((one) => apartMm(one, points[0], pixelMm) > LEAST_OUTLINE_MM);
    return isOutline ? { action: "outline", value: structure.value, scar: structure.scar, points } : null;
  }
}

/**
 * A contour's point follows the pointer, and its neighbours follow less the further along it they lie.
 * @implements {Stroke}
 */
export class DragStroke {
  #movedMm = 0;

  /**
   * @param {Point} start
   * @param {Grip} grip
   * @param {number} reachMm
   * @param {Point} pixelMm
   */
  constructor(start, { structure, loop, index }, reachMm, pixelMm) {
    this.start = start;
    this.structure = structure;
    this.pixelMm = pixelMm;
    this.before = [...loop.slice(index), ...loop.slice(0, index)];
    this.points = this.before;
    const alongMm = [0];
    for (const [place, point] of this.before.entries())
      alongMm.push(alongMm[place] + apartMm(point, this.before[(place + 1) % loop.length], pixelMm));
    const lengthMm = alongMm[loop.length];
    // A raised cosine ends without a kink, and leaves all beyond its reach exactly as it was.
    const reach = Math.min(reachMm, lengthMm / 2);
    this.weights = alongMm.map((mm) => (1 + Math.cos(Math.PI * Math.min(Math.min(mm, lengthMm - mm) / reach, 1))) / 2);
  }

  /** @param {Point} point */
  move(point) {
    const { before, weights } = this;
    this.#movedMm = Math.max(this.#movedMm, apartMm(point, this.start, this.pixelMm));
    this.points = before.map((old, place) =>
      pointOf((axis) => old[axis] + weights[place] * (point[axis] - before[0][axis])),
    );
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Pane} pane
   */
  draw(context, pane) {
    drawLoop(context, pane, this.points, this.structure.colour);
  }

  change() {
    const { structure, points, before } = this;
    if (this.#movedMm < LEAST_MOVE_MM) return null;
    return { action: "outline", value: structure.value, scar: structure.scar, points, before };
  }
}

/**
 * Find the contour that a point is nearest to. Where the epicardium and the RV share it, that is the epicardium.
 * @param {Pane} pane
 * @param {number} z
 * @param {Point} point
 */
export function gripAt(pane, z, point) {
  const { mask } = pane.scan;
  /** @type {Grip | null} */
  let best = null;
  for (const structure of pane.look.structures.toReversed()) {
    for (const loop of pane.contourOf(structure, z, pane.frame)) {
      const distances = loop.map((own) => apartMm(own, point, mask.pixelMm));
      const distanceMm = Math.min(...distances);
      if (distanceMm < (best ? best.distanceMm - 0.5 : GRIP_MM))
        best = { structure, loop, index: distances.indexOf(distanceMm), distanceMm };
    }
  }
  return best;
}
