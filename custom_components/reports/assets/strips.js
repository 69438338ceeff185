// The two ways through a study: all its slices as thumbnails, and its frames as a timeline.

const THUMBNAIL_PX = 160;

class Filmstrip {
  constructor(viewer) {
    const { order, panes, subject } = viewer;
    this.viewer = viewer;
    const ends =
      subject.rows[0].view === "short-axis" && order.length > 1 ? { 0: " base", [order.length - 1]: " apex" } : {};
    this.cells = new Map(
      order.map((z, place) => {
        const canvases = panes.map(() => h("canvas", { width: THUMBNAIL_PX, height: THUMBNAIL_PX }));
        const label = h("span", {}, String(z), ends[place] && h("small", {}, ends[place]));
        return [
          z,
          button([label, canvases], null, () => viewer.show({ slice: z }), {
            "aria-label": `Slice ${z}`,
            tabindex: -1,
          }),
        ];
      }),
    );
    this.node = h("div", { id: "slices", style: `--count: ${order.length}` }, [...this.cells.values()]);
  }

  draw(slices = this.cells.keys()) {
    for (const z of slices) {
      const canvases = this.cells.get(z)?.querySelectorAll("canvas") ?? [];
      canvases.forEach((canvas, index) => this.viewer.panes[index].drawThumbnail(canvas, z));
    }
  }

  mark() {
    const flagged = this.viewer.subject.flags.map((flag) => flag.slice);
    for (const [z, cell] of this.cells) {
      setPressed(cell, z === this.viewer.slice);
      cell.classList.toggle("flagged", flagged.includes(z));
    }
    this.cells.get(this.viewer.slice).scrollIntoView({ block: "nearest", inline: "center" });
  }
}

/** A cell for each frame, filled as far as the LV fills this slice, so that a slice that flickers shows at a glance. */
class Timeline {
  constructor(viewer) {
    this.viewer = viewer;
    this.cells = range(viewer.frames).map((frame) => {
      const onclick = (event) =>
        event.shiftKey && viewer.extendRun ? viewer.extendRun(frame) : viewer.show({ frame });
      return h("button", {
        type: "button",
        tabindex: -1,
        "aria-label": `Frame ${frame}`,
        onclick,
        onmousedown: (event) => event.preventDefault(),
      });
    });
    this.node = h("div", { id: "frames" }, this.cells);
  }

  draw() {
    const { pane, slice, subject } = this.viewer;
    const { mask } = pane.study;
    const fullest = Math.max(1, ...(mask.slices_ml.lv ?? []).flat());
    const flagged = subject.flags.filter((flag) => (flag.slice ?? slice) === slice).map((flag) => flag.frame);
    mask.ml("lv", slice).forEach((ml, frame) => {
      const phase = Object.keys(mask.phases).find((name) => mask.phases[name] === frame);
      const number = frame % Math.ceil(mask.frames / 32) ? null : String(frame);
      fill(this.cells[frame], phase ? h("strong", {}, phase) : number).style.setProperty(
        "--full",
        `${(100 * ml) / fullest}%`,
      );
      this.cells[frame].classList.toggle("flagged", flagged.includes(frame));
    });
  }

  mark() {
    this.cells.forEach((cell, frame) => {
      setPressed(cell, frame === this.viewer.pane.frame);
      cell.classList.toggle("in-run", Boolean(this.viewer.run?.includes(frame)));
    });
  }
}
