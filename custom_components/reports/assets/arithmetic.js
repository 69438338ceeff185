// Small helpers for numbers and points.

/** @import { Point } from "./content.js" */

/** @param {number} count */
export function range(count) {
  return Array.from({ length: count }, (_, index) => index);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * Make a point axis by axis.
 * @param {(axis: number) => number} along
 * @returns {Point}
 */
export function pointOf(along) {
  return [along(0), along(1)];
}
