// What is said about a subject beside its images: flags, curves, every measure, and its pictures.

const HEADLINES = 3;

class Panel {
  constructor(app) {
    this.app = app;
    const part = (id) => h("div", { id });
    [this.headlines, this.flags, this.charts, this.measures, this.pictures, this.origin] = [
      "headlines",
      "flags",
      "charts",
      "measures",
      "pictures",
      "origin",
    ].map(part);
    this.node = h(
      "div",
      { id: "panel", tabindex: 0 },
      this.headlines,
      this.flags,
      this.charts,
      this.measures,
      this.pictures,
      this.origin,
    );
    this.curves = [];
  }

  /** Without a viewer, the place of a flag is plain text. */
  render(subject, viewer) {
    const columns = this.app.cohort.columns.filter((column) => subject.values[column.key] != null);
    const value = (column) => formatted(subject.values[column.key], column.digits);
    const listed = columns.filter((column) => column.listed);
    const first = [
      ...listed.filter((column) => column.unit === "%"),
      ...listed.filter((column) => column.unit !== "%"),
    ];
    const headline = (column) =>
      h("div", { "data-key": column.key }, h("span", {}, titled(column)), h("strong", {}, value(column)));
    fill(this.headlines, first.slice(0, HEADLINES).map(headline));
    fill(this.flags, this.remarks(subject, viewer));
    const entry = (title, text, key) => h("div", { "data-key": key }, h("dt", {}, title), h("dd", {}, text));
    const own = Object.entries(subject.listed).map(([name, text]) => entry(name, text));
    fill(
      this.measures,
      h(
        "dl",
        {},
        columns.map((column) => entry(titled(column), value(column), column.key)),
        own,
      ),
    );
    fill(this.origin, this.originOf(subject));
    this.plotted = undefined;
    if (!viewer) this.plotStored(subject);
  }

  remarks(subject, viewer) {
    const named = (flag) =>
      subject.rows.length > 1 && flag.slice != null
        ? `${subject.rows[flag.member].phase}: ${flag.text}`
        : flag.text;
    const link = (place, text, kind) =>
      button(text, null, () => viewer.showPlace(place), { class: `remark link ${kind}` });
    const flags = subject.flags.map((flag) =>
      viewer && (flag.slice ?? flag.frame) != null
        ? link(flag, named(flag), "flag")
        : h("p", { class: "remark flag" }, flag.text),
    );
    const worst = viewer?.studies
      .map((study, member) => study.reference && { ...worstSlice(study.mask, study.reference), member })
      .filter((place) => place?.pixels)
      .sort((a, b) => b.pixels - a.pixels)[0];
    const where = worst && (subject.rows[worst.member].phase ?? (viewer.frames > 1 && `frame ${worst.frame}`));
    const notes = new Set([...subject.rows.flatMap((row) => row.notes ?? []), subject.note && `Note: ${subject.note}`]);
    return [
      subject.rows.map((row) => row.cause && h("p", { class: "remark cause" }, row.cause)),
      flags,
      worst && link(worst, `Furthest from the reference: slice ${worst.slice}${where ? ` (${where})` : ""}.`, "worst"),
      [...notes].filter(Boolean).map((note) => h("p", { class: "remark" }, note)),
    ];
  }

  originOf({ rows: [row] }) {
    const made =
      row.release && `Segmented ${row.made ? `on ${row.made} ` : ""}by ${row.bundle}, release ${row.release}`;
    return [
      made && `${made}${row.weights ? `, weights ${row.weights}` : ""}. `,
      "Slices and frames count from 0, as in the file. ",
      row.release === "0.2.0" &&
        !row.files?.includes("contours.js") &&
        "That release's pictures and flags count slices from 1 at the base. ",
      "For research, not for diagnosis.",
    ];
  }

  /** `version` makes the browser load pictures that have been drawn again. */
  showPictures(subject, endings, version) {
    const of = (row) => (row.files ?? []).filter((name) => endings.some((ending) => name.endsWith(ending)));
    fill(
      this.pictures,
      subject.rows.map((row) => of(row).map((name) => picture(this.app.source.picture(row, name, version), name))),
    );
  }

  curvesOf(mlOf) {
    const curves = this.app.cohort.structures.map(({ key, colour }) => ({
      name: key.toUpperCase(),
      colour,
      ml: mlOf(key),
    }));
    return curves.filter((curve) => curve.ml).reverse();
  }

  plotStored({ rows: [row], values }) {
    const phases = values.ed_frame == null ? {} : { ED: values.ed_frame, ES: values.es_frame };
    const chart =
      row.curves_ml &&
      volumeChart(
        "Volume, ml",
        this.curvesOf((key) => row.curves_ml[key]),
        phases,
      );
    chart?.mark(phases.ED ?? 0);
    fill(this.charts, chart?.node);
  }

  follow(viewer) {
    const { mask } = viewer.pane.study;
    if (mask.frames === 1) return;
    if (this.plotted !== viewer.slice) {
      const plot = (title, z) =>
        volumeChart(
          title,
          this.curvesOf((key) => mask.ml(key, z)),
          mask.phases,
          (frame) => viewer.show({ frame }),
        );
      this.curves = [plot("Volume, ml"), plot(`Slice ${viewer.slice}, ml`, viewer.slice)];
      fill(
        this.charts,
        this.curves.map((chart) => chart.node),
      );
      this.plotted = viewer.slice;
    }
    for (const chart of this.curves) chart.mark(viewer.pane.frame);
  }
}
