// Finding, filtering and sorting the cohort's subjects.

/** @import { CohortContent, Subject } from "./content.js" */
/** @import { Place } from "./page.js" */

export const WORST_FIRST = ["failed", "missing", "check", "ok"];
export const NAMES = new Intl.Collator("en", { numeric: true });

/** @type {Map<string, (subject: Subject) => string | number | undefined>} */
const SORT_KEYS = new Map(
  Object.entries({
    name: (/** @type {Subject} */ one) => one.name,
    status: (/** @type {Subject} */ one) => WORST_FIRST.indexOf(one.status),
    verdict: (/** @type {Subject} */ one) => one.verdict,
  }),
);

export class Cohort {
  /** @param {CohortContent} content */
  constructor(content) {
    this.content = content;
    this.subjects = content.subjects;
  }

  /**
   * Take a subject's newer state. Its name, and whether its weights are older, follow from the cohort as a whole.
   * @param {Subject} newer
   */
  update(newer) {
    const known = this.find(newer.rows[0].name);
    if (!known) return newer;
    const subject = { ...newer, name: known.name, older: known.older };
    this.subjects[this.subjects.indexOf(known)] = subject;
    return subject;
  }

  /** @param {string | undefined} name of a case, or else of a subject. */
  find(name) {
    const byCase = this.subjects.find((subject) => subject.rows.some((row) => row.name === name));
    return byCase ?? this.subjects.find((subject) => subject.name === name);
  }

  /**
   * Give the subjects of an evaluation that agree least with their references.
   * @param {number} count
   */
  leastAgreeing(count) {
    return this.listed({ sort: "dice" })
      .filter((one) => one.values.dice != null)
      .slice(0, count);
  }

  /**
   * Filter by words and by a mark, and sort. `sort` is a column's key, prefixed with a minus for descending order;
   * blanks always come last.
   * @param {Place} place
   */
  listed({ filter = "", only, kind, sort = "" }) {
    const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    const [key, sign] = [sort.replace(/^-/, "") || "status", sort.startsWith("-") ? -1 : 1];
    const value = SORT_KEYS.get(key) ?? ((one) => one.values[key]);
    /**
     * @param {string | number | undefined} a
     * @param {string | number | undefined} b
     */
    const compare = (a, b) => {
      if (a == null || b == null) return Number(a == null) - Number(b == null);
      return sign * (typeof a === "number" && typeof b === "number" ? a - b : NAMES.compare(String(a), String(b)));
    };
    /** @param {Subject} one */
    const confidence = (one) => Number(one.values.confidence ?? 1);
    return this.subjects
      .filter((one) => (!only || marksOf(one).includes(only)) && (!kind || one.kind === kind))
      .filter((one) => !words.length || matches(one, words))
      .sort((a, b) => compare(value(a), value(b)) || confidence(a) - confidence(b) || NAMES.compare(a.name, b.name));
  }
}

/**
 * Give the words that a subject can be picked by.
 * @param {Subject} subject
 */
export function marksOf({ status, verdict, lapsed, corrected }) {
  return [status, verdict ?? "unreviewed", lapsed && "lapsed", corrected && "corrected"];
}

/**
 * @param {Subject} subject
 * @param {string[]} words
 */
function matches(subject, words) {
  const { name, rows, kind, older, note, listed } = subject;
  const marks = [...marksOf(subject), kind, older && "older weights"];
  const texts = [name, ...rows.map((row) => row.name), ...marks, note, ...Object.values(listed ?? {})];
  const text = texts.filter(Boolean).join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}
