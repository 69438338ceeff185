// The two ways through a scan: all its slices as thumbnails, and its frames as a timeline.

import { range } from "./arithmetic.js";
import { button, fill, h, setPressed } from "./dom.js";
import { phaseAt } from "./phases.js";

/** @import { Viewer } from "./viewer.js" */

const THUMBNAIL_PX = 160;

export class Filmstrip {
  /** @param {Viewer} viewer */
  constructor(viewer) {
    const { order, panes } = viewer;
    const hasEnds = viewer.pane.scan.row.plane === "short-axis" && order.length > 1;
    this.viewer = viewer;
    this.cells = order.map((z, place) => {
      const canvases = panes.map(() => h("canvas", { width: THUMBNAIL_PX, height: THUMBNAIL_PX }));
      const end = hasEnds && (place === 0 ? " base" : place === order.length - 1 && " apex");
      const label = h("span", {}, String(z), end && h("small", {}, end));
      const attributes = { "aria-label": `Slice ${z}`, tabindex: -1 };
      return { z, canvases, node: button([label, canvases], null, () => viewer.show({ slice: z }), attributes) };
    });
    const nodes = this.cells.map((cell) => cell.node);
    this.node = h("div", { id: "slices", style: `--count: ${order.length}` }, nodes);
  }

  /**
   * Draw one slice's thumbnails, or all.
   * @param {number} [slice]
   */
  draw(slice) {
    for (const { z, canvases } of this.cells.filter((cell) => cell.z === (slice ?? cell.z))) {
      for (const [index, pane] of this.viewer.panes.entries()) pane.drawThumbnail(canvases[index], z);
    }
  }

  mark() {
    const { slice, flags } = this.viewer;
    const flagged = flags.map((flag) => flag.slice);
    for (const { z, node } of this.cells) {
      setPressed(node, z === slice);
      node.classList.toggle("flagged", flagged.includes(z));
      // Only the strip scrolls: on a phone, the page must stay where the reader has put it.
      if (z === slice) this.node.scrollLeft = node.offsetLeft + (node.offsetWidth - this.node.clientWidth) / 2;
    }
  }
}

/** A cell for each frame, filled as far as the LV fills this slice, so that a slice that flickers shows at a glance. */
export class Timeline {
  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    this.cells = range(viewer.frames).map((frame) =>
      h("button", {
        type: "button",
        tabindex: -1,
        "aria-label": `Frame ${frame}`,
        onclick: (/** @type {MouseEvent} */ event) => viewer.pickFrame(frame, event.shiftKey),
        onmousedown: (/** @type {MouseEvent} */ event) => event.preventDefault(),
      }),
    );
    this.node = h("div", { id: "frames" }, this.cells);
  }

  draw() {
    const { pane, slice, flags, look } = this.viewer;
    const { mask } = pane.scan;
    const fullest = Math.max(1, ...(mask.slicesMl.lv ?? []).flat());
    const flagged = flags.filter((flag) => (flag.slice ?? slice) === slice).map((flag) => flag.frame);
    for (const [frame, ml] of mask.ml("lv", slice).entries()) {
      const [cell, phase] = [this.cells[frame], phaseAt(look.phases, frame)];
      fill(cell, phase ? h("strong", {}, phase) : frame % Math.ceil(mask.frames / 32) === 0 && String(frame));
      cell.style.setProperty("--full", `${(100 * ml) / fullest}%`);
      cell.classList.toggle("flagged", flagged.includes(frame));
    }
  }

  mark() {
    for (const [frame, cell] of this.cells.entries()) {
      setPressed(cell, frame === this.viewer.pane.frame);
      cell.classList.toggle("in-run", Boolean(this.viewer.run?.includes(frame)));
    }
  }
}
