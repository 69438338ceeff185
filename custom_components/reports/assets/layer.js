// An image or a map, decoded slice by slice from its sheets into one byte a pixel.

import { range } from "./arithmetic.js";
import { contextOf, h } from "./dom.js";

/** @import { LayerContent } from "./content.js" */

const RETRIES_MS = [200, 1000];

/**
 * @param {string} src
 * @returns {Promise<HTMLImageElement>}
 */
async function loadedImage(src, retriesMs = RETRIES_MS) {
  const image = new Image();
  const isThere = await new Promise((resolve) => {
    Object.assign(image, { onload: () => resolve(true), onerror: () => resolve(false), src });
  });
  if (isThere) return image;
  if (!retriesMs.length) throw new Error("An image could not be loaded.");
  await new Promise((resolve) => setTimeout(resolve, retriesMs[0]));
  return loadedImage(src, retriesMs.slice(1));
}

export class Layer {
  /** @type {(Uint8Array | undefined)[]} */
  #slices = [];
  /** @type {(Promise<void> | undefined)[]} */
  #loading = [];
  #canvas;
  #pixels;

  /** @param {LayerContent} content */
  constructor(content) {
    const [, , width, height] = content.box;
    this.content = content;
    this.#canvas = h("canvas", { width, height });
    this.#pixels = new ImageData(width, height);
  }

  /** @param {number} z */
  async load(z) {
    if (z in this.content.sheets) this.#loading[z] ??= this.#decode(z);
    try {
      await this.#loading[z];
    } catch (error) {
      this.#loading[z] = undefined;
      throw error;
    }
  }

  /** @param {number} z */
  isLoaded(z) {
    return Boolean(this.#slices[z]);
  }

  /** @param {number} z */
  async #decode(z) {
    const image = await loadedImage(this.content.sheets[z]);
    const canvas = h("canvas", { width: image.width, height: image.height });
    const context = contextOf(canvas, { willReadFrequently: true });
    context.drawImage(image, 0, 0);
    const { data } = context.getImageData(0, 0, image.width, image.height);
    const grey = new Uint8Array(data.length / 4);
    for (let index = 0; index < grey.length; index++) grey[index] = data[4 * index];
    this.#slices[z] = grey;
    canvas.width = 0;
  }

  /**
   * Draw one frame in its place, coloured by a table of 256 pixels, if its slice is loaded.
   * @param {CanvasRenderingContext2D} context
   * @param {number} z
   * @param {number} frame
   * @param {Uint32Array} table
   */
  draw(context, z, frame, table) {
    const [grey, { box, columns }] = [this.#slices[z], this.content];
    if (!grey) return;
    const [left, top, width, height] = box;
    const [out, stride] = [new Uint32Array(this.#pixels.data.buffer), width * columns];
    const start = Math.floor(frame / columns) * height * stride + (frame % columns) * width;
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++) out[y * width + x] = table[grey[start + y * stride + x]];
    }
    contextOf(this.#canvas).putImageData(this.#pixels, 0, 0);
    context.drawImage(this.#canvas, left, top);
  }
}

/**
 * Tabulate a function from a value between 0 and 1 to [red, green, blue, opacity], each between 0 and 1.
 * @param {(value: number) => number[]} colourOf
 */
function colourTable(colourOf) {
  const parts = range(256).flatMap((value) => colourOf(value / 255).map((part) => 255 * part));
  return new Uint32Array(Uint8ClampedArray.from(parts).buffer);
}

/**
 * Both settings run from -1 to 1. Brightness bends the curve, which opens the dark wall and spares the blood.
 * @param {number} brightness
 * @param {number} contrast
 */
export function greyTable(brightness, contrast) {
  return colourTable((value) => {
    const grey = (value ** (3 ** -brightness) - 0.5) * 3 ** contrast + 0.5;
    return [grey, grey, grey, 1];
  });
}

export const HEAT = colourTable((value) => [1, 0.35 + 0.65 * value, 0.4 * value ** 3, Math.min(1.5 * value, 0.85)]);
