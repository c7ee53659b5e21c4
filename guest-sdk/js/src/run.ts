/** Keeps the host in step with what a run holds: its gathered commands, and its working copies. */

import host from "wardian:module/host@0.1.0";
import { Writer, areEqual } from "./bytes";
import { Refusal, ask } from "./refusal";
import type { Type } from "./schema";

export const Op = {
  set: 0,
  add: 1,
  remove: 2,
  spawn: 3,
  despawn: 4,
  send: 5,
  enable: 6,
  move: 7,
  merge: 8,
  setField: 9,
  timer: 10,
  cancel: 11,
  switch: 12,
  shutdown: 13,
} as const;

/** The bytes after which the next command starts another crossing. */
const CROSSING = 1 << 20;
const MOST_IDS = 4096;
const NOTHING = new Uint8Array();

/** Some of the declared types, by index. */
export type Types = readonly number[] | "all";

/** Values that the module's code has in its hands. */
export interface Held {
  readonly reads: readonly number[];
  readonly writes: readonly number[];
  flush(): void;
  refresh(): void;
  close(): void;
}

/** Its promise would be dropped, and with that any exception. */
export function refuseAsync(body: object): void {
  if (body.constructor.name === "AsyncFunction") throw new TypeError("a run cannot wait; remove `async`");
}

export function command(out: Writer, op: number, bits: bigint, schema: number, data: Uint8Array): Writer {
  return out.u8(op).u64(bits).u32(schema).u32(data.length).bytes(data);
}

function overlap(some: readonly number[], others: Types): boolean {
  return others === "all" ? some.length > 0 : some.some((index) => others.includes(index));
}

/** One working copy. */
export class Copy implements Held {
  readonly reads: number[];
  readonly writes: number[];
  readonly value: unknown;
  /** As the host last had it. None if the component is gone. */
  row: Uint8Array | null;
  /** Whether an outer walk or copy writes the type too, perhaps of the same entity. */
  isShared = false;
  private readonly bits: bigint;
  private readonly type: Type;

  constructor(bits: bigint, type: Type, value: unknown, isWritten: boolean, row: Uint8Array | null) {
    [this.bits, this.type, this.value, this.row] = [bits, type, value, row];
    this.reads = [type.index];
    this.writes = isWritten ? this.reads : [];
  }

  private stored(): Uint8Array | null {
    return ask(() => host.get(this.bits, this.type.index));
  }

  flush(): void {
    const row = this.writes.length > 0 && this.row && this.type.toRow(this.value);
    if (!row || areEqual(row, this.row)) return;
    const stored = this.stored();
    if (stored && this.isShared && !areEqual(stored, this.row)) {
      throw new Refusal(`\`${this.type.struct.name}\` was changed through two copies at once; compare the entities`);
    }
    if (stored) ask(() => host.apply(command(new Writer(), Op.set, this.bits, this.type.index, row).done()));
    this.row = row;
  }

  refresh(): void {
    const row = this.stored();
    if (row && !areEqual(row, this.row)) {
      const [value, fresh] = [this.value, this.type.fromRow(row)] as Record<string, unknown>[];
      for (const { key, kind } of this.type.struct.members) value![key] = kind.renewed(value![key], fresh![key]);
    }
    this.row = row;
  }

  close(): void {
    this.flush();
  }
}

export class Run {
  readonly held: Held[] = [];
  walks = 0;
  /** The first refusal of a command whose caller has moved on. */
  private failure: unknown;
  private crossings: Writer[] = [];
  /** The types that the gathered commands write. */
  private touched: number[] = [];
  private nextId = 0n;
  private idsLeft = 0;
  private idsWanted = 1;

  /** A command that `follows` a spawn must cross together with it. */
  put(op: number, bits: bigint, schema = 0, data: Uint8Array = NOTHING, follows = false): void {
    let out = this.crossings.at(-1);
    if (!out || (out.length > CROSSING && !follows)) this.crossings.push((out = new Writer()));
    command(out, op, bits, schema, data);
    const isWrite = op <= Op.remove || op === Op.setField;
    if (isWrite && !follows && !this.touched.includes(schema)) this.touched.push(schema);
  }

  reserve(count: number): bigint {
    if (this.idsLeft < count) {
      const wanted = Math.max(this.idsWanted, count);
      this.nextId = ask(() => host.reserveIds(wanted));
      this.idsLeft = wanted;
      this.idsWanted = Math.min(MOST_IDS, 2 * this.idsWanted);
    }
    this.idsLeft -= count;
    this.nextId += BigInt(count);
    return this.nextId - BigInt(count);
  }

  /** Outside a walk a change is made at once, so that its caller hears of a refusal. */
  change<T>(put: () => T): T {
    if (this.walks > 0) return put();
    this.settle([]);
    const value = put();
    this.apply();
    return value;
  }

  /** Brings the host up to date, as far as reading these types could tell. */
  settle(reads: Types): void {
    try {
      const writers = this.held.filter((held) => overlap(held.writes, reads));
      for (const held of writers) held.flush();
      // One may have written what another holds.
      if (writers.length > 1) for (const held of writers) held.refresh();
      this.apply();
    } catch (error) {
      this.failure ??= error;
      throw error;
    }
  }

  read<T>(types: Types, call: () => T): T {
    this.settle(types);
    return ask(call);
  }

  private apply(): void {
    if (this.crossings.length === 0) return;
    const { crossings, touched } = this;
    [this.crossings, this.touched] = [[], []];
    this.outdating(touched, () => crossings.forEach((crossing) => ask(() => host.apply(crossing.done()))));
  }

  /** Flushes all that a write of these types would outdate, and refreshes it afterwards. */
  private outdating<T>(types: Types, write: () => T): T {
    const stale = this.held.filter((held) => overlap(held.reads, types));
    for (const held of stale) held.flush();
    const value = write();
    for (const held of stale) held.refresh();
    return value;
  }

  write<T>(types: Types, call: () => T): T {
    this.settle(types);
    return this.outdating(types, () => ask(call));
  }

  /** Has `body` run while `held` is kept in step. */
  holding<T>(held: Held, body: () => T): T {
    const isShared = this.held.some((other) => overlap(other.writes, held.writes));
    if (held instanceof Copy) held.isShared = isShared;
    else if (isShared)
      throw new Error("this walk writes what an outer walk or `edit` does; drop its `mut`, and use `edit`");
    this.settle(held.reads);
    for (const other of this.held) if (overlap(other.reads, held.writes)) other.flush();
    this.held.push(held);
    try {
      return body();
    } finally {
      this.held.pop();
      this.outdating(held.writes, () => held.close());
    }
  }

  finish(): void {
    if (this.failure) throw this.failure;
    this.apply();
  }
}
