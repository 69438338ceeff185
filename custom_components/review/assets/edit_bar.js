// The controls that change a mask, its scar or its measured frames.

import { button, fill, h, relabel, setPressed } from "../../reports/assets/dom.js";
import { Pen, RADII_MM } from "./pen.js";

/** @import { Shortcut } from "../../reports/assets/page.js" */
/** @import { EditableViewer } from "./editable_viewer.js" */
/** @import { Tool } from "./pen.js" */
/** @import { ReviewScreen } from "./review_screen.js" */

/** @type {[tool: Tool, label: string, key: string, help: string][]} */
const TOOLS = [
  ["drag", "Drag", "W", "Pull a contour to where it belongs. The size says how much of it follows"],
  ["trace", "Trace", "U", "Draw an outline, which is then filled"],
  ["brush", "Brush", "B", "Paint. A closed ring is filled"],
  ["eraser", "Eraser", "E", "Erase. With scar chosen, it erases scar and leaves the wall"],
];
/** @type {Record<string, string | undefined>} */
const CONTOUR_NAMES = { lv: "LV cavity", myo: "LV wall", rv: "RV" };

export class EditBar {
  target = h("strong", { id: "target" });
  sizeMm = h("span", { id: "size" });
  level = h("span", { id: "level" });
  carrier = button("Carry", "K", () => this.carry(), {
    title: "Carry this slice's correction to the frames before and after, or to the marked frames",
  });

  /**
   * @param {EditableViewer} viewer
   * @param {ReviewScreen} screen
   */
  constructor(viewer, screen) {
    this.viewer = viewer;
    this.screen = screen;
    const { structures } = viewer.look;
    this.structures = [...structures.filter((one) => one.scar), ...structures.filter((one) => !one.scar).reverse()];
    const pen = new Pen(viewer, this.structures[0], (scan, change) => screen.act(change, scan));
    this.pen = pen;
    viewer.pen = pen;
    this.tools = TOOLS.map(([tool, label, key, title]) => button(label, key, () => this.toggle(tool), { title }));
    const options = this.structures.map(({ key, title }) => h("option", { value: key }, CONTOUR_NAMES[key] ?? title));
    /** @type {HTMLSelectElement} */
    this.what = h("select", { id: "what", "aria-label": "What to trace or paint" }, options);
    this.what.addEventListener("change", () => this.chooseStructure(this.what.selectedIndex));
    /** @type {HTMLInputElement} */
    this.size = h("input", { type: "range", max: RADII_MM.length - 1, "aria-label": "Size" });
    this.size.addEventListener("input", () => pen.resize(this.size.valueAsNumber));
    this.scope = button("This frame", "A", () => viewer.toggleAllFrames(), {
      id: "scope",
      title: "The frames that Remove, Add and Carry act on. Shift with ← → or a click marks a run",
    });
    this.undo = button("Undo", "Z", () => screen.undo());
    this.redo = button("Redo", "Y", () => screen.act({ action: "redo" }));
    this.restore = button("Start over", null, () => screen.act({ action: "restore" }), {
      title: "Go back to the mask and the frames that the case began with. A copy of yours is kept",
    });
    const ofSlice = [
      this.target,
      viewer.frames > 1 && this.scope,
      ["lv", "rv"].map((key) => this.ventricleButtons(key)),
    ];
    const ofBeat = viewer.frames > 1 && this.beatButtons();
    this.node = h(
      "div",
      { id: "editing" },
      h("div", { class: "bar tools" }, ofSlice, ofBeat, viewer.pane.scan.mask.scar && this.scarControls()),
      h(
        "div",
        { class: "bar tools" },
        h("span", { class: "joined" }, this.tools),
        this.what,
        h("label", {}, "Size", this.size, this.sizeMm),
        h("span", { class: "joined end" }, this.undo, this.redo, this.restore),
      ),
    );
  }

  /** @param {string} key */
  ventricleButtons(key) {
    const name = key.toUpperCase();
    const remove = button(`Remove ${name}`, name[0], () => this.changeSlice("take_out", key), {
      title: `Remove the ${name} from this slice`,
    });
    const add = button(`Add ${name}`, `⇧${name[0]}`, () => this.changeSlice("put_in", key), {
      title: `Add the ${name} to this slice, as a copy from a close frame or the next slice`,
    });
    return this.structures.some((one) => one.key === key) && h("span", { class: "joined" }, remove, add);
  }

  beatButtons() {
    const phases = ["ED", "ES"].map((phase) =>
      button(`Set ${phase}`, phase[1], () => this.choose(phase), { title: `Measure both ventricles' ${phase} here` }),
    );
    return [this.carrier, h("span", { class: "joined" }, phases)];
  }

  scarControls() {
    const { viewer, screen } = this;
    const level = h("input", { id: "threshold", type: "range", min: 10, max: 90, step: 5, value: 50 });
    level.addEventListener("input", () => fill(this.level, `${level.value}%`));
    level.addEventListener("change", () => screen.act({ action: "threshold", share: level.valueAsNumber / 100 }));
    const title =
      "Redraw the scar from this level, between each slice's healthy wall and its brightest scar. 50% is FWHM";
    const inSlice = button("Remove scar", null, () => screen.act({ action: "no_scar", slice: viewer.slice }), {
      title: "Remove the scar from this slice",
    });
    const inAll = button("No scar", null, () => screen.act({ action: "no_scar" }), { title: "Remove all scar" });
    const whole = [h("strong", { class: "end" }, "All slices:"), inAll];
    return [inSlice, whole, h("label", { title }, "Threshold", level, this.level)];
  }

