// Building elements. Text only ever enters as a text node or an attribute's value, so a name cannot become markup.

/** @import { Column, Subject } from "./content.js" */
/** @import { Attributes, Child } from "./page.js" */

/**
 * @template {Element} E
 * @param {E} node
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(node, children);
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flattened(child) {
  return Array.isArray(child) ? child.flatMap(flattened) : child ? [child] : [];
}

/**
 * Replace a node's children. Lists are flattened, and what is absent or false is left out.
 * @template {Element} E
 * @param {E} node
 * @param {...Child} children
 */
export function fill(node, ...children) {
  node.replaceChildren(...flattened(children));
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * A button that shows its key. After a click it gives up the focus, or the space bar would press it again.
 * @param {Child} label
 * @param {string | null} key
 * @param {(event: MouseEvent) => unknown} action
 * @param {Attributes} attributes
 */
export function button(label, key, action, attributes = {}) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.detail) node.blur();
    action(event);
  };
  const hint = key && h("kbd", { "aria-hidden": "true" }, key);
  const node = h("button", { type: "button", onclick, ...attributes }, label, hint);
  return node;
}

/**
 * Change the words on a `button`.
 * @param {HTMLButtonElement} node
 * @param {string} label
 */
export function relabel(node, label) {
  if (node.firstChild instanceof Text) node.firstChild.data = label;
}

/**
 * @param {Element} node
 * @param {unknown} pressed
 */
export function setPressed(node, pressed) {
  node.setAttribute("aria-pressed", String(Boolean(pressed)));
}

/**
 * @param {ParentNode | undefined} parent
 * @param {string} selector
 */
export function focusOn(parent, selector, preventScroll = false) {
  const node = parent?.querySelector(selector);
  if (node instanceof HTMLElement) node.focus({ preventScroll });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {CanvasRenderingContext2DSettings} [settings]
 */
export function contextOf(canvas, settings) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", settings));
}

/**
 * @param {string} title
 * @param {...Child} content
 */
export function showDialog(title, ...content) {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const close = button("Close", "Esc", () => dialog.close());
  document.body.append(fill(dialog, h("header", {}, h("h2", {}, title), close), content));
  dialog.showModal();
}

/** @param {string | false | undefined} word */
export function badge(word) {
  return word && h("span", { class: `badge ${word}` }, word);
}

/** @param {Subject} subject */
export function reviewBadges({ verdict, lapsed, corrected }) {
  const title = "It was accepted, and its numbers have changed since";
  return [
    badge(verdict),
    lapsed && h("span", { class: "badge lapsed", title }, "lapsed"),
    badge(corrected && "corrected"),
  ];
}

/** @param {number | string | null | undefined} value */
export function formatted(value, digits = 1) {
  return typeof value === "number" ? value.toFixed(digits) : (value ?? "");
}

/** @param {string} key of a structure. */
export function shortName(key) {
  return key === "myo" ? "Wall" : key.toUpperCase();
}

/** @param {Column} column */
export function titled(column) {
  return [column.title, column.unit && h("small", {}, ` ${column.unit}`)];
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
