// One slice of one frame on a canvas. Every pane of a subject shows the same number of millimetres.

import { contextOf, fill, h } from "./dom.js";
import { HEAT } from "./layer.js";
import { pathOf } from "./mask.js";
import { phaseAt } from "./phases.js";

/** @import { Point, Structure } from "./content.js" */
/** @import { Scan } from "./scan.js" */
/** @import { Look } from "./viewer.js" */

const SCALE_BAR_MM = 20;
const EDGES = ["left", "top", "right", "bottom"];
export const REFERENCE_COLOUR = "#ffe9a8";

/** @type {Record<string, string | undefined>} */
const ENCLOSED = { myo: "lv", infarct: "no_reflow" };

export class Pane {
  canvas = h("canvas", { role: "img" });
  caption = h("figcaption");
  notice = h("p", { class: "notice" });
  node = h("figure", { class: "pane" }, this.canvas, this.caption, this.notice);

  /**
   * @param {Scan} scan
   * @param {string} phase
   * @param {Look} look which all of a subject's panes share.
   */
  constructor(scan, phase, look) {
    this.scan = scan;
    this.phase = phase;
    this.look = look;
    this.frame = this.home;
    const sides = scan.display.sides.map((text, edge) => h("span", { class: `side ${EDGES[edge]}` }, text || "?"));
    this.node.append(...sides);
  }

  /**
   * The frame that the numbers come from.
   * @returns {number}
   */
  get home() {
    return this.scan.mask.phases[this.phase] ?? 0;
  }

  /** How many of the canvas's pixels show a millimetre. */
  get pixelsPerMm() {
    return (Math.min(this.canvas.width, this.canvas.height) * this.look.zoom) / this.look.extentMm;
  }

  /**
   * Give a structure's outlines. That of the wall is the epicardium, and that of an infarct includes its no-reflow.
   * @param {Structure} structure
   * @param {number} z
   * @param {number} frame
   */
  contourOf({ key, value, scar }, z, frame, mask = this.scan.mask) {
    const inside = this.look.structures.filter((one) => one.key === ENCLOSED[key]).map((one) => one.value);
    return (scar ? mask.scar : mask)?.outlines(z, frame, [value, ...inside]) ?? [];
  }

  /**
   * Give the matrix from the slice's pixels to a canvas's.
   * @param {HTMLCanvasElement} canvas
   * @param {Pick<Look, "zoom" | "pan">} look
   */
  matrix(canvas = this.canvas, { zoom, pan } = this.look) {
    const { centreMm, mask, display } = this.scan;
    const scale = (Math.min(canvas.width, canvas.height) * zoom) / this.look.extentMm;
    return new DOMMatrix()
      .translate(canvas.width / 2, canvas.height / 2)
      .multiply(new DOMMatrix([...display.matrix, 0, 0]))
      .scale(scale)
      .translate(-centreMm[0] - pan[0], -centreMm[1] - pan[1])
      .scale(...mask.pixelMm);
  }

  /**
   * Give the place of a pointer event in the slice's pixels.
   * @param {MouseEvent} event
   */
  pointAt(event) {
    return pointUnder(event, this.canvas, this.matrix());
  }

  /** @param {number} z */
  draw(z) {
    const { canvas, scan } = this;
    fitCanvas(canvas);
    this.drawScaleBar(this.paint(canvas, z, this.frame, this.matrix(), this.look.linePx * devicePixelRatio));
    const phase = scan.row.phase ?? phaseAt(this.look.phases, this.frame);
    const place = [`slice ${z}`, scan.mask.frames > 1 && `frame ${this.frame}`, scan.row.phase && scan.row.name];
    fill(this.caption, phase && h("strong", {}, phase), place.filter(Boolean).join(" · "));
    const lacksReference = this.look.reference && scan.reference && !scan.reference.plane(z, this.frame).some(Boolean);
    const bare = scan.row.mask_only && "This mask was imported without its image.";
    fill(this.notice, lacksReference ? "The reference has no contour here." : bare);
    canvas.setAttribute("aria-label", [phase, ...place].filter(Boolean).join(", "));
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} z
   */
  drawThumbnail(canvas, z) {
    this.paint(canvas, z, this.home, this.matrix(canvas, { zoom: 1.15, pan: [0, 0] }), canvas.width / 90);
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} z
   * @param {number} frame
   * @param {DOMMatrix} matrix
   * @param {number} lineWidth
   */
  paint(canvas, z, frame, matrix, lineWidth) {
    const [context, { scan, look }] = [blackened(canvas), this];
    context.setTransform(matrix);
    scan.image?.draw(context, z, frame, look.grey);
    scan.maps.get(look.map)?.draw(context, z, frame, HEAT);
    context.resetTransform();
    Object.assign(context, { lineWidth, lineJoin: "round" });
    for (const structure of look.contours ? look.structures : []) {
      context.strokeStyle = structure.colour;
      context.stroke(pathOf(this.contourOf(structure, z, frame), matrix));
    }
    if (look.reference && scan.reference) {
      Object.assign(context, { strokeStyle: REFERENCE_COLOUR }).setLineDash([2 * lineWidth, 3 * lineWidth]);
      for (const one of look.structures) context.stroke(pathOf(this.contourOf(one, z, frame, scan.reference), matrix));
    }
    context.setLineDash([]);
    return context;
  }

  /** @param {CanvasRenderingContext2D} context */
  drawScaleBar(context) {
    const [unit, { width, height }] = [devicePixelRatio, this.canvas];
    const length = SCALE_BAR_MM * this.pixelsPerMm;
    const backing = Math.max(length, 40 * unit);
    context.fillStyle = "#0009";
    context.fillRect(width - 18 * unit - backing, height - 31 * unit, backing + 12 * unit, 25 * unit);
    Object.assign(context, { fillStyle: "#d5dbe1", font: `${11 * unit}px system-ui`, textAlign: "right" });
    context.fillRect(width - 12 * unit - length, height - 12 * unit, length, 2 * unit);
    context.fillText(`${SCALE_BAR_MM} mm`, width - 12 * unit, height - 17 * unit);
  }
}

/**
 * Give a canvas as many pixels as it covers on the screen.
 * @param {HTMLCanvasElement} canvas
 */
export function fitCanvas(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (width && height && (canvas.width !== width || canvas.height !== height)) Object.assign(canvas, { width, height });
}

/** @param {HTMLCanvasElement} canvas */
export function blackened(canvas) {
  const context = contextOf(canvas);
  context.resetTransform();
  context.fillStyle = "#000";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  return context;
}

/**
 * @param {MouseEvent} event
 * @param {HTMLCanvasElement} canvas
 * @param {DOMMatrix} canvasFromPixel
 * @returns {Point}
 */
export function pointUnder(event, canvas, canvasFromPixel) {
  const bounds = canvas.getBoundingClientRect();
  const ratio = canvas.width / bounds.width;
  const onCanvas = { x: (event.clientX - bounds.left) * ratio, y: (event.clientY - bounds.top) * ratio };
  const { x, y } = canvasFromPixel.inverse().transformPoint(onCanvas);
  return [x, y];
}
