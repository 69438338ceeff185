// Starts the review page.

import { App } from "../../reports/assets/app.js";
import { CaseScreen } from "../../reports/assets/case_screen.js";
import { ReviewScreen } from "./review_screen.js";
import { ServerSource } from "./server_source.js";

const reviewServer = new ServerSource();
const reviewApp = new App(reviewServer, (app, place, subject) =>
  // The reslice is made from the mask, so it is only to look at.
  place.reslice ? new CaseScreen(app, place, subject) : new ReviewScreen(app, place, subject, reviewServer),
);
addEventListener("beforeunload", (event) => {
  if (reviewApp.screen instanceof ReviewScreen) reviewApp.screen.verdicts.saveNote();
  if (reviewServer.waiting) event.preventDefault();
});
