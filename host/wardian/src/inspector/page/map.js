// The view that draws entities by any two numbers that look like a place.

import { attempt, go } from "./api.js";
import { card, h, note, select } from "./dom.js";
import { filters, searchOf } from "./entities.js";
import { entity } from "./entity.js";
import { count } from "./format.js";

const COLOURS = ["#3f9b57", "#3b82c4", "#e0762d", "#9b5fc0", "#c9a227", "#d1495b", "#2aa6a0", "#8a6d52"];
const [WIDTH, HEIGHT, MARGIN] = [1500, 1000, 24];

/** The pairs of paths in a default value: `x` beside `y` or `z`, and the start of a short array. */
function axes(value, path = "") {
  if (value === null || typeof value !== "object") return [];
  const keys = Object.keys(value);
  const number = (name) => keys.find((key) => key.toLowerCase() === name && typeof value[key] === "number");
  const names = Array.isArray(value) ? (value.length <= 4 ? ["0", "1", "2"] : []) : ["x", "y", "z"];
  const [x, ...others] = names.map((name) => number(name));
  const own = x ? others.filter(Boolean).map((y) => [path + x, path + y]) : [];
  return Array.isArray(value) ? own : own.concat(keys.flatMap((key) => axes(value[key], `${path}${key}.`)));
}

function places(types) {
  const of = (type) => axes(Object.fromEntries(type.fields.map((field) => [field.name, field.default])));
  const all = types.filter((type) => type.kind === "component")
    .flatMap((type) => of(type).map(([x, y]) => ({ label: `${type.name} (${x}, ${y})`, component: type.name, x, y })));
  const rank = (place) => (/position|location|transform/i.test(place.label) ? 0 : 1);
  return all.sort((a, b) => rank(a) - rank(b));
}

function chart(points, colours, chosen) {
  const [xs, ys] = [1, 2].map((at) => points.map((point) => point[at]));
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  const fit = Math.min((WIDTH - 2 * MARGIN) / (right - left), (HEIGHT - 2 * MARGIN) / (bottom - top));
  const scale = Number.isFinite(fit) ? fit : 1;
  const spot = ([, x, y]) => [WIDTH / 2 + (x - (left + right) / 2) * scale, HEIGHT / 2 + (y - (top + bottom) / 2) * scale];
  const draw = (canvas) => {
    const pen = canvas.getContext("2d");
    const disc = (point, radius) => (pen.beginPath(), pen.arc(...spot(point), radius, 0, 2 * Math.PI));
    pen.clearRect(0, 0, WIDTH, HEIGHT);
    for (const point of points) {
      pen.fillStyle = colours.get(point[3]);
      disc(point, points.length > 2500 ? 4 : 7);
      pen.fill();
    }
    Object.assign(pen, { strokeStyle: getComputedStyle(canvas).color, lineWidth: 4 });
    points.filter(([id]) => id === chosen).forEach((point) => (disc(point, 16), pen.stroke()));
  };
  const onclick = ({ target, offsetX, offsetY }) => {
    const [x, y] = [offsetX, offsetY].map((offset) => (offset * WIDTH) / target.clientWidth);
    const distance = (point) => Math.hypot(spot(point)[0] - x, spot(point)[1] - y);
    go({ id: points.reduce((best, point) => (distance(point) < distance(best) ? point : best))[0] });
  };
  const span = (from, to) => [from, to].map((n) => Number(n.toPrecision(4))).join(" to ");
  return [h("canvas", { width: WIDTH, height: HEIGHT, draw, onclick }),
    note(`Across: ${span(left, right)}. Down: ${span(top, bottom)}. A click chooses the nearest entity.`)];
}

/** A kind keeps its colour for as long as the page is open. */
const colours = new Map();

function picture({ total, points }, chosen) {
  if (points.length === 0) return note("No entity fits.");
  const kinds = [...Map.groupBy(points, (point) => point[3])].sort(([, a], [, b]) => b.length - a.length);
  kinds.forEach(([kind]) => colours.has(kind) || colours.set(kind, COLOURS[colours.size % COLOURS.length]));
  const key = ([kind]) => h("span", {}, h("span.swatch", { draw: (it) => (it.style.background = colours.get(kind)) }), kind ?? "no prefab");
  const extent = points.length < total ? `A sample of ${count(points.length)} out of ${count(total)}` : `${count(total)} entities`;
  const legend = kinds.slice(0, COLOURS.length).sort(([a], [b]) => String(a).localeCompare(b)).map(key);
  return [h("div.row.legend", {}, legend, h("span.note", { id: "total" }, extent)), chart(kinds.flatMap(([, all]) => all), colours, chosen)];
}

export async function map(context) {
  const [{ params }, all] = [context, places(context.types)];
  const place = all.find((it) => it.label === params.by) ?? all[0];
  if (!place) return card("Map", note("No component has numbers called x and y, or an array of two to four numbers."));
  const { x, y, component, label } = place;
  const [found, details] = await Promise.all([attempt(["map", component], { ...searchOf(params), x, y }), entity(context)]);
  const choice = h("span.actions", {}, select("Place by", all.map((it) => it.label), label, (by) => go({ by })));
  return h("div.split", {}, card(["Map", choice], filters(context), found.error ? note(found.error) : picture(found, params.id)), details);
}
