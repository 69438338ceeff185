// The controls that change a mask or its measured frames.

import { button, h, relabel, setPressed } from "../../reports/assets/dom.js";
import { Brush } from "./brush.js";

/** @import { Shortcut } from "../../reports/assets/page.js" */
/** @import { EditableViewer } from "./editable_viewer.js" */
/** @import { ReviewScreen } from "./review_screen.js" */

export class Mending {
  /**
   * @param {EditableViewer} viewer
   * @param {ReviewScreen} screen
   */
  constructor(viewer, screen) {
    this.viewer = viewer;
    this.screen = screen;
    const undo = () => screen.undo();
    const structures = [...viewer.look.structures].reverse();
    viewer.brush = new Brush(viewer, (pane, stroke) => screen.act(() => [pane.scan], { action: "paint", ...stroke }));
    /** @param {string} key */
    const ventricle = (key) => {
      const [name, letter] = [key.toUpperCase(), key[0].toUpperCase()];
      const out = button(`${name} out`, letter, () => this.change("take_out", key), {
        title: `Take the ${name} out of this slice`,
      });
      const put = button("in", `⇧${letter}`, () => this.change("put_in", key), {
        "aria-label": `${name} in`,
        title: `Put the ${name} into this slice`,
      });
      return structures.some((one) => one.key === key) && h("span", { class: "joined" }, out, put);
    };
    /** @param {string} phase */
    const choose = (phase) =>
      button(`Set ${phase}`, phase[1], () => this.choose(phase), { title: `Measure ${phase} at this frame` });
    this.scope = button("This frame", "A", () => viewer.toggleAllFrames(), {
      id: "scope",
      title: "Where out and in apply. Shift with ← → or a click marks a run",
    });
    /** @type {HTMLSelectElement} */
    this.paint = h(
      "select",
      { "aria-label": "What the brush paints", onchange: () => viewer.take(+this.paint.value) },
      structures.map((one) => h("option", { value: one.value }, one.key.toUpperCase())),
    );
    this.brush = button("Brush", "B", () => viewer.take(viewer.tool ? null : +this.paint.value));
    this.eraser = button("Eraser", "E", () => this.toggleEraser());
    this.undo = button("Undo", "Z", undo);
    this.restore = button("Model's mask", null, () => screen.restore(), {
      title: "Go back to the model's mask. A copy of yours is kept",
    });
    this.node = h(
      "div",
      { id: "mending", class: "bar tools" },
      viewer.frames > 1 && this.scope,
      ["lv", "rv"].map(ventricle),
      viewer.frames > 1 && h("span", { class: "joined" }, choose("ED"), choose("ES")),
      h("span", { class: "joined" }, this.brush, this.paint, this.eraser),
      h("span", { class: "joined end" }, this.undo, this.restore),
    );
    this.keys = this.keysFor(viewer, viewer.brush, undo);
  }

  /**
   * @param {EditableViewer} viewer
   * @param {Brush} brush
   * @param {() => void} undo
   * @returns {Shortcut[]}
   */
  keysFor(viewer, brush, undo) {
    const nudges = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
    const cursor = Object.fromEntries(
      Object.entries(nudges).map(([key, steps]) => [`Alt+${key}`, () => brush.nudge(steps)]),
    );
    return [
      [
        "L R",
        "Take the LV or the RV out of this slice",
        { l: () => this.change("take_out", "lv"), r: () => this.change("take_out", "rv") },
      ],
      [
        "Shift L R",
        "Put it in",
        { "Shift+l": () => this.change("put_in", "lv"), "Shift+r": () => this.change("put_in", "rv") },
      ],
      [
        "Shift ← →",
        "Mark a run of frames for those",
        { "Shift+ArrowLeft": () => viewer.stretchRun(-1), "Shift+ArrowRight": () => viewer.stretchRun(1) },
      ],
      ["A", "All frames, or this one", { a: () => viewer.toggleAllFrames() }],
      ["D S", "Measure ED or ES at this frame", { d: () => this.choose("ED"), s: () => this.choose("ES") }],
      ["B E", "Brush (again: the next class), eraser", { b: () => this.nextBrush(), e: () => this.toggleEraser() }],
      ["[ ]", "The brush's size", { "[": () => brush.resize(-1), "]": () => brush.resize(1) }],
      ["Alt ← ↑ → ↓", "Move the brush; Q paints there", { ...cursor, q: () => brush.dab() }],
      ["Z", "Undo", { z: undo, "Ctrl+z": undo }],
    ];
  }

  /**
   * @param {string} action
   * @param {string} ventricle
   */
  change(action, ventricle) {
    const { pane, slice, run } = this.viewer;
    this.viewer.show();
    this.screen.act(() => [pane.scan], { action, ventricle, slice, frames: run ?? [pane.frame] });
  }

  /** @param {string} phase */
  async choose(phase) {
    const { viewer } = this;
    viewer.show();
    const { scan, frame } = viewer.pane;
    if (await this.screen.act(() => [scan], { action: "choose", phase, frame })) viewer.showPhases();
  }

  nextBrush() {
    if (this.viewer.tool) this.paint.selectedIndex = (this.paint.selectedIndex + 1) % this.paint.length;
    this.viewer.take(+this.paint.value);
  }

  toggleEraser() {
    this.viewer.take(this.viewer.tool === 0 ? null : 0);
  }

  mark() {
    const { run, frames, tool, scans } = this.viewer;
    relabel(this.scope, !run ? "This frame" : run.length === frames ? "All frames" : `Frames ${run[0]}–${run.at(-1)}`);
    setPressed(this.scope, run);
    setPressed(this.brush, tool);
    setPressed(this.eraser, tool === 0);
    this.undo.disabled = !scans.some((scan) => this.screen.stateOf(scan).last);
    this.restore.disabled = !scans.some((scan) => this.screen.canRestore(scan));
  }
}
