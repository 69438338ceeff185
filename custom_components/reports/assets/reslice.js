// The short-axis stack that the axial bundle cut from its input. It has a grid of its own, and so no contours.

import { range } from "./arithmetic.js";
import { contextOf, fill, h, showDialog } from "./dom.js";
import { Layer } from "./layer.js";

/** @import { Viewer } from "./viewer.js" */

export const RESLICE = "sax";

/** @param {Viewer} viewer */
export async function showReslice(viewer) {
  const [{ row }] = [viewer.pane.scan, ...viewer.scans].filter((one) => one.layers.includes(RESLICE));
  const layer = new Layer(await viewer.app.source.layer(row, RESLICE));
  const { box, pixel_mm, frames, sheets } = layer.content;
  const [slices, [, , width, height]] = [range(sheets.length), box];
  await Promise.all(slices.map((z) => layer.load(z)));
  const style = `aspect-ratio: ${width * pixel_mm[0]} / ${height * pixel_mm[1]}`;
  const canvases = slices.map(() => h("canvas", { width, height, style }));
  const draw = () => {
    for (const z of slices) layer.draw(contextOf(canvases[z]), z, slider.valueAsNumber, viewer.look.grey);
    fill(shown, `Frame ${slider.value}`);
  };
  const shown = h("span");
  const slider = h("input", { type: "range", max: frames - 1, value: viewer.pane.frame, oninput: draw });
  const tiles = canvases.map((canvas, z) => h("figure", { class: "pane" }, canvas, h("figcaption", {}, String(z))));
  showDialog("Short-axis reslice", frames > 1 && h("label", {}, slider, shown), h("div", { class: "montage" }, tiles));
  draw();
}
