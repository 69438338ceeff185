// The frames that a cine's numbers come from.

/** @import { Values } from "./content.js" */
/** @typedef {Record<string, number>} Phases */

/**
 * Give them by name: ED and ES or, where the ventricles differ, such names as LV ES and RV ES.
 * @param {Values} values
 * @returns {Phases}
 */
export function measuredFrames(values) {
  const named = ["ED", "ES"].flatMap((phase) => {
    const lv = values[`${phase.toLowerCase()}_frame`];
    const rv = values[`rv_${phase.toLowerCase()}_frame`] ?? lv;
    if (lv == null) return [];
    return Object.entries(lv === rv ? { [phase]: lv } : { [`LV ${phase}`]: lv, [`RV ${phase}`]: rv });
  });
  return Object.fromEntries(named.map(([name, frame]) => [name, Number(frame)]));
}

/**
 * Say what is measured at a frame, if anything.
 * @param {Phases} phases
 * @param {number} frame
 */
export function phaseAt(phases, frame) {
  return Object.keys(phases)
    .filter((name) => phases[name] === frame)
    .join(", ");
}
