// The view of resolved prefabs, with the file behind each value.

import { attempt, go } from "./api.js";
import { badge, card, h, note, table } from "./dom.js";
import { code, count, link } from "./format.js";

const SHOWN = 200;

function details({ name, root, persisted, entities, why }) {
  const rows = (entity, components) => Object.entries(components).flatMap(([component, fields]) => {
    const source = (field) => why[entity]?.[component]?.[field] ?? h("span.note", {}, "default");
    const all = Object.entries(fields ?? {}).map(([field, value]) => [field, code(value), source(field)]);
    return (all.length > 0 ? all : [["", "", ""]]).map((cells, at) => [at === 0 && h("strong", {}, component), ...cells]);
  });
  const part = ([entity, components]) =>
    [h("h3", {}, entity, entity === root && badge("the root")), table(["Component", "Field", "Value", "Set by"], rows(entity, components), "It has no components.")];
  return card([name, !persisted && badge("not saved"), h("span.actions", {}, link("entities", { prefab: name }, "Find its instances"))], Object.entries(entities).map(part));
}

export async function prefabs({ params, prefabs: all }) {
  const fitting = all.filter((name) => name.toLowerCase().includes(params.filter?.toLowerCase() ?? ""));
  const name = params.name ?? fitting[0];
  const chosen = name ? await attempt(["prefabs", name]) : { error: "No prefab fits." };
  const row = (it) => ({ props: { class: it === name ? "choice chosen" : "choice", onclick: () => go({ name: it }) }, cells: [h("button.plain", { type: "button" }, it)] });
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", value: params.filter ?? "", oninput: (event) => go({ filter: event.target.value }) });
  return h("div.sidebar", {},
    card("Prefabs", h("div.row", {}, filter), table(["Name"], fitting.slice(0, SHOWN).map(row)), fitting.length > SHOWN && note(`And ${count(fitting.length - SHOWN)} more.`)),
    chosen.error ? card("Prefab", note(chosen.error)) : details(chosen));
}
