// Requests to the host, and the page's place, which is kept in the address.

const token = new URLSearchParams(location.search).get("token");

/** An answer in which the host says no. */
export class Refusal extends Error {}

/** Keeps the digits of an integer that is too large for a number. */
const exactly = (_key, value, context) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? JSON.rawJSON(context.source) : value;

/** @param {Record<string, any>} params */
const query = (params) => new URLSearchParams(Object.entries(params).filter(([, value]) => value));

async function ask(method, route, params, body) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`/api/${route.map(encodeURIComponent).join("/")}?${query(params)}`, { method, headers, body });
  const answer = JSON.parse(await response.text(), exactly);
  if (!response.ok) throw new Refusal(answer.error);
  return answer;
}

export const get = (/** @type {string[]} */ route, params = {}) => ask("GET", route, params);

/** Gives `{ error }` in place of a refusal. */
export const attempt = (/** @type {string[]} */ route, params = {}) =>
  get(route, params).catch((error) => (error instanceof Refusal ? { error: error.message } : Promise.reject(error)));

/** The last action's failure. */
export const notice = { text: "" };

export const refresh = () => dispatchEvent(new Event("refresh"));

/**
 * Gives the answer, or else shows the failure.
 * @param {string[]} route
 * @param {string} [body]
 */
export async function act(route, body) {
  notice.text = "";
  const answer = await ask("POST", route, {}, body).catch((error) => void (notice.text = error.message));
  setTimeout(refresh);
  return answer;
}

export function place() {
  const [view, params] = location.hash.slice(1).split("?");
  return { view: view || "entities", params: Object.fromEntries(new URLSearchParams(params)) };
}

export const href = (/** @type {string} */ view, params = {}) => `#${view}?${query(params)}`;

/** Changes some of the view's parameters. */
export function go(/** @type {object} */ changes) {
  const { view, params } = place();
  location.replace(href(view, { ...params, ...changes }));
}
