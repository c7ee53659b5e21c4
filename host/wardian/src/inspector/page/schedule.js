// The view of the systems in their order, and of what transactions fight over.

import { get } from "./api.js";
import { badge, card, h, meter, note, table } from "./dom.js";
import { actor, count, micros } from "./format.js";
import { plot } from "./plot.js";

export async function schedule({ status }) {
  const [systems, conflicts] = await Promise.all([get(["schedule"]), get(["conflicts"])]);
  const mean = (system) => system.micros / Math.max(1, system.runs);
  const slowest = Math.max(0, ...systems.filter((it) => it.path[0] !== "init").map(mean));
  const row = (it, at) => [
    it.path.join() === systems[at - 1]?.path.join() ? "" : h("strong", {}, it.path.join(" › ")),
    [actor(it.name), !it.on && badge("off"), it.replaces && badge(`in place of ${it.replaces}`)],
    count(it.runs), micros(it.last_micros), micros(mean(it)), it.path[0] !== "init" && meter(mean(it) / slowest || 0, false),
  ];
  const contested = conflicts.filter((it) => it.count > 0).map((it) => [it.component, count(it.count)]);
  return h("div.split", {},
    card("Systems, in the order in which they run", table(["Stage", "System", "Runs#", "Last#", "Mean#", ""], systems.map(row))),
    h("div.stack", {},
      card("Ticks", plot("Time", status.tick_micros, micros)),
      card("Conflicts", note("Commits that lost a race over a component, and had to run again."), table(["Component", "Lost#"], contested))));
}
