// The view of an event's handlers and of the paths that it takes, and the form that sends one.

import { act, attempt, go, refresh } from "./api.js";
import { badge, button, card, h, note, select, table } from "./dom.js";
import { typed } from "./entity.js";
import { actor, code, link, literal, micros } from "./format.js";

const KINDS = { cancelled: "warn", failed: "bad", postponed: "warn", continued: "good", completed: "good", handled: "good" };
const eventsOf = (types) => types.filter((type) => type.kind === "event");

/** What has been typed into the form, and the last answer. */
const draft = { event: "", target: "world", texts: new Map(), answer: null };

/**
 * Whatever `fixed` lacks, the user chooses.
 * @param {any[]} types
 * @param {{target?: string, event?: string}} fixed
 */
export function sender(types, fixed) {
  const type = eventsOf(types).find((it) => it.name === (fixed.event ?? draft.event));
  const text = (field) => draft.texts.get(`${type.name}.${field.name}`) ?? (field.type === "string" ? field.default : literal(field.default));
  const input = (label, title, value, keep) => h("div.field", { "data-key": label }, h("label", { title }, label),
    h("input.value", { "aria-label": label, value, spellcheck: "false", oninput: (event) => keep(event.target.value) }), h("span.note", {}, title));
  const send = async () => {
    const fields = type.fields.map((field) => `${JSON.stringify(field.name)}: ${typed(text(field), field.type === "string")}`);
    const answer = await act(["send", fixed.target ?? draft.target], `{${JSON.stringify(type.name)}: {${fields.join(", ")}}}`);
    draft.answer = answer && { ...answer, event: type.name };
  };
  const answer = type && draft.answer?.event === type.name && draft.answer;
  return [
    !fixed.event && h("div.row", {}, select("Choose an event", eventsOf(types).map((it) => it.name), draft.event, (name) => ((draft.event = name), refresh()))),
    type && !fixed.target && input("to", "world, an id or a prefab", draft.target, (value) => (draft.target = value)),
    type?.fields.map((field) => input(field.name, field.type, text(field), (value) => draft.texts.set(`${type.name}.${field.name}`, value))),
    type && h("div.row", {}, button("Send now", send, { id: "send", class: "primary" }),
      answer && h("span", { id: "answer" }, badge(answer.outcome, KINDS[answer.outcome]), code(answer.fields), answer.failed.map((name) => badge(`${name} failed`, "bad")))),
  ];
}

function path({ number, tick, sender: from, target, fields, outcome, steps }) {
  const step = (it) => [actor(it.handler), badge(it.result, KINDS[it.result]), micros(it.micros), it.fields && code(it.fields)];
  const to = /^\d+$/.test(target) ? link("entities", { id: target }, target) : target;
  return h("div.path", { "data-key": number },
    h("p", {}, `Tick ${tick}: from `, actor(from), " to ", to, " ", badge(outcome, KINDS[outcome]), code(fields)),
    table(["Handler", "Result", "Time#", "Changed the event to"], steps.map(step), "No handler saw it."));
}

function details(type, it, types) {
  // A handler that only marks a place in the order has a filter that nothing passes.
  const filter = ({ with: has, without }) =>
    has.some((name) => without.includes(name)) ? "none" : [...has, ...without.map((name) => `no ${name}`)].join(", ") || "any";
  const handler = (it, at) => [at + 1, [actor(it.name), it.required && badge("required")], it.may, it.priority, filter(it)];
  const follow = button(it.paths ? "Stop following" : "Follow", () => act(["events", it.name, it.paths ? "unfollow" : "follow"]), { id: "follow", class: !it.paths && "primary" });
  const empty = note(it.paths ? "None has been sent yet." : "Follow the event to see what each handler does with it. Pause to keep the list still.");
  return h("div.stack", { "data-key": it.name },
    h("div.pair", {},
      card(it.name, type.doc.split("\n\n").map((text) => h("p", {}, text)), table(["Order#", "Handler", "May", "Priority#", "Targets"], it.handlers.map(handler), "It has no handlers.")),
      card("Send one", sender(types, { event: it.name }))),
    h("div", { id: "paths" }, card(["Paths, newest first", h("span.actions", {}, follow)], it.paths?.length > 0 ? it.paths.map(path) : empty)));
}

export async function events({ params, status, types }) {
  const all = eventsOf(types);
  const type = all.find((it) => it.name === (params.name ?? status.followed)) ?? all[0];
  if (!type) return card("Events", note("No module declares an event."));
  const chosen = await attempt(["events", type.name]);
  const row = ({ name }) => ({
    props: { class: name === type.name ? "choice chosen" : "choice", onclick: () => go({ name }) },
    cells: [[h("button.plain", { type: "button" }, name), name === status.followed && badge("followed", "good")]],
  });
  return h("div.sidebar", {}, card("Events", table(["Name"], all.map(row))), chosen.error ? note(chosen.error) : details(type, chosen, types));
}
