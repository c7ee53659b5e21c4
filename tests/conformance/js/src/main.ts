// The probe in TypeScript. Each language has the same module, and `../scenarios` says what it must do.

import * as w from "wardian";
import { type Cx, ENTITY, WORLD, component, field, handler, mut, query, system, t } from "wardian";
import { Baton, Bump, Counter, Echo, Kit, Secret, Trace } from "./deps/anchor";

const Vec2 = t.record("Vec2", { x: t.f32, y: t.f32 });
const Mood = t.enum("Mood", ["Calm", "Angry"]);
const Shape = t.variant("Shape", { Dot: null, Circle: t.f32 });
type Tree = { leaf: number; children: Tree[] };
const Tree: w.Kind<Tree, null> = t.record("Tree", { leaf: t.i16, children: t.list(t.lazy(() => Tree)) });

const Every = component("Every", {
  flag: t.bool,
  byte: field(t.u8, { default: 7 }),
  small: t.i8,
  short: t.u16,
  signedShort: t.i16,
  word: t.u32,
  signedWord: t.i32,
  long: t.u64,
  signedLong: t.i64,
  huge: t.u128,
  signedHuge: t.i128,
  single: t.f32,
  wide: field(t.f64, { default: 0.25 }),
  text: field(t.string, { default: "hello" }),
  raw: t.bytes,
  friend: t.entity,
  part: t.owned,
  kind: t.prefab,
  mood: field(Mood, { default: "Angry" }),
  shape: Shape,
  maybe: t.option(t.i64),
  triple: t.array(t.u16, 3),
  moods: t.list(Mood),
  scores: t.map(t.string, t.i32),
  at: Vec2,
  tree: Tree,
});
const Body = component("Body", { isSeen: t.bool, at: Vec2, speed: t.array(t.f64, 2) });
const Tag = component("Tag", {});
const Rank = component("Rank", { value: field(t.i32, { index: true }) });
const Purse = component("Purse", { cents: field(t.u32, { default: 5 }) }, { version: 2 });
const OldPurse = component("Purse", { coins: t.f32 }, { former: true });
const Tally = w.resource("Tally", {
  beats: t.u32,
  timer: t.timer,
  states: t.list(t.u8),
  heard: t.list(t.i32),
  counts: t.list(t.u8),
});
const Beat = w.event("Beat", { count: t.u32 });
const Act = w.event(
  "Act",
  { what: t.string, other: t.entity, numbers: t.list(t.i64), words: t.list(t.string) },
  { doc: "Has the probe do one thing to its target, and say what it found." },
);

type Found = (bigint | number | boolean)[];

system("fly", { perRow: true, queries: { bodies: query(mut(Body)).without(Tag) } }, (cx, { bodies }) => {
  bodies.batches((count, { isSeen, at, speed }) => {
    for (let row = 0; row < count; row++) {
      isSeen[row] = 1;
      at.x[row] += speed[0][row] * cx.dt;
      at.y[row] += speed[1][row] * cx.dt;
    }
  });
});

system(
  "churn",
  { stage: "early", ifAny: true, queries: { all: query(mut(Every), w.optionalMut(Kit)) } },
  (_, { all }) => {
    all.forEach((every, kit) => {
      every.text += "!";
      every.signedHuge -= 1n;
      if (kit) kit.corners[1].y += 1;
    });
  },
);

system("watch", { stage: "late", queries: { ranks: query(w.stateOf(Rank)) } }, (cx, { ranks }) => {
  const states = ranks.toArray().map(([state]) => ["existed", "changed", "added", "removed"].indexOf(state));
  cx.setField(WORLD, Tally, "states", states);
});

const any = query(ENTITY);
const tracked = {
  added: any.added(Rank),
  changed: any.changed(Rank),
  removed: any.removed(Rank),
  disabled: any.disabled(Rank),
  present: any.with(Rank).evenDisabled(Rank),
};

system("track", { stage: "late", queries: tracked }, (cx, each) => {
  const counts = Object.values(each).map((one) => one.count());
  cx.setField(WORLD, Tally, "counts", counts);
});

w.group("slow", { every: 2, off: true });

system("stand_in", { stage: "slow" }, () => {
  throw new w.Refusal("a system that is replaced has run");
});

system("pulse", { replaces: "stand_in" }, (cx) => {
  cx.send(WORLD, Beat, { count: cx.tick + 4 * cx.elapsed + 400 * cx.dt });
});

const KINDS: w.ChangeKind[] = ["added", "changed", "removed"];

w.listener("hear", Rank, { only: KINDS }, (cx, changes) => {
  const heard = changes.flatMap(({ kind, before, after }) => [
    KINDS.indexOf(kind),
    before?.value ?? -1,
    after?.value ?? -1,
  ]);
  cx.edit(WORLD, Tally, (tally) => tally.heard.push(...heard));
});

