/** The world, as one run of a function sees it. */

import host from "wardian:module/host@0.1.0";
import { Reader, Writer, areEqual, utf8 } from "./bytes";
import type { Codec } from "./codec";
import { LEVELS, OUTCOMES, WORLD, fromBits, toBits } from "./contract";
import type { Clock, Entity, Level, Outcome, Prefab, Target, Timer } from "./contract";
import { type ReflectedType, type Value, described, handleOf, readValue } from "./reflect";
import { Refusal, ask } from "./refusal";
import { Rng } from "./rng";
import { Copy, Op, type Run, command, refuseAsync } from "./run";
import { Name, PersistenceInfo, Type, typeOf } from "./schema";
import type { Component, EncodedPart, Event, Part, Resource } from "./schema";
import { Table } from "./table";

const IDS_PER_CROSSING = 4096;
const MAX_IDS = 1 << 16;

/** What became of an event that was sent now. */
export interface Reply<V> {
  outcome: Outcome;
  /** As the handlers left it. */
  event: V;
  /** The handlers that faulted or were refused, as `module:name`. */
  failed: string[];
}

type Stored<V = unknown> = Component<V> | Resource<V>;
/** A bare component has its defaults. */
type Parts = (Part | Component)[];

function stored<V>(type: Stored<V>): Type<V> {
  return typeOf(type, "component", "resource");
}

function indexOf(type: Component): number {
  return typeOf(type, "component").index;
}

function bound(kind: Codec, inclusive: unknown, exclusive: unknown): { value: Uint8Array; inclusive: boolean } | null {
  if (inclusive !== undefined && exclusive !== undefined)
    throw new TypeError("a range takes one of `atLeast` and `above`, and one of `atMost` and `below`");
  const end = inclusive === undefined ? exclusive : inclusive;
  return end === undefined ? null : { value: kind.encoded(end), inclusive: exclusive === undefined };
}

/**
 * The transaction of one run. A refused call throws a `Refusal`.
 *
 * Within a walk, changes are gathered until it ends or something is read, and a refusal of one undoes the run.
 */
export class Cx {
  /** The number of this tick, from 1. The `init` stage runs in tick 0. */
  readonly tick: number;
  /** The seconds that this tick covers, or the ticks since this system's last turn. */
  readonly dt: number;
  /** The seconds that the earlier ticks covered. */
  readonly elapsed: number;
  private readonly run: Run;

  constructor(run: Run, clock: Clock) {
    this.run = run;
    this.tick = Number(clock.tick);
    this.dt = clock.dt;
    this.elapsed = clock.elapsed;
  }

  /** Random numbers from this function's own stream under the world's seed. */
  rng(): Rng {
    return new Rng(host.random());
  }

  /** Adds a line to the module's log, as `console.log` does. */
  log(message: string, level: Level = "info"): void {
    host.log(LEVELS.indexOf(level), String(message).toWellFormed());
  }

  /** The module that sent the event which is being handled, unless the game did. */
  sender(): string | undefined {
    return host.sender() ?? undefined;
  }

  private change(op: number, bits: bigint, schema?: number, data?: Uint8Array): void {
    this.run.change(() => this.run.put(op, bits, schema, data));
  }

  private row(target: Target, type: Stored): Uint8Array | null {
    const { index } = stored(type);
    return this.run.read([index], () => host.get(toBits(target), index));
  }

  /** The prefab called `module:name`. A bare name is looked for here, and then in the dependencies. */
  prefab(name: string): Prefab {
    const found = host.findPrefab(name);
    if (found !== null) return found;
    throw new Refusal(`no prefab is called \`${name}\`, or several dependencies have one`, "no-prefab");
  }

  /** The prefabs whose root has a component, ordered by name. */
  prefabsWith(type: Component): Prefab[] {
    return [...ask(() => host.prefabsWith(indexOf(type)))];
  }

  /** Whether an entity lives, or a prefab is loaded. */
  exists(target: Target): boolean {
    return this.run.read([], () => host.exists(toBits(target)));
  }

  /** A copy of a component of an entity or a prefab. To change it, use `edit` or `set`. */
  get<V>(target: Target, type: Component<V>): Readonly<V> | undefined {
    const row = this.row(target, type);
    return row ? stored(type).fromRow(row) : undefined;
  }

  /** Whether an entity or a prefab has a component, enabled or not. */
  has(target: Target, type: Component): boolean {
    return this.row(target, type) !== null;
  }

