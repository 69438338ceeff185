// A subject's numbers: the headlines, and every measure once, in its group.

import { formatted, h, titled } from "./dom.js";

/** @import { Column, Structure, Subject, Values } from "./content.js" */
/** @import { Child } from "./page.js" */

const HEADLINES = 3;

/**
 * Half of a pair whose other half has failed still has numbers of its own.
 * @param {Subject} subject
 * @returns {Values}
 */
function valuesOf(subject) {
  return subject.rows.find((row) => row.values)?.values ?? subject.values;
}

/**
 * @param {Subject} subject
 * @param {Column[]} columns
 */
function heldBy(subject, columns) {
  const values = valuesOf(subject);
  return columns.filter(({ key, same_as }) => values[key] != null && !(same_as && values[same_as] != null));
}

/**
 * Give the columns that lead: scar and the ejection fractions, and then volumes.
 * @param {Column[]} columns
 */
export function leading(columns) {
  return columns.filter((column) => column.listed).sort((a, b) => Number(b.unit === "%") - Number(a.unit === "%"));
}

/**
 * Give those of them that a subject has.
 * @param {Subject} subject
 * @param {Column[]} columns
 */
export function leadingColumns(subject, columns) {
  return leading(heldBy(subject, columns));
}

/**
 * Give a value, with an arrow if it lies outside its reference range.
 * @param {Subject} subject
 * @param {Column} column
 * @returns {Child}
 */
export function markedValue(subject, column) {
  const [value, limits] = [valuesOf(subject)[column.key], subject.ranges?.[column.key]];
  const text = formatted(value, column.digits);
  if (!subject.outside_range?.includes(column.key)) return text;
  const side = !limits ? "outside" : Number(value) < (limits[0] + limits[1]) / 2 ? "below" : "above";
  return h("span", { class: `out-of-range ${side}`, title: `This is ${side} the usual range` }, text);
}

/**
 * @param {Subject} subject
 * @param {Column[]} columns
 */
export function headlinesOf(subject, columns) {
  return leadingColumns(subject, columns)
    .slice(0, HEADLINES)
    .map((column) =>
      h(
        "div",
        { "data-key": column.key },
        h("span", {}, titled(column)),
        h("strong", {}, markedValue(subject, column)),
      ),
    );
}

/**
 * @param {Subject} subject
 * @param {Column[]} columns
 * @param {Structure[]} structures
 */
export function measuresOf(subject, columns, structures) {
  const held = heldBy(subject, columns);
  const groups = [...new Set(held.map((column) => column.group))].map((group) => {
    const own = held.filter((column) => column.group === group);
    const beside = [
      own.some(({ key }) => subject.reference?.[key] != null) && "reference",
      own.some(({ key }) => subject.ranges?.[key]) && "usual range",
    ];
    const rows = own.map((column) => {
      const [limits, reference] = [subject.ranges?.[column.key], subject.reference?.[column.key]];
      const texts = [formatted(reference, column.digits), limits?.map((end) => +end.toFixed(column.digits)).join("–")];
      const asides = texts.map((text, index) => beside[index] && h("span", { class: "beside" }, text));
      return entry(titled(column), markedValue(subject, column), column.key, asides);
    });
    return section([group, beside.map((word) => word && h("span", { class: "beside" }, word))], rows);
  });
  const dice = structures.toReversed().flatMap(({ key, title }) => {
    const score = subject.dice?.[key];
    return score == null ? [] : entry(title, formatted(score, 3), `dice_${key}`);
  });
  const listed = Object.entries(subject.listed ?? {}).map(([name, text]) => entry(name, text));
  const outside = subject.outside_range?.length
    ? "An arrow marks a value outside the usual range for this sex and age."
    : "";
  return [
    section("Dice against the reference", dice),
    [outside, subject.no_range].map((text) => text && h("p", { class: "quiet" }, text)),
    groups,
    [...new Set(subject.rows.flatMap((row) => row.blanks ?? []))].map((text) => h("p", { class: "quiet" }, text)),
    section("About the patient", listed, "texts"),
  ];
}

/**
 * @param {Child} title
 * @param {Child} value
 * @param {string} [key]
 * @param {Child} [asides]
 */
function entry(title, value, key, asides) {
  return h("div", { "data-key": key }, h("dt", {}, title), h("dd", {}, value), asides);
}

/**
 * @param {Child} title
 * @param {HTMLElement[]} entries
 * @param {string} [kind]
 */
function section(title, entries, kind) {
  return entries.length > 0 && h("section", { class: kind }, h("h3", {}, title), h("dl", {}, entries));
}
