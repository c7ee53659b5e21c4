// Numbers and names as people read them.

import { href } from "./api.js";
import { h } from "./dom.js";

export const count = (/** @type {number} */ n) => (n.rawJSON ?? n).toLocaleString("en");

/** @param {[string, number][]} units from the largest down */
const scaled = (units) => (/** @type {number} */ amount) => {
  const n = Number(amount.rawJSON ?? amount);
  const [unit, size] = units.find(([, size]) => n >= size) ?? units.at(-1);
  return `${Number((n / size).toPrecision(n / size >= 1000 ? 4 : 3)).toLocaleString("en")}${unit}`;
};

export const micros = scaled([[" s", 1e6], [" ms", 1e3], [" µs", 1]]);
export const bytes = scaled([[" GiB", 2 ** 30], [" MiB", 2 ** 20], [" KiB", 2 ** 10], [" B", 1]]);
export const amount = scaled([["G", 1e9], ["M", 1e6], ["k", 1e3], ["", 1]]);

/** A value in the syntax of prefabs. Characters that could hide or reorder text are spelt out. */
export const literal = (/** @type {any} */ value) =>
  JSON.stringify(value, null, 1).replace(/\n */g, " ").replace(/[\p{Cc}\p{Cf}\u2028\u2029]/gu, (c) =>
    c.split("").map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`).join(""));

export const code = (/** @type {any} */ value) => h("code", {}, literal(value));
export const link = (/** @type {string} */ view, /** @type {object} */ params, /** @type {string} */ text) => h("a", { href: href(view, params) }, text);

/** A system or handler leads to its module. */
export const actor = (/** @type {string} */ name) => (name.includes(":") ? link("modules", { name: name.split(":")[0] }, name) : name);
