// The mouse on a pane: the wheel goes through slices, a drag pans, and a drag with the right button sets the window.

import { clamp, pointOf } from "./arithmetic.js";

/** @import { Pane } from "./pane.js" */
/** @import { Viewer } from "./viewer.js" */

const WHEEL_STEP = 40;

/**
 * @param {Viewer} viewer
 * @param {Pane} pane
 */
export function attachGestures(viewer, pane) {
  const { canvas } = pane;
  let turned = 0;
  /** @type {PointerEvent | null} */
  let last = null;
  /** @param {WheelEvent} event */
  const onWheel = (event) => {
    event.preventDefault();
    if (event.ctrlKey) return viewer.toolbar.zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 150));
    turned += event.deltaMode ? event.deltaY * WHEEL_STEP : event.deltaY;
    if (Math.abs(turned) < WHEEL_STEP) return;
    viewer.stepSlice(Math.sign(turned));
    turned = 0;
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("dblclick", () => viewer.isDrawing || viewer.toggleLarge());
  canvas.addEventListener("pointerdown", (event) => {
    last = event;
    canvas.setPointerCapture(event.pointerId);
    if (pane !== viewer.pane) viewer.show({ pane: viewer.panes.indexOf(pane) });
  });
  canvas.addEventListener("lostpointercapture", () => {
    last = null;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!last) return;
    if (event.buttons === 2)
      viewer.toolbar.shade((last.clientY - event.clientY) / 250, (event.clientX - last.clientX) / 250);
    else if (event.buttons === 4 || !viewer.isDrawing) {
      const [from, to, { pan }] = [pane.pointAt(last), pane.pointAt(event), viewer.look];
      viewer.adjust({ pan: pointOf((axis) => pan[axis] + (from[axis] - to[axis]) * pane.scan.mask.pixelMm[axis]) });
    }
    last = event;
  });
}
