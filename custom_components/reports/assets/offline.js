// The report on disk, whose cases' data lie in their folders as scripts.

import { App } from "./app.js";
import { CaseScreen } from "./case_screen.js";
import { h } from "./dom.js";

/** @import { Row } from "./content.js" */
/** @import { Source } from "./page.js" */

/** @implements {Source} */
class FolderSource {
  lack = "This case has no data for the viewer. The command cardiac-mr review shows every slice and frame of it.";

  /** @param {string} name */
  file(name) {
    return encodeURIComponent(name);
  }

  /**
   * @param {Row} row
   * @param {string} suffix
   */
  picture(row, suffix) {
    return `${row.id}/${row.id}_${encodeURIComponent(suffix)}`;
  }

  /** @param {Row} row */
  async open(row) {
    const suffixes = ["view.js", "contours.js", "contours_reference.js"];
    const [image, mask, reference] = await Promise.all(suffixes.map((suffix) => this.#load(row, suffix)));
    const layers = (row.files ?? []).flatMap((name) => name.match(/^view_(.+)\.js$/)?.[1] ?? []);
    return (image || row.mask_only) && mask && { image, mask, reference, layers };
  }

  /** @param {Row} row */
  async openReslice(row) {
    const [image, mask] = await Promise.all(["view_sax.js", "contours_sax.js"].map((name) => this.#load(row, name)));
    if (!image) return null;
    // Release 0.3.0 wrote no contours for it.
    const blank = { ...image, order: [...image.sheets.keys()], labels: "", phases: { "": 0 } };
    return { image, mask: mask ?? blank, reference: null, layers: [] };
  }

  /**
   * @param {Row} row
   * @param {string} name
   */
  layer(row, name) {
    return this.#load(row, `view_${name}.js`);
  }

  async refresh() {
    return null;
  }

  /**
   * Run one of a case's scripts, which leaves its data on its own element.
   * @param {Row} row
   * @param {string} suffix
   */
  async #load(row, suffix) {
    if (!row.files?.includes(suffix)) return null;
    const script = h("script", { src: this.picture(row, suffix) });
    await new Promise((resolve, reject) => {
      script.onload = resolve;
      script.onerror = () =>
        reject(new Error("This case's files were not found. Keep report.html beside the cases' folders."));
      document.head.append(script);
    }).finally(() => script.remove());
    return Reflect.get(script, "content");
  }
}

new App(new FolderSource(), (app, place, subject) => new CaseScreen(app, place, subject));
