// The view of what each module needs, may do, uses and has said.

import { act, attempt, get, go } from "./api.js";
import { badge, button, card, h, meter, note, table } from "./dom.js";
import { amount, bytes, count, link, micros } from "./format.js";
import { plot } from "./plot.js";

const UNITS = { count: amount, bytes, micros };
const toModule = (name) => link("modules", { name }, name);

function reloading({ name, reload }) {
  if (!reload) return null;
  const approve = button("Approve and reload", () => act(["modules", name, "reload"], JSON.stringify(reload.lines)), { class: "primary" });
  const kind = { done: "good", failed: "bad" }[reload.state];
  return h("div", { id: "reload-state" }, h("p", {}, badge(`reload ${reload.state}`, kind)),
    h("ul", {}, reload.lines.map((line) => h("li", {}, line))), reload.state === "awaits approval" && approve);
}

function plots({ plots, budgets, native }) {
  const limit = (name) => budgets.find((budget) => budget.name === name)?.limit;
  return h("div.plots", {},
    plot("Time in a tick", plots.nanos.map((nanos) => nanos / 1000), micros, limit("time")),
    !native && [plot("Fuel in a tick", plots.fuel, amount, limit("fuel_per_tick")), plot("Memory", plots.memory, bytes, limit("memory"))]);
}

function details(it) {
  const fault = ({ tick, function: name, message, backtrace }) =>
    h("div.fault", {}, h("p", {}, h("strong", {}, `${it.name}:${name}`), ` in tick ${tick}: `, message), backtrace.length > 0 && h("pre", {}, backtrace.join("\n")));
  const line = ({ tick, level, message }) => [tick, badge(level, { error: "bad", warning: "warn" }[level]), h("code", {}, message)];
  const dependency = ({ name, version, optional, loaded }) => [loaded ? toModule(name) : name, version + (optional ? ", optional" : ""), loaded ?? "absent"];
  const grant = ({ grant, on, granted, why }) =>
    [grant, on, granted === null ? h("span.note", {}, "as far as owners and the policy allow") : granted ? badge("granted", "good") : [badge("refused", "bad"), why]];
  const budget = ({ name, unit, used, limit }) => [name, UNITS[unit](used), UNITS[unit](limit), meter(used / Math.max(1, limit) || 0)];
  const reload = !it.native && button("Reload", () => act(["modules", it.name, "reload"]), { id: "reload", title: `Read ${it.origin} again` });
  return h("div.stack", { "data-key": it.name },
    card([`${it.name} ${it.version}`, it.native && badge("the game's own"), it.state !== "running" && badge(it.state, "bad"), h("span.actions", {}, reload)],
      h("p", {}, it.description), note(it.origin), reloading(it), plots(it)),
    h("div", { id: "faults" }, card(`Faults (${count(it.faults)})`, it.latest_faults.length > 0 ? it.latest_faults.map(fault) : note("None."))),
    h("div", { id: "log" }, card("Log, newest first", h("div.scroll", {}, table(["Tick#", "Level", "Message"], it.log.map(line), "It has logged nothing.")))),
    h("div.pair", {},
      h("div.stack", {},
        card("Dependencies", table(["Module", "Wanted", "Loaded"], it.dependencies.map(dependency)),
          it.dependents.length > 0 && h("p.row", {}, "Needed by", it.dependents.map(toModule))),
        card("Grants", table(["To", "What", "Verdict"], it.grants.map(grant), it.native ? "It has them all." : "It uses only its own types and prefabs."))),
      card("Budgets", table(["Budget", "Used#", "Limit#", ""], it.budgets.map(budget), "It has none."))));
}

export async function modules({ params }) {
  const all = await get(["modules"]);
  const name = params.name ?? (all.find((it) => it.faults > 0) ?? all[0])?.name;
  const chosen = name ? await attempt(["modules", name]) : { error: "No module is loaded." };
  const row = (it) => ({
    props: { class: it.name === name ? "choice chosen" : "choice", onclick: () => go({ name: it.name }) },
    cells: [[h("button.plain", { type: "button" }, it.name), it.state !== "running" && badge(it.state, "bad")], micros(it.micros),
      it.faults > 0 ? badge(count(it.faults), "bad") : "0"],
  });
  return h("div.sidebar", {}, card("In load order", table(["Module", "Time#", "Faults#"], all.map(row))), chosen.error ? card(name, note(chosen.error)) : details(chosen));
}
