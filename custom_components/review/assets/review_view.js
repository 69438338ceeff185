// A subject under review: sends the reader's changes, and follows those made elsewhere.

const PULSE_MS = 2000;

class ReviewView extends CaseView {
  ViewerKind = EditableViewer;
  /** The studies that were changed, latest last, since each stack of a pair has its own way back. */
  changed = [];
  /** Counts the times that the case was changed elsewhere. What the reader did before seeing that is not sent. */
  surprises = 0;

  adopt(studies) {
    this.app.source.hasShown = true;
    this.studies = studies;
    this.takeRows(studies.flatMap((study) => study.rows));
  }

  takeRows(rows) {
    const { cohort } = this.app;
    cohort.update(rows);
    for (const study of this.studies) study.row = cohort.byId.get(study.row.id);
    this.subject = new Subject(this.studies.map((study) => study.row));
    if (this.viewer) this.viewer.subject = this.subject;
  }

  opened() {
    const act = (study, request) => this.act(() => [study], request);
    this.mending = new Mending(this.viewer, { act, undo: () => this.undo(), restore: () => this.restore() });
    this.verdicts = new Verdicts(
      this.studies[0].note,
      (...given) => this.judge(...given),
      () => this.subject.verdict ?? null,
    );
    this.stage.append(this.mending.node);
    this.side.append(this.verdicts.node);
    const blind = this.studies.find((study) => !study.image);
    if (blind) this.stage.prepend(imageRequest(this.app, blind.row));
    this.pulseTimer = setInterval(() => this.pulse(), PULSE_MS);
    this.followViewer();
  }

  close() {
    this.verdicts?.saveNote();
    clearInterval(this.pulseTimer);
    super.close();
  }

  followViewer() {
    super.followViewer();
    this.mending?.mark();
    this.verdicts?.mark(this.subject.verdict);
  }

  /** Send a request for each study that `chosen()` gives when its turn comes. Resolves to whether all were saved. */
  act(chosen, request) {
    const { source } = this.app;
    const surprises = this.surprises;
    return source.inTurn(async () => {
      if (surprises !== this.surprises) return false;
      try {
        for (const study of chosen()) {
          const undone = study.last;
          await this.apply(study, await source.ask("act", { case: study.row.id }, { ...request, revision: study.revision }));
          if (request.action === "judge") continue;
          if (request.action === "undo") this.changed.pop();
          else this.changed.push(study);
          this.picturesLag = true;
          this.app.say(request.action === "undo" ? `Undone: ${undone}` : `Saved: ${study.last}`);
        }
        return true;
      } catch (error) {
        if (error.status === 409) await this.reload().catch(() => {});
        this.app.say(this.closed ? `${this.subject.name}: ${error.message}` : error.message, true);
        return false;
      }
    });
  }

  /** Show a study's new state. A pane that showed a measured frame goes on showing the measured one. */
  async apply(study, { revision, rows, mask, chosen, note, last, has_model }) {
    const decoded = await Mask.of(mask);
    const atHome = this.viewer.panes.filter((pane) => pane.frame === pane.home);
    Object.assign(study, { revision, chosen, note, last, has_model, mask: decoded });
    this.takeRows(rows);
    if (this.closed) return;
    for (const pane of atHome) pane.frame = pane.home;
    this.render();
    this.viewer.render();
    this.viewer.drawThumbnailsSoon();
  }

  async reload() {
    this.surprises++;
    this.picturesLag = true;
    for (const study of this.studies)
      await this.apply(study, await this.app.source.ask("case", { case: study.row.id }));
    this.verdicts.offer(this.studies[0].note);
  }

  undo() {
    const latest = () => this.changed.at(-1) ?? this.studies.find((study) => study.last) ?? this.studies[0];
    this.act(() => [latest()], { action: "undo" });
  }

  restore() {
    this.act(() => this.studies.filter(canRestore), { action: "restore" });
  }

  async judge(verdict, note, goOn) {
    if (goOn && !this.viewer.node.dataset.loaded) return;
    if (!(await this.act(() => this.studies, { action: "judge", verdict, note })) || !goOn || this.closed) return;
    const isLast = !this.step("next");
    this.app.say(`${this.subject.name} is ${verdict}.${isLast ? " It was the last in the list." : ""}`);
  }

  async pulse() {
    const { source } = this.app;
    if (document.hidden || source.waiting) return;
    try {
      const before = this.studies.map((study) => study.revision);
      const beats = await Promise.all(this.studies.map((study) => source.ask("pulse", { case: study.row.id })));
      if (this.closed || source.waiting || this.studies.some((study, index) => study.revision !== before[index])) return;
      if (beats[0].problem) this.app.say(beats[0].problem, true);
      if (beats.some((beat, index) => beat.revision !== before[index])) {
        await source.inTurn(() => this.reload());
        this.app.say("This case was changed elsewhere. It is shown as it is now.");
      } else if (this.picturesLag && beats.every((beat) => beat.files)) {
        this.picturesLag = false;
        const rows = this.studies.map((study, index) => ({ ...study.row, files: beats[index].files }));
        this.panel.showPictures({ rows }, [".png"], before.join(""));
      }
    } catch (error) {
      if (!this.closed) this.app.say(error.message, true);
    }
  }

  get keys() {
    const putDown =
      this.viewer?.tool == null ? [] : [["Esc", "Put the brush down", { Escape: () => this.viewer.take(null) }]];
    return [...putDown, ...super.keys, ...(this.mending?.keys ?? []), ...(this.verdicts?.keys ?? [])];
  }
}
