// One case's image, mask and maps, ready to be drawn.

import { pointOf, sum } from "./arithmetic.js";
import { Layer } from "./layer.js";
import { Mask } from "./mask.js";

/** @import { Display, Point, Row, ScanContent } from "./content.js" */

/**
 * For data that an earlier release wrote.
 * @type {Display}
 */
const AS_STORED = {
  matrix: [1, 0, 0, 1],
  sides: ["", "", "", ""],
  note: "The sides are unknown, so the image may be turned or mirrored. Run the case again to find them.",
  axes: [],
};

export class Scan {
  /** @type {Map<string, Layer>} */
  maps = new Map();
  /**
   * The point of its slices that the panes are centred on.
   * @type {Point}
   */
  centreMm = [0, 0];

  /**
   * @param {Row} row
   * @param {ScanContent} content
   */
  static async of(row, content) {
    const [mask, reference] = await Promise.all([
      Mask.of(content.mask),
      content.reference && Mask.of(content.reference),
    ]);
    return new Scan(row, content, mask, reference);
  }

  /**
   * @param {Row} row
   * @param {ScanContent} content
   * @param {Mask} mask
   * @param {Mask | null} reference
   */
  constructor(row, content, mask, reference) {
    this.row = row;
    this.mask = mask;
    this.reference = reference;
    this.image = content.image && new Layer(content.image);
    this.layers = content.layers;
    // It stays while the case is open, so that no edit can turn the image under the reader's hand.
    this.display = withAnteriorUp(content.mask.display ?? AS_STORED, row.anterior);
  }
}

/**
 * Follow the bullseye, where the manifest or another scan has told which wall is anterior.
 * @param {Display} display
 * @param {number[]} [anterior]
 * @returns {Display}
 */
function withAnteriorUp(display, anterior) {
  const { matrix, axes } = display;
  if (!anterior || !axes.length) return display;
  const downwards = sum(
    anterior.map((part, ras) => part * (axes[2 * ras] * matrix[1] + axes[2 * ras + 1] * matrix[3])),
  );
  const sign = downwards > 0 ? -1 : 1;
  return {
    matrix: [matrix[0], sign * matrix[1], matrix[2], sign * matrix[3]],
    sides: ["Sep", "Ant", "Lat", "Inf"],
    note: "Seen from the apex. The sides are from the manifest or the patient's cine.",
    axes,
  };
}

/**
 * Give each scan a centre, and return the size in mm that holds them all. Stacks on one grid share their centre and their sides.
 * @param {Scan[]} scans
 */
export function frameScans(scans) {
  const shared = scans.every(({ mask }) => String(mask.pixelMm) === String(scans[0].mask.pixelMm));
  const { display } = scans.find((scan) => scan.display.sides.every(Boolean)) ?? scans[0];
  const sizes = scans.flatMap((scan) => {
    if (String(scan.display.axes) === String(display.axes)) scan.display = display;
    const boxes = (shared ? scans : [scan]).flatMap(({ mask, reference }) => [mask.box, reference?.box ?? mask.box]);
    const spans = scan.mask.pixelMm.map((mm, axis) => [
      mm * Math.min(...boxes.map((box) => box[axis])),
      mm * Math.max(...boxes.map((box) => box[axis] + box[axis + 2])),
    ]);
    scan.centreMm = pointOf((axis) => (spans[axis][0] + spans[axis][1]) / 2);
    return spans.map(([low, high]) => high - low);
  });
  return Math.max(...sizes);
}
