// One subject. `app.source.open(row)` gives each of its studies, or null where there is only a picture to show.

class CaseView {
  constructor(app, place) {
    Object.assign(this, {
      app,
      place,
      subject: app.cohort.find(place.case),
      panel: new Panel(app),
      ViewerKind: Viewer,
    });
    this.stage = h("div", { id: "stage" });
    this.side = h("aside", {}, this.panel.node);
    this.node = h("section", { id: "case" }, this.stage, this.side);
  }

  async shown() {
    if (!this.subject)
      return fill(this.node, h("p", { class: "empty" }, `This cohort has no case ${this.place.case}.`));
    this.app.lastCase = this.place.case;
    this.render();
    try {
      await this.open();
    } catch (error) {
      if (this.closed) return;
      if (this.viewer) this.app.say(error.message, true);
      else this.showPicturesOnly(error.message);
    }
  }

  async open() {
    const opened = await Promise.all(this.subject.rows.map((row) => this.app.source.open(row)));
    if (this.closed) return;
    if (!opened.every(Boolean))
      return this.showPicturesOnly(this.subject.rows[0].cause ? "There is no mask to show." : this.app.source.lack);
    const studies = await Promise.all(opened.map(studyOf));
    if (this.closed) return;
    const { slice, pane, frames } = this.place;
    this.adopt?.(studies);
    this.viewer = new this.ViewerKind(this.app, this.subject, studies, () => this.followViewer());
    fill(this.stage, this.viewer.node);
    this.render();
    this.panel.showPictures(this.subject, [".png"]);
    frames?.split("-").forEach((frame, index) => {
      if (this.viewer.panes[index] && /^\d+$/.test(frame) && frame < this.viewer.frames)
        this.viewer.panes[index].frame = +frame;
    });
    this.viewer.show({ slice: slice ? +slice : undefined, pane: +pane || 0 });
    this.opened?.();
    await this.viewer.showMap(this.viewer.look.map);
  }

  showPicturesOnly(why) {
    this.panel.showPictures(this.subject, [".png", ".gif"]);
    fill(this.stage, h("p", { class: "empty" }, why), this.panel.pictures);
  }

  close() {
    this.closed = true;
    clearTimeout(this.addressTimer);
    this.viewer?.close();
  }

  render() {
    const { subject, app } = this;
    const { previous, next, index, count } = app.around(subject);
    document.title = `${subject.name} · ${app.title}`;
    fill(
      app.heading,
      h("h1", { title: subject.name }, subject.name),
      h(
        "span",
        { id: "marks" },
        badge(subject.status),
        subject.corrected && badge("corrected"),
        badge(subject.verdict),
      ),
      h("span", { class: "quiet end" }, index >= 0 && `${index + 1} of ${count}`),
      button("Previous", "P", () => this.step("previous"), { disabled: previous == null }),
      button("Next", "N", () => this.step("next"), { disabled: next == null }),
      button("Print", null, () => print()),
    );
    this.panel.render(subject, this.viewer);
  }

  followViewer() {
    this.panel.follow(this.viewer);
    // Browsers limit how often the address may change.
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => this.rememberPlace(), 150);
  }

  rememberPlace() {
    const { slice, active, panes, playing } = this.viewer;
    const moved = panes.some((pane) => pane.frame !== pane.home);
    Object.assign(this.place, {
      slice: String(slice),
      pane: active || null,
      frames: moved ? panes.map((pane) => pane.frame).join("-") : null,
    });
    if (!playing && this.app.place.case === this.place.case) this.app.remember(this.place);
  }

  /** Go to the `previous` or the `next` subject, and tell whether there was one. */
  step(direction) {
    const name = this.subject && this.app.around(this.subject)[direction];
    if (name != null) this.app.go({ case: name });
    return name != null;
  }

  nextFlag() {
    const links = this.panel.flags.querySelectorAll(".link");
    this.flagsSeen = (this.flagsSeen ?? -1) + 1;
    links[this.flagsSeen % links.length]?.click();
  }

  get keys() {
    return [
      ["N P", "Next or previous case", { n: () => this.step("next"), p: () => this.step("previous") }],
      ["Esc", "Back to the list", { Escape: () => this.app.go({ view: "list" }) }],
      ["G", "Go to the next flag", { g: () => this.nextFlag() }],
      ...(this.viewer?.keys ?? []),
    ];
  }
}

async function studyOf(content) {
  const [mask, reference] = await Promise.all([Mask.of(content.mask), Mask.of(content.reference)]);
  return { ...content, mask, reference, image: content.image && new Layer(content.image), maps: new Map() };
}
