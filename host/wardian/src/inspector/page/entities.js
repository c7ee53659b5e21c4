// The view in which entities are searched for.

import { attempt, go } from "./api.js";
import { button, card, h, note, select, table } from "./dom.js";
import { entity } from "./entity.js";
import { count } from "./format.js";

const PAGE = 25;

/** @param {Record<string, string>} params */
export const searchOf = ({ name, component, prefab, sector }) => ({ name, component, prefab, sector });

/** @param {{params: Record<string, string>, types: any[], prefabs: string[]}} context */
export function filters({ params, types, prefabs }) {
  const set = (key) => (value) => go({ [key]: value, offset: "" });
  const field = (key, placeholder) =>
    h("input", { id: `search-${key}`, type: "search", placeholder, "aria-label": placeholder, value: params[key] ?? "", oninput: (event) => set(key)(event.target.value) });
  const components = types.filter((type) => type.kind === "component").map((type) => type.name);
  return h("div.row", {},
    field("name", "Name or id"),
    select("Any component", components, params.component, set("component")),
    select("Any prefab", prefabs, params.prefab, set("prefab")),
    field("sector", "Sector"));
}

function list({ total, entities }, params, offset) {
  const row = (it) => ({
    props: { class: it.id === params.id ? "choice chosen" : "choice", onclick: () => go({ id: it.id }) },
    cells: [h("button.plain", { type: "button" }, it.id), h("bdi", {}, it.name), it.prefab, it.sector,
      h("span.clipped", { title: it.components.join("\n") }, it.components.map((name) => name.split(":")[1]).join(", "))],
  });
  const range = entities.length > 0 ? `${count(offset + 1)}–${count(offset + entities.length)} of ` : "";
  return [
    table(["Id", "Name", "Prefab", "Sector#", "Components"], entities.map(row), "No entity fits."),
    h("div.row", {},
      button("Previous", () => go({ offset: Math.max(0, offset - PAGE) }), { disabled: offset === 0 }),
      button("Next", () => go({ offset: offset + PAGE }), { disabled: offset + PAGE >= total }),
      h("span.note", { id: "total" }, range + count(total))),
  ];
}

export async function entities(context) {
  const { params, status } = context;
  const offset = Number(params.offset ?? 0);
  const [found, details] = await Promise.all([attempt(["entities"], { ...searchOf(params), offset, limit: PAGE }), entity(context)]);
  const shortcuts = h("span.actions", {},
    status.watched.map((id) => button(`Watched: ${id}`, () => go({ id }))),
    button("Resources", () => go({ id: "world" })));
  return h("div.split", {}, card(["Entities", shortcuts], filters(context), found.error ? note(found.error) : list(found, params, offset)), details);
}
