// Starts the review page.

import { App } from "../../reports/assets/app.js";
import { ServerSource } from "./api.js";
import { ReviewScreen } from "./review_screen.js";

const reviewServer = new ServerSource();
const reviewApp = new App(reviewServer, (app, place, subject) => new ReviewScreen(app, place, subject, reviewServer));
addEventListener("beforeunload", (event) => {
  if (reviewApp.screen instanceof ReviewScreen) reviewApp.screen.verdicts?.saveNote();
  if (reviewServer.waiting) event.preventDefault();
});