  /** A copy of one component of each entity, in one call for thousands. */
  getMany<V>(entities: Iterable<Entity>, type: Component<V>): (Readonly<V> | undefined)[] {
    const [all, index, values] = [[...entities], indexOf(type), [] as unknown[][]];
    while (all.length > 0) {
      const ids = all.splice(0, IDS_PER_CROSSING);
      const table = new Table(
        stored(type),
        this.run.read([index], () => host.getMany(ids, index)),
        ids.length,
        true,
      );
      values.push(table.optional(table.objects()));
    }
    return values.flat() as V[];
  }

  /** A copy of the world's value of a resource. */
  resource<V>(type: Resource<V>): Readonly<V> {
    return typeOf(type, "resource").fromRow(this.row(WORLD, type)!);
  }

  /** Lends a component, or with `WORLD` a resource, to `body`. It stays current across `sendNow`. */
  edit<V, T>(target: Target, lent: Stored<V>, body: (value: V) => T): T {
    refuseAsync(body);
    const [type, row] = [stored(lent), this.row(target, lent)];
    if (!row && this.exists(target))
      throw new Refusal(`entity ${target} has no \`${type.struct.name}\``, "no-component");
    if (!row) throw new Refusal(`there is no entity ${target}`, "no-entity");
    const value = type.fromRow(row);
    return this.run.holding(new Copy(toBits(target), type, value, true, row), () => body(value));
  }

  /** Adds or replaces a component or, with `WORLD`, replaces a resource. */
  set<V>(target: Target, type: Stored<V>, value: NoInfer<V>): void {
    this.change(Op.set, toBits(target), stored(type).index, stored(type).toRow(value));
  }

  /** Adds a component that the entity lacks. The fields that are not given have their defaults. */
  add<V>(entity: Entity, type: Component<V>, fields: Partial<NoInfer<V>> = {}): void {
    this.change(Op.add, toBits(entity), indexOf(type), stored(type).with(fields).row);
  }

  /** Removes a component that the entity has. One that ends the run with none is despawned. */
  remove(entity: Entity, type: Component): void {
    this.change(Op.remove, toBits(entity), indexOf(type));
  }

  /** Replaces one field of a component that the entity has, or of a resource. */
  setField<V, K extends keyof V & string>(target: Target, type: Stored<V>, field: K, value: V[K]): void {
    const [index, [number, kind]] = [stored(type).index, stored(type).member(field)];
    this.change(Op.setField, toBits(target), index, new Writer().u32(number).bytes(kind.encoded(value)).done());
  }

  /** Whether the target exists and has not disabled a component, which it need not have. */
  isEnabled(target: Target, type: Component): boolean {
    return this.run.read([], () => host.isEnabled(toBits(target), indexOf(type)));
  }

  /** Sets a component's enabled bit. Queries and handlers take a disabled one for absent. */
  setEnabled(entity: Entity, type: Component, enabled: boolean): void {
    this.change(Op.enable, toBits(entity), indexOf(type), Uint8Array.of(Number(enabled)));
  }

  private make(sector: bigint, prefab: Prefab | string | undefined, count: number, parts: Parts): Entity {
    const bits = prefab === undefined ? 0n : toBits(typeof prefab === "string" ? this.prefab(prefab) : prefab);
    const instances = parts.map((part) => (part instanceof Type ? part.with() : (part as EncodedPart)));
    const indices = instances.map((instance) => indexOf(instance?.type ?? instance));
    return this.run.change(() => {
      const first = this.run.reserve(count);
      this.run.put(Op.spawn, first, 0, new Writer().u64(bits).u64(sector).u64(BigInt(count)).done());
      instances.forEach(({ row }, at) => this.run.put(bits ? Op.set : Op.add, first, indices[at], row, true));
      return first;
    });
  }

  /** Makes an entity, as in `spawn(Oil.with({ seconds: 5 }), Lit)`. */
  spawn(...components: Parts): Entity {
    return this.make(0n, undefined, 1, components);
  }

  /** The same, in a given sector. */
  spawnIn(sector: bigint, ...components: Parts): Entity {
    return this.make(sector, undefined, 1, components);
  }

  /** Makes an instance of a prefab, and returns its root, which gets the overrides. */
  spawnPrefab(prefab: Prefab | string, ...overrides: Parts): Entity {
    return this.make(0n, prefab, 1, overrides);
  }