  /**
   * @param {string} action
   * @param {string} ventricle
   */
  changeSlice(action, ventricle) {
    const { pane, slice, run } = this.viewer;
    this.viewer.show();
    this.screen.act({ action, ventricle, slice, frames: run ?? [pane.frame] });
  }

  carry() {
    const { pane, slice, run } = this.viewer;
    this.viewer.show();
    // Marking a run moves the pane away from the corrected frame, which is where the run began.
    this.screen.act({ action: "carry", slice, frame: this.viewer.anchor ?? pane.frame, frames: run });
  }

  /** @param {string} phase */
  async choose(phase) {
    const { viewer } = this;
    viewer.show();
    if (await this.screen.act({ action: "choose", phase, frame: viewer.pane.frame })) viewer.showPhases();
  }

  /** @param {Tool} tool */
  toggle(tool) {
    this.pen.take(this.pen.tool === tool ? null : tool);
  }

  /**
   * Take a tool or, if it is in hand, go on to the next structure.
   * @param {Tool} tool
   */
  takeOrAdvance(tool) {
    if (this.pen.tool === tool) this.chooseStructure((this.what.selectedIndex + 1) % this.structures.length);
    else this.pen.take(tool);
  }

  /** @param {number} index */
  chooseStructure(index) {
    const { pen } = this;
    this.what.selectedIndex = index;
    pen.structure = this.structures[index];
    pen.take(pen.tool && pen.tool !== "drag" ? pen.tool : "trace");
  }

  mark() {
    const { pen, screen, viewer } = this;
    const { run, frames, panes, active, slice } = viewer;
    const side =
      panes.length > 1 && !viewer.stage.classList.contains("large")
        ? `${active ? "Right" : "Left"} image, slice`
        : "Slice";
    fill(this.target, `${side} ${slice}:`);
    relabel(this.scope, !run ? "This frame" : run.length === frames ? "All frames" : `Frames ${run[0]}–${run.at(-1)}`);
    setPressed(this.scope, run);
    relabel(this.carrier, run ? "Carry to these" : "Carry ±1 frame");
    for (const [index, [tool]] of TOOLS.entries()) setPressed(this.tools[index], pen.tool === tool);
    this.size.valueAsNumber = pen.size;
    fill(this.sizeMm, `${2 * pen.radiusMm} mm`);
    const { undo, redo } = screen.history;
    // A level describes the scar only until the next change.
    fill(this.level, undo?.match(/^Scar threshold at (\d+%)/)?.[1] ?? "not set");
    Object.assign(this.undo, { disabled: !undo, title: undo ? `Undo: ${undo}` : "" });
    Object.assign(this.redo, { disabled: !redo, title: redo ? `Redo: ${redo}` : "" });
    this.restore.disabled = !viewer.scans.some((scan) => screen.stateOf(scan).restorable);
  }

  /** @returns {Shortcut[]} */
  get keys() {
    const { viewer, pen, screen } = this;
    const nudges = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
    const cursor = Object.entries(nudges).map(([key, steps]) => [`Alt+${key}`, () => pen.nudge(steps)]);
    const removes = { l: () => this.changeSlice("take_out", "lv"), r: () => this.changeSlice("take_out", "rv") };
    const adds = {
      "Shift+l": () => this.changeSlice("put_in", "lv"),
      "Shift+r": () => this.changeSlice("put_in", "rv"),
    };
    const runs = { "Shift+ArrowLeft": () => viewer.stretchRun(-1), "Shift+ArrowRight": () => viewer.stretchRun(1) };
    const draws = { u: () => this.takeOrAdvance("trace"), b: () => this.takeOrAdvance("brush") };
    const [undo, redo] = [() => screen.undo(), () => screen.act({ action: "redo" })];
    return [
      ["L R", "Remove the LV or the RV from this slice", removes],
      ["Shift L R", "Add it", adds],
      ["K", "Carry this slice's correction to the neighbouring frames", { k: () => this.carry() }],
      ["Shift ← →", "Mark a run of frames for those", runs],
      ["A", "All frames, or this one", { a: () => viewer.toggleAllFrames() }],
      ["D S", "Measure ED or ES at this frame", { d: () => this.choose("ED"), s: () => this.choose("ES") }],
      ["W", "Drag a contour", { w: () => this.toggle("drag") }],
      ["U B", "Trace an outline; brush. Again: the next structure", draws],
      ["E", "Eraser", { e: () => this.toggle("eraser") }],
      ["[ ]", "The tool's size", { "[": () => pen.resize(pen.size - 1), "]": () => pen.resize(pen.size + 1) }],
      ["Alt ← ↑ → ↓", "Move the tool; Q presses it", { ...Object.fromEntries(cursor), q: () => pen.press() }],
      ["Z Y", "Undo, redo", { z: undo, "Ctrl+z": undo, y: redo, "Ctrl+y": redo, "Ctrl+Shift+z": redo }],
    ];
  }
}
