// One entity: its values, which can be edited, and who has changed them.

import { act, attempt, go } from "./api.js";
import { badge, button, card, h, note, select, table } from "./dom.js";
import { sender } from "./events.js";
import { actor, code, literal } from "./format.js";

/** Only the host writes it. */
const ORIGIN = "wardian:PersistenceInfo";
const SHOWN_CHANGES = 40;

/** A field of one line of text is shown without quotes. */
const isPlain = (field, value) => field?.type === "string" && literal(value) === `"${value}"`;

/** What was typed, in the syntax of prefabs. A bare word stands for a string. */
export const typed = (/** @type {string} */ text, isText = false) =>
  isText || /^\s*[a-z_][\w:.-]*\s*$/i.test(text) && !/^\s*(true|false|null)\s*$/.test(text) ? JSON.stringify(text) : text;

function editor(id, component, field, name, value) {
  const plain = isPlain(field, value);
  const onkeydown = async (event) => {
    if (event.key === "Escape") event.target.blur();
    if (event.key !== "Enter") return;
    const body = `{${JSON.stringify(component)}: {${JSON.stringify(name)}: ${typed(event.target.value, plain)}}}`;
    if (await act(["entities", id], body)) event.target.blur();
  };
  const props = { "aria-label": `${component}.${name}`, value: plain ? value : literal(value), spellcheck: "false", onkeydown };
  return h("input.value", { ...props, readonly: component === ORIGIN || !field, title: field?.type });
}

function component({ id, disabled, history }, name, values, type) {
  const row = ([key, value]) => {
    const field = type?.fields.find((it) => it.name === key);
    const last = history?.last.find((it) => it.component === name && it.field === key);
    return h("div.field", { "data-key": key },
      h("label", { title: field?.doc }, key),
      editor(id, name, field, key, value),
      history && h("span.note.blame", {}, last && [actor(last.by), `, tick ${last.tick}`]));
  };
  const remove = button("Remove", () => act(["entities", id], JSON.stringify({ [name]: null })), { class: "quiet" });
  return h("div.component", { "data-key": name },
    h("h3", { title: type?.doc }, name, disabled.includes(name) && badge("disabled"), !type && badge("not loaded"),
      type?.kind === "component" && name !== ORIGIN && remove),
    Object.entries(values).map(row));
}

function changes({ changes }) {
  const row = ({ tick, by, what, component, field, from, to }) => [
    tick, actor(by), [component, field].filter(Boolean).join("."),
    what === "changed" || what === "moved" ? [code(from), " → ", code(to)] : what,
  ];
  const rows = changes.slice(0, SHOWN_CHANGES).map(row);
  return h("div", { id: "changes" }, card("Changes, newest first", table(["Tick#", "By", "Of", "Change"], rows, "Nothing has changed it since you began to watch.")));
}

export async function entity({ params, types }) {
  if (!params.id) return h("div.stack", {}, card("Details", note("Choose an entity to see and edit its values.")));
  const it = await attempt(["entities", params.id]);
  if (it.error) return h("div.stack", {}, card(`Entity ${params.id}`, note("It is gone, or has never been there.")));
  const isWorld = it.id === "world";
  const watch = button(it.history ? "Stop watching" : "Watch", () => act(["entities", it.id, it.history ? "unwatch" : "watch"]),
    { id: "watch", class: !it.history && "primary", title: "Record which system or handler changes each field" });
  const absent = types.filter((type) => type.kind === "component" && !(type.name in it.components) && type.name !== ORIGIN);
  const add = (name) => name && act(["entities", it.id], JSON.stringify({ [name]: {} })).then(() => document.activeElement.blur());
  const shown = Object.entries(it.components).map(([name, values]) => component(it, name, values, types.find((type) => type.name === name)));
  return h("div.stack", { "data-key": it.id, id: "details" },
    card(
      [isWorld ? "Resources" : `Entity ${it.id}`, !isWorld && (it.exists ? badge(`sector ${it.sector}`) : badge("despawned", "bad")),
        h("span.actions", {}, !isWorld && watch, button("Close", () => go({ id: "" })))],
      note(shown.length > 0 ? "Enter commits a value, and Escape leaves it." : "There are no values."),
      h("div", {}, shown),
      it.exists && !isWorld && h("div.row", {}, select("Add a component", absent.map((type) => type.name), "", add))),
    it.exists && card("Send an event", sender(types, { target: it.id })),
    it.history && changes(it.history));
}
