// Asking where the images are, when a case's is not where it was.

import { h } from "../../reports/assets/dom.js";

/** @import { App } from "../../reports/assets/app.js" */
/** @import { Row } from "../../reports/assets/content.js" */
/** @import { ServerSource } from "./server_source.js" */

/**
 * @param {App} app
 * @param {ServerSource} server
 * @param {Row} row
 */
export function imageRequest(app, server, row) {
  const place = h("input", {
    id: "place",
    required: true,
    placeholder: "A folder on the machine that runs the review",
    "aria-label": "Folder",
  });
  const search = h("button", {}, "Search");
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    search.disabled = true;
    try {
      await server.ask("locate", { case: row.id }, { place: place.value.trim() });
      app.route();
    } catch (error) {
      app.complain(error);
      search.disabled = false;
    }
  };
  return h(
    "form",
    { class: "bar", onsubmit },
    h("span", { class: "warning" }, "The image was not found. Where is it now?"),
    place,
    search,
  );
}
