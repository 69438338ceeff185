// A subject's images: ED beside ES at one scale, each free to go to any frame.

const BEAT_MS = 1000;
const RESLICE = "sax";
// How contours are shown is a habit of the reader's, so it lasts from case to case.
const HABITS = { contours: true, reference: true, map: "" };

class Viewer {
  /** `onShow` is called whenever another slice or frame is in view. */
  constructor(app, subject, studies, onShow) {
    Object.assign(this, {
      app,
      subject,
      studies,
      onShow,
      active: 0,
      order: studies[0].mask.order,
      frames: studies[0].mask.frames,
    });
    const extentMm = framed(studies);
    this.look = { ...HABITS, extentMm, structures: app.cohort.structures, zoom: 1, pan: [0, 0], grey: greyTable(0, 0) };
    this.panes = studies.flatMap((study) =>
      Object.keys(study.mask.phases).map((phase) => new Pane(study, phase, this.look)),
    );
    this.slice = this.firstSlice();
    [this.filmstrip, this.timeline, this.toolbar] = [new Filmstrip(this), new Timeline(this), new Toolbar(this)];
    this.stage = h(
      "div",
      { id: "panes" },
      this.panes.map((pane) => pane.node),
    );
    this.node = h(
      "div",
      { id: "viewer" },
      this.toolbar.node,
      this.stage,
      this.frames > 1 && this.timeline.node,
      this.filmstrip.node,
    );
    this.panes.forEach((pane, index) => attachGestures(this, pane, index));
    this.observer = new ResizeObserver(() => this.drawPanes());
    this.observer.observe(this.stage);
  }

  get pane() {
    return this.panes[this.active];
  }

  /** Most errors lie at the base, so a short-axis stack opens on the first slice that the LV ever reaches. */
  firstSlice() {
    const held = this.order.filter((z) => this.studies.some(({ mask }) => mask.ml("lv", z).some(Boolean)));
    const slices = held.length ? held : this.order;
    return slices[this.subject.rows[0].view === "short-axis" && held.length ? 0 : slices.length >> 1];
  }

  /** Load the slice in view, and then the others. */
  async load() {
    const layers = this.studies.flatMap((study) => [study.image, study.maps.get(this.look.map)]).filter(Boolean);
    const loadSlice = async (z) => {
      await Promise.all(layers.map((layer) => layer.load(z)));
      this.filmstrip.draw([z]);
      if (z === this.slice) this.drawPanes();
    };
    await loadSlice(this.slice);
    this.node.dataset.loaded ??= "slice";
    for (let start = 0; start < this.order.length && !this.closed; start += 3) {
      await Promise.all(this.order.slice(start, start + 3).map(loadSlice));
    }
    this.node.dataset.loaded = "all";
  }

  close() {
    this.closed = true;
    this.pause();
    this.observer.disconnect();
  }

  show({ slice = this.slice, pane = this.active, frame }) {
    this.pause();
    if (this.order.includes(slice)) this.slice = slice;
    if (this.panes[pane]) this.active = pane;
    if (Number.isInteger(frame) && frame >= 0 && frame < this.frames) this.pane.frame = frame;
    this.render();
  }

  /** Go to a flag's place, in the pane whose phase is nearest to it. */
  showPlace({ slice, frame, member }) {
    const apart = (pane) =>
      Math.min((pane.home - frame + this.frames) % this.frames, (frame - pane.home + this.frames) % this.frames);
    const nearest =
      frame == null ? this.active : Number(this.panes.length > 1 && apart(this.panes[1]) < apart(this.panes[0]));
    this.show({ slice: slice ?? this.slice, frame, pane: this.studies.length > 1 ? member : nearest });
  }

  stepSlice(step) {
    this.slice = this.order[clamp(this.order.indexOf(this.slice) + step, 0, this.order.length - 1)];
    this.render();
  }

  stepFrame(step) {
    if (this.frames > 1) this.show({ frame: (this.pane.frame + step + this.frames) % this.frames });
    else this.show({ pane: clamp(this.active + step, 0, this.panes.length - 1) });
  }

  showPhases() {
    for (const pane of this.panes) pane.frame = pane.home;
    this.show({});
  }