handler("beat", Beat, {}, (cx, { event }) => {
  cx.edit(WORLD, Tally, (tally) => (tally.beats += event.count));
});

handler("echo", Echo, { with: [Counter], without: [Tag] }, (cx, { target }) => {
  cx.edit(target, Counter, (counter) => (counter.n += 100));
});

handler("relay", Baton, { with: [Trace] }, (cx, { target, event }) => {
  const [first, ...route] = event.route;
  if (first !== "js") return "continue";
  console.log("baton in js");
  const isDropped = cx.edit(target, Trace, (trace) => {
    trace.steps.push("js");
    return route.length > 0 ? cx.sendNow(target, Baton, { ...event, route }).outcome === "cancelled" : event.drops;
  });
  return isDropped ? "cancel" : "complete";
});

handler("judge", Act, { after: "act" }, (_, { event }) => (event.what === "vetoed" ? "cancel" : "continue"));

handler("guard", Act, { priority: 1, required: true }, (_, { event }) => {
  if (event.what === "doubted") throw new w.Refusal("the guard has doubts");
});

w.migration(OldPurse, Purse, (old) => ({ cents: old.coins * 100 }));

function filled(friend: w.Entity, kind: w.Prefab): w.ValueOf<typeof Every> {
  return {
    flag: true,
    byte: 255,
    small: -128,
    short: 65535,
    signedShort: -32768,
    word: 2 ** 32 - 1,
    signedWord: -(2 ** 31),
    long: 2n ** 64n - 1n,
    signedLong: -(2n ** 63n),
    huge: 2n ** 128n - 1n,
    signedHuge: -(2n ** 100n),
    single: -1.5,
    wide: 1e300,
    text: "é\0🌱",
    raw: Uint8Array.of(0, 128, 255),
    friend,
    part: w.NONE,
    kind,
    mood: "Calm",
    shape: { tag: "Circle", value: 2.5 },
    maybe: -300n,
    triple: [1, 2, 300],
    moods: ["Angry", "Calm"],
    scores: new Map(Object.entries({ b: -70000, a: 1 })),
    at: { x: 1, y: -2 },
    tree: { leaf: 1, children: [{ leaf: -2, children: [] }] },
  };
}

function spawn(cx: Cx, seven: w.Prefab): Found {
  const first = cx.spawn(Rank.with({ value: -4 }), w.Name.with({ value: "first" }));
  cx.spawnIn(3n, Rank.with({ value: 6 }), Tag);
  const part = cx.spawnPrefab(seven, Rank.with({ value: 9 }));
  const many = cx.spawnPrefabs("seven", 3, 3n);
  cx.add(first, Every, { part });
  const twin = cx.clone(first);
  cx.setField(twin, Rank, "value", 0);
  cx.despawn(many[1]);
  cx.moveTo(many[2], 0n);
  cx.remove(first, w.Name);
  cx.setEnabled(first, Rank, false);
  return [
    cx.find(Rank, "value", 9).length,
    cx.findRange(Rank, "value", { atLeast: -4, below: 6 }).length,
    cx.instancesOf(seven).length,
    cx.getMany(many, Counter).reduce((sum, counter) => sum + (counter?.n ?? 0), 0),
    cx.sectorOf(many[0]) ?? 0,
    String(cx.named("first")) === String(twin),
    cx.ownerOf(part) === first,
    cx.exists(many[1]),
    cx.isEnabled(first, Rank),
    cx.has(first, Rank),
  ];
}

function reflect(cx: Cx, target: w.Target, other: w.Entity, words: string[]): Found {
  const numbers: Found = [];
  for (const type of cx.componentsOf(target)) {
    words.push(type.name);
    if (!type.attributes.has("counted")) continue;
    words.push(...type.fields.map((member) => `${member.name}: ${member.type}`));
    numbers.push(cx.haveEqual(target, other, type));
    numbers.push(cx.hasEnabled(target, type), cx.hasEnabled(other, type));
    cx.copy(target, other, type);
    numbers.push(cx.haveEqual(target, other, type));
  }
  const kit = cx.value(target, cx.findType("anchor:Kit")!)!;
  const long = kit.get("long") as w.Value[];
  words.push((kit.get("colour") as { tag: string }).tag);
  return [...numbers, long.length, long[0] === 3n, cx.types().length];
}

function refusal(attempt: () => unknown): string {
  try {
    attempt();
    return "allowed";
  } catch (error) {
    if (!(error instanceof w.Refusal)) throw error;
    return error.kind === "no-entity" ? "no entity" : error.kind === "denied" ? "denied" : "other";
  }
}

const queries = {
  counters: query(ENTITY, mut(Counter)),
  ranked: query(w.optionalMut(Rank), w.orDefault(Purse), w.isEnabled(Tag)).with(Body),
};

