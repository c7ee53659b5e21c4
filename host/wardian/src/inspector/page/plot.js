// A plot of one figure over the latest ticks.

import { h } from "./dom.js";

const [WIDTH, HEIGHT] = [600, 100];

/**
 * The limit is drawn if it is near enough to leave the curve a shape.
 * @param {string} title
 * @param {number[]} values
 * @param {(value: number) => string} spell
 * @param {number} [limit]
 */
export function plot(title, values, spell, limit) {
  const peak = Math.max(0, ...values);
  const showsLimit = limit !== undefined && limit <= 10 * peak;
  const top = 1.1 * (showsLimit ? Math.max(limit, peak) : peak) || 1;
  const y = (value) => (HEIGHT * (1 - value / top)).toFixed(1);
  const points = values.map((value, at) => `${((WIDTH * at) / Math.max(1, values.length - 1)).toFixed(1)},${y(value)}`).join(" ");
  const share = (100 * peak) / limit;
  const budget = limit ? `, ${share < 0.1 ? "under 0.1" : Number(share.toPrecision(2))}% of its budget of ${spell(limit)}` : "";
  return h("figure.plot", {},
    h("figcaption", {}, h("strong", {}, title), h("span", {}, spell(values.at(-1) ?? 0))),
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": title },
      h("polygon", { points: `0,${HEIGHT} ${points} ${WIDTH},${HEIGHT}` }),
      h("polyline", { points }),
      showsLimit && h("line", { x1: 0, x2: WIDTH, y1: y(limit), y2: y(limit) })),
    h("p.note", {}, `Peak in ${values.length} ticks: ${spell(peak)}${budget}`));
}
