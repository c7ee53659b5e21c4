// Building and updating the page. Text only ever becomes text nodes, so a module's words are never markup.

const EVENTS = ["onclick", "oninput", "onchange", "onkeydown", "onsubmit", "onmousemove"];
const SVG = new Set(["svg", "polyline", "polygon", "line"]);

/**
 * An element. `tag` may end in `.class`. `value` is shown unless the user is typing, and `draw` is
 * called with the element that is on the page.
 * @param {string} tag
 * @param {Record<string, any>} props
 * @param {...any} children
 */
export function h(tag, props = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = SVG.has(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  if (classes.length > 0) element.setAttribute("class", classes.join(" "));
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false));
  for (const [key, value] of Object.entries(props)) {
    if (EVENTS.includes(key) || key === "draw") element[key] = value;
    else if (key === "value") element.value = element.wanted = value;
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(key, value === true ? "" : value);
  }
  return element;
}

/**
 * Makes `old` like `next`, and keeps the focus, the selection and the scrolling.
 * @param {Node} old
 * @param {Node} next
 */
export function patch(old, next) {
  if (old.nodeName !== next.nodeName || old.getAttribute?.("data-key") !== next.getAttribute?.("data-key")) {
    old.replaceWith(next);
    return paint(next);
  }
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== next.data) old.data = next.data;
    return;
  }
  old.getAttributeNames().filter((name) => !next.hasAttribute(name)).forEach((name) => old.removeAttribute(name));
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const key of [...EVENTS, "draw"]) old[key] = next[key];
  const [olds, nexts] = [[...old.childNodes], [...next.childNodes]];
  nexts.forEach((child, at) => (at < olds.length ? patch(olds[at], child) : paint(old.appendChild(child))));
  olds.slice(nexts.length).forEach((child) => child.remove());
  if ("wanted" in next && old !== document.activeElement && old.value !== next.wanted) old.value = next.wanted;
  old.draw?.(old);
}

/** @param {Node} node */
function paint(node) {
  node.draw?.(node);
  node.childNodes.forEach(paint);
}

/**
 * A heading that ends in `#` is of a column of numbers.
 * @param {string[]} headings
 * @param {{cells: any[], props?: object}[] | any[][]} rows
 * @param {string} empty what to say in place of no rows
 */
export function table(headings, rows, empty = "None.") {
  if (rows.length === 0) return note(empty);
  const kind = (at) => (headings[at].endsWith("#") ? ".number" : "");
  const row = (it) => h("tr", it.props, (it.cells ?? it).map((cell, at) => h(`td${kind(at)}`, {}, cell)));
  const head = h("tr", {}, headings.map((text, at) => h(`th${kind(at)}`, {}, text.replace("#", ""))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, rows.map(row)));
}

export const note = (/** @type {any} */ ...text) => h("p.note", {}, text);
export const card = (/** @type {any} */ title, /** @type {any[]} */ ...body) => h("section.card", {}, h("h2", {}, title), body);
export const badge = (/** @type {string} */ text, kind = "plain") => h(`span.badge.${kind}`, {}, text);
export const button = (/** @type {string} */ label, /** @type {Function} */ onclick, props = {}) =>
  h("button", { type: "button", onclick, ...props }, label);

/**
 * @param {string} label
 * @param {string[]} options
 * @param {string | undefined} value
 * @param {(value: string) => void} choose
 */
export function select(label, options, value, choose) {
  const items = options.map((option) => h("option", { value: option }, option));
  const onchange = (event) => choose(event.target.value);
  return h("select", { "aria-label": label, value: value ?? "", onchange }, h("option", { value: "" }, label), items);
}

/** @param {number} fraction of its width that is filled */
export function meter(fraction, warns = true) {
  const draw = (bar) => (bar.style.width = `${Math.min(100, 100 * fraction)}%`);
  return h("span.meter", {}, h(warns && fraction >= 0.8 ? "span.high" : "span", { draw }));
}
