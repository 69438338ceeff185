// Charts, as SVG.

import { clamp, range } from "./arithmetic.js";
import { button, fill, h, svg, titled } from "./dom.js";
import { saveChart } from "./saving.js";

/** @import { Column, Group, Subject } from "./content.js" */
/** @typedef {{left: number, right: number, top: number, bottom: number}} Area */
/** @typedef {{name: string, colour: string, ml: number[]}} Curve */

/**
 * Give about `count` round numbers that enclose a range.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 */
function ticks(low, high, count) {
  const rough = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const steps = Math.max(Math.ceil(high / step) - first, 1);
  return range(steps + 1).map((index) => +((first + index) * step).toPrecision(10));
}

/**
 * Give a scale for values, and the labelled grid lines that go with it.
 * @param {number[]} values
 * @param {Area} area
 * @param {number} count
 */
function valueAxis(values, { left, right, top, bottom }, count) {
  const marks = ticks(Math.min(...values), Math.max(...values), count);
  /** @param {number} value */
  const y = (value) => bottom + ((top - bottom) * (value - marks[0])) / (marks[marks.length - 1] - marks[0]);
  const lines = marks.map((mark) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: y(mark), y2: y(mark) }),
    svg("text", { x: left - 5, y: y(mark) + 4, "text-anchor": "end" }, String(mark)),
  ]);
  return { y, lines };
}

/**
 * Plot volumes against frames. Gives the chart, and a function that marks a frame on it.
 * @param {string} title
 * @param {Curve[]} curves
 * @param {Record<string, number>} phases
 * @param {(frame: number) => void} [pick] is given the frame that the reader clicks on.
 */
export function volumeChart(title, curves, phases, pick) {
  const area = { left: 34, right: 286, top: 14, bottom: 100 };
  const frames = curves[0].ml.length;
  /** @param {number} frame */
  const x = (frame) => area.left + ((area.right - area.left) * frame) / (frames - 1);
  const { y, lines } = valueAxis([0, 1, ...curves.flatMap((curve) => curve.ml)], area, 4);
  /**
   * @param {number} frame
   * @param {string} kind
   */
  const upright = (frame, kind) =>
    svg("line", { class: kind, x1: x(frame), x2: x(frame), y1: area.top, y2: area.bottom });
  const cursor = upright(0, "cursor");
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM()?.inverse());
    pick?.(clamp(Math.round(((point.x - area.left) / (area.right - area.left)) * (frames - 1)), 0, frames - 1));
  };
  const marks = ticks(0, frames - 1, 6).filter((frame) => frame < frames && Number.isInteger(frame));
  const chart = svg(
    "svg",
    { viewBox: "0 0 296 118", role: "img", "aria-label": title, onclick },
    lines,
    marks.map((frame) => svg("text", { x: x(frame), y: 114, "text-anchor": "middle" }, String(frame))),
    Object.entries(phases).map(([name, frame]) => [
      upright(frame, "phase"),
      svg("text", { x: x(frame), y: name.startsWith("RV") ? area.bottom - 3 : 10, "text-anchor": "middle" }, name),
    ]),
    curves.map(({ colour, ml }) =>
      svg("polyline", { stroke: colour, points: ml.map((one, frame) => `${x(frame)},${y(one)}`).join(" ") }),
    ),
    pick && cursor,
  );
  const readout = h("span", { class: "readout" });
  /** @param {number} frame */
  const mark = (frame) => {
    cursor.setAttribute("transform", `translate(${x(frame) - area.left})`);
    const volumes = curves.map(({ colour, ml, name }) =>
      h("span", { style: `--colour: ${colour}` }, `${name} ${ml[frame].toFixed(0)}`),
    );
    fill(readout, volumes);
  };
  return { node: h("figure", { class: "curves" }, h("figcaption", {}, title, readout), chart), mark };
}

/**
 * Plot each patient's value over their group's median and quartiles.
 * @param {Column} column
 * @param {Group[]} groups
 * @param {Subject[]} cohort
 * @param {(subject: Subject) => void} open
 */
export function groupChart(column, groups, cohort, open) {
  const area = { left: 42, right: 352, top: 10, bottom: 150 };
  const ends = groups.flatMap(({ measures }) => measures[column.key] ?? []).flatMap(({ min, max }) => [min, max]);
  const { y, lines } = valueAxis(ends, area, 5);
  const width = (area.right - area.left) / groups.length;
  const drawn = groups.map(({ name, subjects, measures }, index) => {
    const [middle, half, letters] = [area.left + (index + 0.5) * width, Math.min(width * 0.34, 44), width / 6.5];
    const short = name.length > letters ? `${name.slice(0, letters - 1)}…` : name;
    const label = svg("text", { x: middle, y: 166, "text-anchor": "middle" }, short, svg("title", {}, name));
    const found = measures[column.key];
    if (!found) return label;
    const spare = new Set(found.spare);
    const held = subjects.filter((one) => !spare.has(one) && typeof cohort[one].values[column.key] === "number");
    // Steps of the golden ratio spread the points evenly, and alike on every visit.
    const points = held.map((one, place) => {
      const subject = cohort[one];
      const [cx, cy] = [
        middle + 1.6 * half * (((0.5 + place * 0.618) % 1) - 0.5),
        y(Number(subject.values[column.key])),
      ];
      const point = { cx, cy, r: held.length > 100 ? 1.4 : 2.8, onclick: () => open(subject) };
      return svg("circle", point, svg("title", {}, subject.name));
    });
    const [low, median, high] = [found.q1, found.median, found.q3].map(y);
    return [
      label,
      points,
      svg("rect", { class: "quartiles", x: middle - half, width: 2 * half, y: high, height: low - high }),
      svg("line", { class: "median", x1: middle - half, x2: middle + half, y1: median, y2: median }),
    ];
  });
  const chart = svg("svg", { viewBox: "0 0 360 174", role: "img", "aria-label": column.title }, lines, drawn);
  const save = button("Save", null, () => saveChart(column, chart), {
    "aria-label": `Save the plot of ${column.title}`,
  });
  return h("figure", { class: "card" }, h("figcaption", {}, h("span", {}, titled(column)), save), chart);
}
