// The viewer, with a tool in hand and a run of frames to work on.

import { clamp, range } from "../../reports/assets/arithmetic.js";
import { Viewer } from "../../reports/assets/viewer.js";

/** @import { Position } from "../../reports/assets/viewer.js" */
/** @import { Pen } from "./pen.js" */

export class EditableViewer extends Viewer {
  /** @type {Pen | undefined} */
  pen;
  /**
   * The frame that the run was stretched from.
   * @type {number | null}
   */
  #anchor = null;
  /** The frame that it was stretched to. */
  #end = 0;

  /** The frame that the marked run began at, if it was stretched from one. */
  get anchor() {
    return this.run && this.#anchor;
  }

  /**
   * A run belongs to the frame that it was stretched from, so it ends when the reader goes to another.
   * @param {Position} position
   */
  show(position = {}) {
    const leaves = position.frame != null || (position.pane ?? this.active) !== this.active;
    if (leaves && this.run?.length !== this.frames) this.run = null;
    super.show(position);
  }

  /**
   * @param {number} frame
   * @param {boolean} withShift
   */
  pickFrame(frame, withShift) {
    if (withShift) this.extendRun(frame);
    else this.show({ frame });
  }

  /**
   * Stretch the run to a frame. Counting on past either end goes round the beat.
   * @param {number} end
   */
  extendRun(end) {
    if (this.frames === 1) return;
    if (!this.run || this.#anchor == null) this.#anchor = this.pane.frame;
    this.#end = clamp(end, this.#anchor - this.frames + 1, this.#anchor + this.frames - 1);
    const first = Math.min(this.#anchor, this.#end);
    this.run = range(Math.abs(this.#end - this.#anchor) + 1).map((step) => (first + step + this.frames) % this.frames);
    super.show({ frame: (this.#end + this.frames) % this.frames });
  }

  /** @param {number} step */
  stretchRun(step) {
    this.extendRun((this.run && this.#anchor != null ? this.#end : this.pane.frame) + step);
  }

  toggleAllFrames() {
    this.run = this.run || this.frames === 1 ? null : range(this.frames);
    this.#anchor = null;
    super.show();
  }

  drawPanes() {
    super.drawPanes();
    for (const pane of this.panes) this.pen?.draw(pane);
  }
}