  togglePlay() {
    if (this.playing || this.frames === 1) return this.show({});
    const [start, first] = [performance.now(), this.pane.frame];
    const tick = () => {
      const frame = (first + Math.floor(((performance.now() - start) * this.frames) / BEAT_MS)) % this.frames;
      this.playing = requestAnimationFrame(tick);
      if (frame === this.pane.frame) return;
      this.pane.frame = frame;
      this.pane.draw(this.slice);
      this.timeline.mark();
      this.onShow();
    };
    tick();
    this.toolbar.mark();
  }

  pause() {
    cancelAnimationFrame(this.playing);
    this.playing = 0;
  }

  toggleLarge() {
    this.stage.classList.toggle("large");
    this.render();
  }

  /** Change how every pane looks. */
  adjust(changes) {
    Object.assign(this.look, changes);
    for (const name in HABITS) if (name in changes) HABITS[name] = changes[name];
    this.drawPanes();
    this.toolbar.mark();
    this.drawThumbnailsSoon();
  }

  /** They take longer than the panes, and can wait until the reader pauses. */
  drawThumbnailsSoon() {
    clearTimeout(this.thumbnailTimer);
    this.thumbnailTimer = setTimeout(() => this.filmstrip.draw(), 80);
  }

  async showMap(name) {
    for (const study of this.studies) {
      if (study.layers.includes(name) && !study.maps.has(name))
        study.maps.set(name, new Layer(await study.layer(name)));
    }
    this.adjust({ map: name });
    await this.load();
  }

  drawPanes() {
    for (const pane of this.panes) pane.draw(this.slice);
  }

  render() {
    this.panes.forEach((pane, index) => pane.node.classList.toggle("active", index === this.active));
    this.drawPanes();
    this.timeline.draw();
    for (const part of [this.timeline, this.filmstrip, this.toolbar]) part.mark();
    this.onShow();
  }

  get keys() {
    const { toolbar, look } = this;
    return [
      ["↑ ↓", "Slice (also the wheel)", { ArrowUp: () => this.stepSlice(-1), ArrowDown: () => this.stepSlice(1) }],
      ["← →", "Frame", { ArrowLeft: () => this.stepFrame(-1), ArrowRight: () => this.stepFrame(1) }],
      ["Space", "Play or pause", { " ": () => this.togglePlay() }],
      [
        "1 2",
        "Work in the left or the right image",
        { 1: () => this.show({ pane: 0 }), 2: () => this.show({ pane: 1 }) },
      ],
      ["H", "Back to ED and ES", { h: () => this.showPhases() }],
      ["F", "One large image", { f: () => this.toggleLarge() }],
      ["C", "Contours", { c: () => this.adjust({ contours: !look.contours }) }],
      ["T", "The reference, in an evaluation", { t: () => this.adjust({ reference: !look.reference }) }],
      ["M", "The next map", { m: () => toolbar.nextMap() }],
      [
        ", .",
        "Darker, brighter (also a drag with the right button)",
        { ",": () => toolbar.shade(-0.1, 0), ".": () => toolbar.shade(0.1, 0) },
      ],
      [
        "+ −",
        "Zoom (also Ctrl and the wheel); a drag pans",
        { "+": () => toolbar.zoom(1.25), "=": () => toolbar.zoom(1.25), "-": () => toolbar.zoom(0.8) },
      ],
      ["0", "Reset zoom and brightness", { 0: () => toolbar.reset() }],
    ];
  }
}

/** Give each study a centre, and return the size that holds them all. Stacks on one grid share their centre. */
function framed(studies) {
  const [first] = studies;
  const shared = studies.every(({ mask }) => String(mask.pixel_mm) === String(first.mask.pixel_mm));
  const sizes = studies.flatMap((study) => {
    const boxes = (shared ? studies : [study]).flatMap(({ mask, reference }) => [mask.box, reference?.box ?? mask.box]);
    const spans = study.mask.pixel_mm.map((mm, axis) => [
      mm * Math.min(...boxes.map((box) => box[axis])),
      mm * Math.max(...boxes.map((box) => box[axis] + box[axis + 2])),
    ]);
    study.centreMm = spans.map(([low, high]) => (low + high) / 2);
    return spans.map(([low, high]) => high - low);
  });
  return Math.max(...sizes);
}