  /** The same, in a given sector. */
  spawnPrefabIn(sector: bigint, prefab: Prefab | string, ...overrides: Parts): Entity {
    return this.make(sector, prefab, 1, overrides);
  }

  /** Makes many instances of a prefab, far faster than one by one, and returns their roots. */
  spawnPrefabs(prefab: Prefab | string, count: number, sector = 0n): Entity[] {
    const roots: Entity[] = [];
    while (roots.length < count) {
      const more = Math.min(MAX_IDS, count - roots.length);
      for (let id = this.make(sector, prefab, more, []), left = more; left > 0; left--) roots.push(id++);
    }
    return roots;
  }

  /** Copies an entity and all that it owns. References among them lead to the copies. */
  clone(entity: Entity): Entity {
    return this.run.read("all", () => host.cloneEntity(toBits(entity)));
  }

  /** Removes an entity, and at commit what it still owns. */
  despawn(entity: Entity): void {
    this.change(Op.despawn, toBits(entity));
  }

  /** The entity that holds this one in a `t.owned`, or `WORLD` if a resource does. */
  ownerOf(entity: Entity): Target | undefined {
    const owner = this.run.read("all", () => host.ownerOf(toBits(entity)));
    return owner === null ? undefined : fromBits(owner);
  }

  /** The sector of a living entity. */
  sectorOf(entity: Entity): bigint | undefined {
    return this.run.read([], () => host.sectorOf(toBits(entity))) ?? undefined;
  }

  /** Moves an entity that has no owner, with all that it owns. */
  moveTo(entity: Entity, sector: bigint): void {
    this.change(Op.move, toBits(entity), 0, new Writer().u64(sector).done());
  }

  /** Moves all of one sector into another. */
  mergeSectors(sector: bigint, into: bigint): void {
    this.change(Op.merge, sector, 0, new Writer().u64(into).done());
  }

  /** The entities whose field, which needs `index: true`, equals a value. */
  find<V, K extends keyof V & string>(type: Component<V>, field: K, value: V[K]): Entity[] {
    return this.findRange(type, field, { atLeast: value, atMost: value });
  }

  /** The same for a range, either end of which may be left open. They are ordered by value, then id. */
  findRange<V, K extends keyof V & string>(
    type: Component<V>,
    field: K,
    { atLeast, above, atMost, below }: Partial<Record<"atLeast" | "above" | "atMost" | "below", V[K]>>,
  ): Entity[] {
    const [index, [number, kind]] = [indexOf(type), stored(type).member(field)];
    const [low, high] = [bound(kind, atLeast, above), bound(kind, atMost, below)];
    return [...this.run.read([index], () => host.find(index, number, low, high))];
  }

  /** The entities with this `Name`. */
  named(name: string): Entity[] {
    return this.find(Name, "value", name);
  }

  /** The roots of a prefab's living instances. */
  instancesOf(prefab: Prefab | string): Entity[] {
    const members = this.find(PersistenceInfo, "prefab", typeof prefab === "string" ? this.prefab(prefab) : prefab);
    const origins = this.getMany(members, PersistenceInfo);
    return members.filter((_, at) => origins[at]?.root);
  }

  /** The length of a list or bytes field, and those of its items from `start` to before `end` that exist. */
  readRange<V, K extends keyof V & string>(
    target: Target,
    type: Stored<V>,
    field: K,
    start: number,
    end: number,
  ): [number, V[K]] {
    const [index, [number, kind]] = [stored(type).index, stored(type).member(field)];
    const [length, items] = this.run.read([index], () => host.readRange(toBits(target), index, number, start, end));
    return [length, kind.read(new Reader(items)) as V[K]];
  }

  /** Replaces those items with any number of others. */
  writeRange<V, K extends keyof V & string>(
    target: Target,
    type: Stored<V>,
    field: K,
    start: number,
    end: number,
    items: V[K],
  ): void {
    const [index, [number, kind]] = [stored(type).index, stored(type).member(field)];
    this.run.write([index], () => host.writeRange(toBits(target), index, number, start, end, kind.encoded(items)));
  }

  /** Stands for all values of a type. An equal token means equal data, so cache under it. Never store one. */
  token(type: Stored): string {
    const { index } = stored(type);
    return String(this.run.read([index], () => host.typeToken(index)));
  }

