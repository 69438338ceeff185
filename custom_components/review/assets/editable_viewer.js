// The viewer, with a tool in hand and a run of frames to work on.

import { clamp, range } from "../../reports/assets/arithmetic.js";
import { Viewer } from "../../reports/assets/viewer.js";

/** @import { Position } from "../../reports/assets/viewer.js" */
/** @import { Brush } from "./brush.js" */

export class EditableViewer extends Viewer {
  /**
   * The value that the brush sets: 0 for the eraser, and null while neither is in hand.
   * @type {number | null}
   */
  tool = null;
  /** @type {Brush | undefined} */
  brush;
  /**
   * The frame that the run was stretched from.
   * @type {number | null}
   */
  anchor = null;
  /** The frame that it was stretched to. */
  end = 0;

  /**
   * A run belongs to the frame that it was stretched from, so it ends when the reader goes to another.
   * @param {Position} place
   */
  show(place = {}) {
    const leaves = place.frame != null || (place.pane ?? this.active) !== this.active;
    if (leaves && this.run?.length !== this.frames) this.run = null;
    super.show(place);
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
    if (!this.run || this.anchor == null) this.anchor = this.pane.frame;
    this.end = clamp(end, this.anchor - this.frames + 1, this.anchor + this.frames - 1);
    const first = Math.min(this.anchor, this.end);
    /** @param {number} frame */
    const wrapped = (frame) => (frame + this.frames) % this.frames;
    this.run = range(Math.abs(this.end - this.anchor) + 1).map((step) => wrapped(first + step));
    super.show({ frame: wrapped(this.end) });
  }

  /** @param {number} step */
  stretchRun(step) {
    this.extendRun((this.run && this.anchor != null ? this.end : this.pane.frame) + step);
  }

  toggleAllFrames() {
    this.run = this.run || this.frames === 1 ? null : range(this.frames);
    this.anchor = null;
    super.show();
  }

  /** @param {number | null} tool */
  take(tool) {
    this.tool = tool;
    this.isDrawing = tool != null;
    this.stage.classList.toggle("painting", tool != null);
    super.show();
  }

  drawPanes() {
    super.drawPanes();
    for (const pane of this.panes) this.brush?.draw(pane);
  }
}