handler("act", Act, { queries }, (cx, { target, event }, { counters, ranked }) => {
  const [{ what, other, words }, seven, numbers] = [event, cx.prefab("seven"), [] as Found];
  switch (what) {
    case "fill":
      cx.set(target, Every, filled(other, seven));
      cx.add(other, Every);
      cx.add(other, Kit);
      break;
    case "copy": {
      const [every, kit] = [cx.get(target, Every)!, cx.get(target, Kit)!];
      numbers.push(every.small, every.signedLong, every.maybe ?? 0, kit.gruf6udfe);
      words.push(every.text);
      cx.set(other, Every, every);
      cx.set(other, Kit, kit);
      break;
    }
    case "optional":
      ranked.forEach((rank, purse, isEnabled) => numbers.push(rank ? rank.value++ : -1, purse.cents, isEnabled));
      break;
    case "bump":
      cx.edit(target, Counter, (counter) => {
        counter.n += 1;
        const { total, sender } = cx.sendNow(target, Bump).event;
        numbers.push(total, counter.n);
        counter.n += 1000;
        words.push(sender);
      });
      break;
    case "bump rows":
      counters.forEach((_, counter) => {
        counter.n += 1;
        cx.sendNow(other, Bump);
        numbers.push(counter.n);
        counter.n += 1000;
      });
      break;
    case "bump columns":
      counters.batches((count, _, { n }) => {
        for (let row = 0; row < count; row++) {
          n[row] += 1;
          cx.sendNow(other, Bump);
          numbers.push(n[row]);
          n[row] += 1000;
        }
      });
      break;
    case "steal":
      counters.forEach((_, counter) => {
        cx.edit(other, Counter, (victim) => {
          victim.n -= 1;
          numbers.push(counters.count());
          counter.n += 10;
        });
      });
      break;
    case "gather":
      counters.forEach((entity, { n }) => (n ? cx.add(entity, Rank, { value: n }) : cx.despawn(entity)));
      numbers.push(counters.count(), counters.inSectors(3n).count(), counters.inSectors().count());
      break;
    case "ask": {
      const reply = cx.sendNow(seven, Bump);
      numbers.push(reply.event.total, reply.outcome === "handled", cx.prefabsWith(Counter).length);
      break;
    }
    case "spawn":
      numbers.push(...spawn(cx, seven));
      break;
    case "bounds": {
      const ranges = [{ above: 0, atMost: 9 }, { atLeast: 0, below: 9 }, { above: 6 }, { atMost: -4 }];
      numbers.push(...ranges.map((ends) => cx.findRange(Rank, "value", ends).length));
      break;
    }
    case "merge": {
      const abroad = cx.spawnPrefabIn(4n, seven);
      cx.mergeSectors(4n, 3n);
      numbers.push(...[[4n], [3n], [0n, 3n]].map((some) => counters.inSectors(...some).count()));
      numbers.push(cx.sectorOf(abroad) ?? 0);
      break;
    }
    case "shutdown":
      cx.shutdown();
      break;
    case "timers":
      cx.sendAfter(0.5, WORLD, Beat, { count: 100 });
      cx.setField(WORLD, Tally, "timer", cx.sendEvery(0.25, WORLD, Beat, { count: 1 }));
      break;
    case "cancel":
      cx.cancel(cx.resource(Tally).timer);
      break;
    case "switch":
      cx.switch("slow", true);
      break;
    case "ranges": {
      const [token, [length, items]] = [cx.tokenOf(target, Trace), cx.readRange(target, Trace, "steps", 1, 9)];
      numbers.push(length, token === cx.tokenOf(target, Trace));
      cx.writeRange(target, Trace, "steps", 0, 2, ["new"]);
      numbers.push(token === cx.tokenOf(target, Trace));
      words.push(...items);
      break;
    }
    case "reflect":
      numbers.push(...reflect(cx, target, other, words));
      break;
    case "random": {
      const rng = cx.rng();
      numbers.push(rng.bits() >> 1n, rng.below(1000), rng.range(0.1, 7.3) * 2 ** 28, rng.forEntity(other).below(1000));
      break;
    }
    case "refused":
      words.push(...[() => cx.add(other, Tag), () => cx.get(target, Secret), () => cx.prefab("nothing")].map(refusal));
      cx.add(target, Tag);
      break;
    case "fail":
    case "crash":
    case "vetoed":
      cx.add(target, Tag);
      console.log("about to", what);
      if (what === "crash") throw new Error("the probe has crashed");
      if (what === "fail") cx.add(target, Tag);
      break;
    default:
      throw new w.Refusal(`there is no act \`${what}\``);
  }
  event.numbers = numbers.map(BigInt);
});
