// Each prefab with a `Quest` is set when the world begins, so other modules can add their own.

import { type Cx, ENTITY, NONE, type Query, type ValueOf } from "wardian";
import { component, event, field, handler, mut, query, system, t } from "wardian";
import { Flocker } from "./deps/flocking";
import { Died } from "./deps/health";
import { Turn } from "./deps/weather";

const Goal = t.enum("Goal", ["flock", "kills", "storms"]);

const Quest = component(
  "Quest",
  {
    title: t.string,
    goal: Goal,
    needed: field(t.u32, { default: 1 }),
    progress: field(t.u32, { state: true }),
  },
  { doc: "Something to watch for.", public: "write" },
);

const Done = component("Done", { tick: t.u32 }, { doc: "Marks a quest that has been completed, and says when." });

const Completed = event("Completed", {}, { doc: "Goes to a quest when it is done." });

const open = query(ENTITY, mut(Quest)).without(Done);

function advance(
  cx: Cx,
  quests: Query<typeof open.given>,
  goal: ValueOf<typeof Goal>,
  step: (progress: number) => number,
) {
  quests.forEach((entity, quest) => {
    if (quest.goal !== goal) return;
    quest.progress = Math.min(step(quest.progress), quest.needed);
    if (quest.progress < quest.needed) return;
    console.log(`done: ${quest.title}`);
    cx.add(entity, Done, { tick: cx.tick });
    cx.send(entity, Completed);
  });
}

system("offer", { stage: "init" }, (cx) => {
  for (const prefab of cx.prefabsWith(Quest)) cx.spawnPrefab(prefab);
});

system("countBirds", { stage: "late", every: 30, queries: { open, birds: query(Flocker) } }, (cx, { open, birds }) => {
  let largest = 0;
  birds.batches((_, { company }) => {
    largest = Math.max(largest, 1 + Math.max(...company));
  });
  advance(cx, open, "flock", (progress) => Math.max(progress, largest));
});

handler("countKills", Died, { queries: { open } }, (cx, { event }, { open }) => {
  // Starvation has no killer.
  if (event.killer !== NONE) advance(cx, open, "kills", (progress) => progress + 1);
});

handler("countStorms", Turn, { queries: { open } }, (cx, { event }, { open }) => {
  if (event.before === "storm") advance(cx, open, "storms", (progress) => progress + 1);
});
