// The pictures that a run has written.

import { button, h, showDialog } from "./dom.js";

// By the end of the file's name. A user's own picture goes by that name.
const PICTURE_TITLES = {
  "overlay.png": "Contours on every slice",
  "cine.gif": "The beat",
  "bullseye.png": "Bullseyes",
  "thresholds.png": "Scar by each method",
  "maps.png": "The network's maps",
  "dice_violin.png": "Dice of each case",
  "bland_altman.png": "Bland-Altman plots",
  "dice_by_slice.png": "Dice from base to apex",
};

/** @param {string} name */
export function pictureTitle(name) {
  return Object.entries(PICTURE_TITLES).find(([ending]) => name.endsWith(ending))?.[1] ?? name;
}

/**
 * A picture that a click enlarges.
 * @param {string} src
 * @param {string} name
 */
export function picture(src, name) {
  const alt = pictureTitle(name);
  const enlarge = () => showDialog(alt, h("img", { src, alt, class: "enlarged" }));
  return button([alt, h("img", { src, alt: "" })], null, enlarge, {
    class: "picture",
    title: "Enlarge",
    "data-name": name,
  });
}
