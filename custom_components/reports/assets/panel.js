// What is said about a subject beside its images: flags, curves, every measure, and its pictures.

import { volumeChart } from "./charts.js";
import { button, fill, h, shortName } from "./dom.js";
import { worstSlice } from "./mask.js";
import { headlinesOf, measuresOf } from "./measures.js";
import { measuredFrames } from "./phases.js";
import { picture, pictureTitle } from "./pictures.js";

/** @import { App } from "./app.js" */
/** @import { Row, Spot, Subject } from "./content.js" */
/** @import { Viewer } from "./viewer.js" */

const ABOUT_THE_STATUS = "The status is about them, not about the patient's health.";

export class Panel {
  headlines = h("div", { id: "headlines" });
  about = h("p", { id: "about", class: "quiet" });
  flags = h("div", { id: "flags" });
  charts = h("div", { id: "charts" });
  measures = h("div", { id: "measures" });
  pictures = h("div", { id: "pictures" });
  origin = h("div", { id: "origin" });
  /** @type {ReturnType<typeof volumeChart>[]} */
  #curves = [];
  /**
   * The slice whose curves are shown.
   * @type {number | undefined}
   */
  #plotted;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const parts = [this.headlines, this.about, this.flags, this.charts, this.measures, this.pictures, this.origin];
    this.node = h("div", { id: "panel", tabindex: 0 }, parts);
  }

  /**
   * Without a viewer, the place of a flag is plain text.
   * @param {Subject} subject
   * @param {Viewer} [viewer]
   */
  render(subject, viewer) {
    const { columns, structures } = this.app.cohort.content;
    const made = subject.imported ? "The contours were made elsewhere and imported" : "The contours are automatic";
    const drawn = subject.corrected ? `${made}, and a reader has corrected them.` : `${made}.`;
    fill(this.headlines, headlinesOf(subject, columns));
    fill(this.about, this.headlines.hasChildNodes() && `${drawn} ${ABOUT_THE_STATUS}`);
    fill(this.flags, this.remarks(subject, viewer));
    fill(this.measures, measuresOf(subject, columns, structures));
    fill(this.origin, originOf(subject.rows[0], subject.imported));
    this.#plotted = undefined;
    if (!viewer) this.plotStored(subject);
  }

  /**
   * @param {Subject} subject
   * @param {Viewer} [viewer]
   */
  remarks({ rows, flags = [], note }, viewer) {
    /**
     * @param {Spot} spot
     * @param {string} text
     * @param {string} kind
     */
    const link = (spot, text, kind) =>
      button(text, null, () => viewer?.showSpot(spot), { class: `remark link ${kind}` });
    const raised = flags.map((flag) => {
      const named = rows[flag.member].files?.find((name) => name.endsWith(".png") && flag.text.includes(name));
      if (named) {
        const text = flag.text.replace(named, `the picture “${pictureTitle(named)}”`);
        return button(text, null, () => this.enlarge(named), { class: "remark link flag" });
      }
      const hasPlace = (flag.slice ?? flag.frame) != null || viewer?.scans.length === 2;
      return viewer && hasPlace ? link(flag, flag.text, "flag") : h("p", { class: "remark flag" }, flag.text);
    });
    const [worst] = (viewer?.scans ?? [])
      .flatMap(({ mask, reference }, member) => (reference ? { ...worstSlice(mask, reference), member } : []))
      .filter((spot) => spot.pixels)
      .sort((a, b) => b.pixels - a.pixels);
    const when = worst && (rows[worst.member].phase ?? (viewer?.frames !== 1 && `frame ${worst.frame}`));
    const isEmpty = worst && !viewer?.scans[worst.member].reference?.plane(worst.slice, worst.frame).some(Boolean);
    const furthest =
      worst && `slice ${worst.slice}${when ? ` (${when})` : ""}${isEmpty ? ", which it leaves empty" : ""}`;
    const notes = new Set([...rows.flatMap((row) => row.notes ?? []), ...(note ? [`Note: ${note}`] : [])]);
    return [
      rows.map((row) => row.cause && h("p", { class: "remark cause" }, row.cause)),
      raised,
      worst && link(worst, `Furthest from the reference: ${furthest}.`, "worst"),
      [...notes].map((text) => h("p", { class: "remark" }, text)),
      Object.keys(viewer?.look.phases ?? {}).length > 2 &&
        button("The RV is measured at frames of its own. Show them", "J", () => viewer?.showPhases("RV"), {
          class: "remark link",
        }),
    ];
  }

  /**
   * @param {Row[]} rows
   * @param {string[]} endings
   * @param {string} [version] makes the browser load pictures that have been drawn again.
   */
  showPictures(rows, endings, version) {
    // The halves of a pair have the same bullseyes.
    const pictures = rows.map((row) =>
      (row.files ?? [])
        .filter((name) => !(name === "bullseye.png" && row.phase === "ES"))
        .filter((name) => endings.some((ending) => name.endsWith(ending)))
        .map((name) => picture(this.app.source.picture(row, name, version), name)),
    );
    fill(this.pictures, pictures);
  }

  /** @param {string} name */
  enlarge(name) {
    [...this.pictures.querySelectorAll("button")].find((node) => node.dataset.name === name)?.click();
  }

  /** @param {(key: string) => number[] | undefined} mlOf */
  curvesOf(mlOf) {
    return this.app.cohort.content.structures.toReversed().flatMap(({ key, colour }) => {
      const ml = mlOf(key);
      return ml ? { name: shortName(key), colour, ml } : [];
    });
  }

  /** @param {Subject} subject */
  plotStored({ rows: [{ curves_ml }], values }) {
    const phases = measuredFrames(values);
    const curves = this.curvesOf((key) => curves_ml?.[key]);
    const chart = curves.length ? volumeChart("Volume, ml", curves, phases) : null;
    chart?.mark(Number(values.ed_frame ?? 0));
    fill(this.charts, chart?.node);
  }

  /** @param {Viewer} viewer */
  follow(viewer) {
    const { mask } = viewer.pane.scan;
    if (mask.frames === 1) return;
    if (this.#plotted !== viewer.slice) {
      /**
       * @param {string} title
       * @param {number} [z]
       */
      const plot = (title, z) => {
        const curves = this.curvesOf((key) => (key in mask.slicesMl ? mask.ml(key, z) : undefined));
        return volumeChart(title, curves, viewer.look.phases, (frame) => viewer.show({ frame }));
      };
      this.#curves = [plot("Volume, ml"), plot(`Slice ${viewer.slice}, ml`, viewer.slice)];
      this.#plotted = viewer.slice;
      this.charts.replaceChildren(...this.#curves.map((chart) => chart.node));
    }
    for (const chart of this.#curves) chart.mark(viewer.pane.frame);
  }
}

/**
 * @param {Row} row
 * @param {boolean} [imported]
 */
function originOf({ release, made, bundle, weights, files }, imported) {
  const by = `${made ? `on ${made} ` : ""}by ${imported ? "" : `${bundle}, `}release ${release}${weights ? `, weights ${weights}` : ""}`;
  const countsFromOne = release === "0.2.0" && !files?.includes("contours.js");
  return [
    release && `${imported ? "Measured" : "Segmented"} ${by}. `,
    "Slices and frames count from 0, as in the file. ",
    countsFromOne && "That release's pictures and flags count slices from 1 at the base. ",
    "For research, not for diagnosis.",
  ];
}
