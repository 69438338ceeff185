// Labels, and the contours around them.

import { clamp, pointOf, range, sum } from "./arithmetic.js";

/** @import { PackedLabels, PackedMask, Point } from "./content.js" */

// Enough for the thumbnails, and for a slice that plays.
const OUTLINES_KEPT = 600;
const SMOOTHING_PASSES = 12;
const LARGEST_SHIFT_PX = 0.45;

/** @param {string} packed */
async function inflated(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export class Mask {
  /**
   * The scar's labels on the same grid, if any was sought.
   * @type {Mask | null}
   */
  scar = null;
  /** @type {Map<string, Point[][]>} */
  #traced = new Map();

  /** @param {PackedLabels & Partial<PackedMask>} content */
  static async of(content) {
    const { box, order, frames, labels, scar } = content;
    const mask = new Mask(
      content,
      labels ? await inflated(labels) : new Uint8Array(box[2] * box[3] * order.length * frames),
    );
    if (scar) mask.scar = new Mask(content, await inflated(scar));
    return mask;
  }

  /**
   * @param {PackedLabels & Partial<PackedMask>} content
   * @param {Uint8Array} labels
   */
  constructor(content, labels) {
    this.box = content.box;
    this.pixelMm = content.pixel_mm;
    this.frames = content.frames;
    this.order = content.order;
    this.phases = content.phases ?? {};
    this.slicesMl = content.slices_ml ?? {};
    this.labels = labels;
  }

  /**
   * @param {number} z
   * @param {number} frame
   */
  plane(z, frame) {
    const [size, place] = [this.box[2] * this.box[3], this.order.indexOf(z)];
    const start = (frame * this.order.length + place) * size;
    return place < 0 ? new Uint8Array(size) : this.labels.subarray(start, start + size);
  }

  /**
   * Give a function from a point of the whole slice to its label.
   * @param {number} z
   * @param {number} frame
   * @returns {(x: number, y: number) => number}
   */
  sampler(z, frame) {
    const [plane, [left, top, width, height]] = [this.plane(z, frame), this.box];
    return (x, y) => {
      const [column, row] = [Math.floor(x) - left, Math.floor(y) - top];
      return column >= 0 && row >= 0 && column < width && row < height ? plane[row * width + column] : 0;
    };
  }

  /**
   * Give a class's volume in each frame, of one slice or of all.
   * @param {string} key
   * @param {number} [z]
   */
  ml(key, z) {
    const slices = (this.slicesMl[key] ?? []).filter((_, place) => z == null || this.order[place] === z);
    return range(this.frames).map((frame) => sum(slices.map((curve) => curve[frame])));
  }

  /**
   * Visit each labelled pixel, in the whole slice's coordinates.
   * @param {number} z
   * @param {number} frame
   * @param {(x: number, y: number, value: number) => unknown} visit
   */
  each(z, frame, visit) {
    const [plane, [left, top, width]] = [this.plane(z, frame), this.box];
    for (let index = 0; index < plane.length; index++) {
      if (plane[index]) visit(left + (index % width), top + Math.floor(index / width), plane[index]);
    }
  }

  /**
   * Trace some classes along their pixels' edges, and smooth away the stairs by less than half a pixel.
   * @param {number} z
   * @param {number} frame
   * @param {number[]} values
   */
  outlines(z, frame, values) {
    const key = [z, frame, values].join();
    const loops = this.#traced.get(key) ?? this.#trace(z, frame, values);
    if (this.#traced.size > OUTLINES_KEPT) this.#traced.clear();
    this.#traced.set(key, loops);
    return loops;
  }

  /**
   * @param {number} z
   * @param {number} frame
   * @param {number[]} values
   */
  #trace(z, frame, values) {
    const [plane, [left, top, width, height]] = [this.plane(z, frame), this.box];
    /**
     * @param {number} x
     * @param {number} y
     */
    const outside = (x, y) => x < 0 || y < 0 || x >= width || y >= height || !values.includes(plane[y * width + x]);
    /**
     * From each corner of a pixel, the corners that the outline goes on to.
     * @type {Map<number, number[]>}
     */
    const edges = new Map();
    const stride = width + 1;
    /**
     * @param {number} from
     * @param {number} to
     */
    const add = (from, to) => edges.set(from, [...(edges.get(from) ?? []), to]);
    for (const value of values) {
      for (let index = plane.indexOf(value); index >= 0; index = plane.indexOf(value, index + 1)) {
        const [x, y] = [index % width, Math.floor(index / width)];
        const corner = y * stride + x;
        if (outside(x, y - 1)) add(corner, corner + 1);
        if (outside(x + 1, y)) add(corner + 1, corner + stride + 1);
        if (outside(x, y + 1)) add(corner + stride + 1, corner + stride);
        if (outside(x - 1, y)) add(corner + stride, corner);
      }
    }
    const loops = [...edges.keys()].map((start) => {
      /** @type {Point[]} */
      const loop = [];
      for (let at = edges.get(start)?.pop(); at != null; at = edges.get(at)?.pop())
        loop.push([left + (at % stride), top + Math.floor(at / stride)]);
      return loop;
    });
    return loops.filter((loop) => loop.length).map(smoothed);
  }
}

/**
 * Give a smooth curve that passes each pixel edge's middle within half a pixel, and so encloses the same pixels.
 * @param {Point[]} loop of pixels' corners.
 */
function smoothed(loop) {
  const passes = Math.min(SMOOTHING_PASSES, loop.length >> 2);
  const curves = [0, 1].map((axis) => {
    const middles = loop.map((point, index) => (point[axis] + loop[(index + 1) % loop.length][axis]) / 2);
    // Blurring shrinks a curve. Adding the blurred remainder gives that back.
    const once = blurred(middles, passes);
    const twice = blurred(once, passes);
    return middles.map(
      (own, index) => own + clamp(2 * once[index] - twice[index] - own, -LARGEST_SHIFT_PX, LARGEST_SHIFT_PX),
    );
  });
  return loop.map((_, index) => pointOf((axis) => curves[axis][index]));
}

/**
 * @param {number[]} ring
 * @param {number} passes
 */
function blurred(ring, passes) {
  const values = [...ring];
  for (let pass = 0; pass < passes; pass++) {
    let before = values[values.length - 1];
    const first = values[0];
    for (let index = 0; index < values.length; index++) {
      const own = values[index];
      values[index] = (before + own + (index + 1 < values.length ? values[index + 1] : first)) / 3;
      before = own;
    }
  }
  return values;
}

/**
 * Join closed outlines into one path on a canvas.
 * @param {Point[][]} loops
 * @param {DOMMatrix} canvasFromPixel
 */
export function pathOf(loops, canvasFromPixel) {
  const [inPixels, onCanvas] = [new Path2D(), new Path2D()];
  for (const loop of loops) {
    inPixels.moveTo(...loop[0]);
    for (const point of loop) inPixels.lineTo(...point);
    inPixels.closePath();
  }
  onCanvas.addPath(inPixels, canvasFromPixel);
  return onCanvas;
}

/**
 * Find where a mask differs from its reference in most pixels, among the frames and classes that were drawn.
 * @param {Mask} mask
 * @param {Mask} reference
 */
export function worstSlice(mask, reference) {
  const drawn = new Set(reference.labels);
  let worst = { slice: 0, frame: 0, pixels: 0 };
  for (const frame of range(reference.frames)) {
    if (!reference.order.some((z) => reference.plane(z, frame).some(Boolean))) continue;
    for (const z of reference.order) {
      const theirs = new Map();
      reference.each(z, frame, (x, y, value) => theirs.set(y * 2 ** 16 + x, value));
      let pixels = theirs.size;
      mask.each(z, frame, (x, y, value) => {
        const other = theirs.get(y * 2 ** 16 + x);
        pixels += other === value ? -1 : Number(!other && drawn.has(value));
      });
      if (pixels > worst.pixels) worst = { slice: z, frame, pixels };
    }
  }
  return worst;
}
