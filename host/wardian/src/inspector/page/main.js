// The frame around the views, and the loop that keeps them fresh.

import { act, get, href, notice, place, refresh } from "./api.js";
import { badge, button, h, patch } from "./dom.js";
import { entities } from "./entities.js";
import { events } from "./events.js";
import { count, micros } from "./format.js";
import { map } from "./map.js";
import { modules } from "./modules.js";
import { prefabs } from "./prefabs.js";
import { schedule } from "./schedule.js";

const VIEWS = new Map(Object.entries({ entities, map, modules, schedule, events, prefabs }));
const INTERVAL = 300;
/** How many times as long as a refresh took to wait for the next, so that a huge world is not kept busy. */
const REST = 4;

/** What changes only with a reload. */
let catalog = { load: -1, types: [], prefabs: [] };
let [timer, isBusy, isStale] = [0, false, false];

function header(status, view) {
  const tab = (name) => h("a", { href: href(name), "aria-current": name === view && "page" }, name,
    name === "modules" && status.faults > 0 && badge(`${count(status.faults)} ${status.faults === 1 ? "fault" : "faults"}`, "bad"));
  const figure = (id, value, label) => h("span", {}, h("strong", { id }, value), ` ${label}`);
  return h("header", {},
    h("h1", {}, "Wardian"),
    h("nav", {}, [...VIEWS.keys()].map(tab)),
    h("div.status", {},
      figure("population", count(status.entities), "entities"),
      figure("time", micros(status.tick_micros.at(-1) ?? 0), "a tick"),
      h("span", {}, "tick ", h("strong", { id: "tick" }, count(status.tick)))),
    button(status.paused ? "Resume" : "Pause", () => act([status.paused ? "resume" : "pause"]), { id: "pause", class: status.paused && "primary" }),
    button("Step", () => act(["step"]), { id: "step", title: "Run one tick, and pause" }));
}

async function render() {
  const [{ view, params }, status] = [place(), await get(["status"])];
  if (status.load !== catalog.load) {
    catalog = { load: status.load, types: await get(["types"]), prefabs: await get(["prefabs"]) };
  }
  const body = await (VIEWS.get(view) ?? entities)({ params, status, ...catalog });
  const dismiss = () => ((notice.text = ""), refresh());
  return [header(status, view), h("main", { "data-key": view }, body),
    notice.text && h("div.notice", { role: "alert" }, h("span", {}, notice.text), button("Dismiss", dismiss))];
}

async function update() {
  clearTimeout(timer);
  if (isBusy) return void (isStale = true);
  [isBusy, isStale] = [true, false];
  const [start, app] = [performance.now(), document.getElementById("app")];
  try {
    if (!document.hidden || !app.firstChild) patch(app, h("div", { id: "app" }, await render()));
  } catch (error) {
    const text = error instanceof TypeError ? "The game does not answer. This is the last that it showed." : error.message;
    app.querySelector(".notice")?.remove();
    app.append(h("div.notice", { role: "alert" }, text));
  }
  isBusy = false;
  timer = setTimeout(update, isStale ? 0 : Math.max(INTERVAL, REST * (performance.now() - start)));
}

addEventListener("refresh", update);
addEventListener("hashchange", ({ oldURL, newURL }) => {
  const [before, after] = [oldURL, newURL].map((url) => new URL(url).hash.split("?")[0]);
  if (before !== after) scrollTo(0, 0);
  update();
});
update();