  /** The same for one target's value, if it has one. */
  tokenOf(target: Target, type: Stored): string | undefined {
    const { index } = stored(type);
    return this.run.read([index], () => host.valueToken(toBits(target), index))?.join();
  }

  /** Queues an event. It is delivered at the end of this stage, and only if this run commits. */
  send<V>(target: Target, event: Event<V>, fields: Partial<NoInfer<V>> = {}): void {
    const type = typeOf(event, "event");
    this.run.put(Op.send, toBits(target), type.index, type.with(fields).row);
  }

  /** Runs an event's handlers inside this transaction. */
  sendNow<V>(target: Target, event: Event<V>, fields: Partial<NoInfer<V>> = {}): Reply<V> {
    const type = typeOf(event, "event");
    const { row } = type.with(fields);
    const reply = this.run.write("all", () => host.sendNow(toBits(target), type.index, row));
    return { outcome: OUTCOMES[reply.outcome] ?? "handled", event: type.fromRow(reply.event), failed: reply.failed };
  }

  private timer<V>(delay: number, period: number, target: Target, event: Event<V>, fields: Partial<V>): Timer {
    const type = typeOf(event, "event");
    const [{ index }, { row }] = [type, type.with(fields)];
    const timer = this.run.reserve(1);
    this.run.put(Op.timer, toBits(target), index, new Writer().u64(timer).f64(delay).f64(period).bytes(row).done());
    return timer;
  }

  /** Queues an event once so many seconds of the game's time have passed. */
  sendAfter<V>(seconds: number, target: Target, event: Event<V>, fields: Partial<NoInfer<V>> = {}): Timer {
    return this.timer(seconds, -1, target, event, fields);
  }

  /** Queues an event again and again, at most once in a tick, until it is cancelled or its target is gone. */
  sendEvery<V>(seconds: number, target: Target, event: Event<V>, fields: Partial<NoInfer<V>> = {}): Timer {
    return this.timer(seconds, seconds, target, event, fields);
  }

  /** Stops a timer of this module's. One that has ended is left alone. */
  cancel(timer: Timer): void {
    this.run.put(Op.cancel, timer);
  }

  /** Switches a system or group on or off, from the next tick on. */
  switch(system: string, on: boolean): void {
    this.change(Op.switch, 0n, 0, new Writer().u8(Number(on)).bytes(utf8(system)).done());
  }

  /** Asks the game to end after this tick. */
  shutdown(): void {
    this.run.put(Op.shutdown, 0n);
  }

  /** Every loaded type, in load order. */
  types(): ReflectedType[] {
    return [...host.types()].map(reflected);
  }

  /** The type called `module:Name`. */
  findType(name: string): ReflectedType | undefined {
    const handle = host.findType(name);
    return handle === null ? undefined : reflected(handle);
  }

  /** The components of a target that the module may read, or the resources of `WORLD`, ordered by name. */
  componentsOf(target: Target): ReflectedType[] {
    return [...this.run.read([], () => host.componentsOf(toBits(target)))].map(reflected);
  }

  /** A target's value of any type, by field. */
  value(target: Target, type: ReflectedType): Map<string, Value> | undefined {
    const data = this.run.read("all", () => host.getValue(toBits(target), handleOf(type)));
    return data ? (readValue(new Reader(data)) as Map<string, Value>) : undefined;
  }

  /** Whether the target has a component and has not disabled it, as `with` asks. */
  hasEnabled(target: Target, type: ReflectedType): boolean {
    const handle = handleOf(type);
    return this.run.read("all", () => !!host.get(toBits(target), handle) && host.isEnabled(toBits(target), handle));
  }

  /** Whether two targets both lack a component, or have the same bits in it. */
  haveEqual(a: Target, b: Target, type: ReflectedType): boolean {
    const handle = handleOf(type);
    return this.run.read("all", () => areEqual(host.get(toBits(a), handle), host.get(toBits(b), handle)));
  }

  /** Gives an entity the value of a component that another entity, or a prefab, has. */
  copy(from: Target, to: Entity, type: ReflectedType): void {
    const handle = handleOf(type);
    const row = this.run.read("all", () => host.get(toBits(from), handle));
    if (!row) throw new Refusal(`there is no \`${type.name}\` to copy`, "no-component");
    this.run.write("all", () => host.apply(command(new Writer(), Op.set, toBits(to), handle, row).done()));
  }
}

function reflected(handle: number): ReflectedType {
  return described(handle, host.schemaOf(handle));
}
