// The controls above the images.

import { clamp } from "./arithmetic.js";
import { button, fill, h, relabel, setPressed } from "./dom.js";
import { greyTable } from "./layer.js";
import { LONG_AXES } from "./long_axes.js";

/** @import { Viewer } from "./viewer.js" */

const RESLICE = "sax";

export class Toolbar {
  brightness = this.#slider("Brightness");
  contrast = this.#slider("Contrast");
  legend = h("span", { class: "legend" });

  /** @param {Viewer} viewer */
  constructor(viewer) {
    const { look, scans } = viewer;
    this.viewer = viewer;
    this.play = button("Play", "Space", () => viewer.togglePlay(), { id: "play" });
    this.large = button("Large", "F", () => viewer.toggleLarge());
    this.contours = button("Contours", "C", () => viewer.adjust({ contours: !look.contours }));
    this.reference = button("Reference", "T", () => viewer.adjust({ reference: !look.reference }), {
      title: "The dashed contours",
    });
    this.longAxes = button("Long axis", "V", () => viewer.adjust({ longAxes: !look.longAxes }));
    const layers = new Set(scans.flatMap((scan) => scan.layers));
    // Scar is outlined with the contours, unless its data are of a release that had it only as a map.
    const others = [RESLICE, LONG_AXES, scans[0].mask.scar && "scar"];
    this.maps = ["", ...[...layers].filter((name) => !others.includes(name))];
    const options = this.maps.map((name) => h("option", { value: name }, name.replace(/^map_/, "") || "No map"));
    /** @type {HTMLSelectElement} */
    this.map = h("select", { id: "map", "aria-label": "Map", onchange: () => this.chooseMap(this.map.value) }, options);
    const { app } = viewer;
    const isReslice = Boolean(app.place.reslice);
    const otherPlane = () => app.go({ case: app.place.case, reslice: isReslice ? "" : "1" });
    this.node = h(
      "div",
      { class: "bar tools" },
      viewer.frames > 1 && [this.play, button("Show ED, ES", "H", () => viewer.showPhases())],
      viewer.panes.length > 1 && this.large,
      this.contours,
      scans.some((scan) => scan.reference) && this.reference,
      this.maps.length > 1 && [this.map, this.legend],
      layers.has(LONG_AXES) && this.longAxes,
      (isReslice || layers.has(RESLICE)) &&
        button(isReslice ? "Back to the axial slices" : "Short-axis reslice", null, otherPlane),
      h("label", { class: "end", title: "Brightness" }, "☀", this.brightness),
      h("label", { title: "Contrast" }, "◐", this.contrast),
      button("−", null, () => this.zoom(0.8), { "aria-label": "Zoom out" }),
      button("+", null, () => this.zoom(1.25), { "aria-label": "Zoom in" }),
      button("Reset", "0", () => this.reset()),
    );
  }

  /**
   * @param {string} name
   * @returns {HTMLInputElement}
   */
  #slider(name) {
    const scale = { type: "range", min: -1, max: 1, step: 0.01, value: 0 };
    return h("input", { ...scale, "aria-label": name, title: name, oninput: () => this.shade(0, 0) });
  }

  /**
   * @param {number} brighter
   * @param {number} harder
   */
  shade(brighter, harder) {
    this.brightness.valueAsNumber += brighter;
    this.contrast.valueAsNumber += harder;
    this.viewer.adjust({ grey: greyTable(this.brightness.valueAsNumber, this.contrast.valueAsNumber) });
  }

  /** @param {number} factor */
  zoom(factor) {
    this.viewer.adjust({ zoom: clamp(this.viewer.look.zoom * factor, 0.25, 8) });
  }

  reset() {
    this.brightness.value = this.contrast.value = "0";
    this.viewer.adjust({ grey: greyTable(0, 0), zoom: 1, pan: [0, 0] });
  }

  nextMap() {
    this.chooseMap(this.maps[(this.maps.indexOf(this.map.value) + 1) % this.maps.length]);
  }

  /** @param {string} name */
  chooseMap(name) {
    this.viewer.showMap(name).catch((error) => this.viewer.app.complain(error));
  }

  mark() {
    const { look, playing, stage, pane } = this.viewer;
    relabel(this.play, playing ? "Pause" : "Play");
    setPressed(this.large, stage.classList.contains("large"));
    setPressed(this.contours, look.contours);
    setPressed(this.longAxes, look.longAxes);
    setPressed(this.reference, look.reference);
    this.map.value = this.maps.includes(look.map) ? look.map : "";
    const ends = pane.scan.maps.get(look.map)?.content.window.map((value) => String(+value.toPrecision(2)));
    fill(this.legend, ends && [ends[0], h("i"), ends[1]]);
  }
}
