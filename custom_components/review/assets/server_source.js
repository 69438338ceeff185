// The review server, as the page's source of data.

/** @import { Layers, Row } from "../../reports/assets/content.js" */
/** @import { Source } from "../../reports/assets/page.js" */
/** @import { Answers, CaseState } from "./messages.js" */

const START_AGAIN = "Run cardiac-mr review again, and open the address that it prints.";

/** The case was changed elsewhere. */
export class ConflictError extends Error {}

/** @implements {Source} */
export class ServerSource {
  lack = "There is no mask to show.";
  /** How many changes are on their way. */
  waiting = 0;
  /**
   * The latest state of each case that was opened.
   * @type {Map<string, CaseState>}
   */
  states = new Map();
  /**
   * Changes go one after another, so that each is made to the state that the one before it left.
   * @type {Promise<unknown>}
   */
  #queue = Promise.resolve();
  /** The page itself brought the cohort for its first screen. */
  #isFresh = true;

  /**
   * @template {keyof Answers} Route
   * @param {Route} route
   * @param {Record<string, string>} query
   * @param {object} [body]
   * @returns {Promise<Answers[Route]>}
   */
  async ask(route, query = {}, body) {
    const post = body && {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    };
    const response = await fetch(routeTo(route, query), post).catch(() => {
      throw new Error(`The review does not answer${body ? ", so that may not be saved" : ""}. ${START_AGAIN}`);
    });
    const content = await response.json();
    if (!response.ok) throw response.status === 409 ? new ConflictError(content.error) : new Error(content.error);
    return content;
  }

  /**
   * @template T
   * @param {() => Promise<T>} task
   */
  inTurn(task) {
    this.waiting++;
    const done = this.#queue.then(task).finally(() => this.waiting--);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** @param {string} name */
  file(name) {
    return routeTo("file", { name });
  }

  /**
   * @param {Row} row
   * @param {string} name
   */
  picture(row, name, version = "") {
    return routeTo("picture", { case: row.id, name, version });
  }

  /** @param {Row} row */
  async open(row) {
    this.#isFresh = false;
    if (row.missing) return null;
    await this.#queue;
    const content = await this.ask("case", { case: row.id });
    if (content.image)
      content.image.sheets = content.image.sheets.map((slice) => routeTo("sheet", { case: row.id, slice }));
    this.states.set(row.id, content);
    return content;
  }

  /** @param {Row} row */
  openReslice(row) {
    return this.ask("reslice", { case: row.id });
  }

  /**
   * @template {string} Name
   * @param {Row} row
   * @param {Name} name
   */
  layer(row, name) {
    return /** @type {Promise<Layers[Name]>} */ (this.ask("layer", { case: row.id, name }));
  }

  /** Fetch the cohort again, for what a run or another tab has done. */
  async refresh() {
    const isFresh = this.#isFresh;
    this.#isFresh = false;
    await this.#queue;
    return isFresh ? null : this.ask("cohort");
  }
}

/**
 * @param {string} route
 * @param {Record<string, string>} query
 */
function routeTo(route, query) {
  return `${route}?${new URLSearchParams(query)}`;
}
