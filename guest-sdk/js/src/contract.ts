/** The records and numbers of `wardian.wit`, and the ids that cross it. */

export type Attribute = [string, string];

export interface Field {
  name: string;
  type: string;
  default: Uint8Array;
  attributes: Attribute[];
  doc: string;
}

export interface Schema {
  name: string;
  kind: number;
  fields: Field[];
  definitions: { name: string; kind: number; members: Field[]; doc: string }[];
  attributes: Attribute[];
  doc: string;
}

export interface Clock {
  tick: bigint;
  dt: number;
  elapsed: number;
}

export const ROLES = ["component", "event", "resource"] as const;
export const OUTCOMES = ["unhandled", "handled", "completed", "cancelled"] as const;
export const FLOWS = ["continue", "complete", "cancel"] as const;
export const ROW_STATES = ["existed", "changed", "added", "removed"] as const;
export const CHANGE_KINDS = ["added", "changed", "removed", "enabled", "disabled"] as const;
export const LEVELS = ["error", "warning", "info", "debug"] as const;

export type Role = (typeof ROLES)[number];
/** What became of an event. An outcome that only a newer host has is `handled`. */
export type Outcome = (typeof OUTCOMES)[number];
/** `complete` skips all but the required handlers. `cancel` skips all, and undoes what they did. */
export type Flow = (typeof FLOWS)[number];
/** What has become of a component since the system last committed. An unknown state is `changed`. */
export type RowState = (typeof ROW_STATES)[number];
/** What a commit did to a component. */
export type ChangeKind = (typeof CHANGE_KINDS)[number];
/** How much a line of the log matters. */
export type Level = (typeof LEVELS)[number];

/** An entity, which may be gone. */
export type Entity = bigint;
/** A prefab. It is a target for reads and events too. */
export type Prefab = bigint;
/** A running timer. It can be kept in a `t.timer`. */
export type Timer = bigint;
/** An entity, a prefab or `WORLD`. */
export type Target = bigint;

/** In a field, no entity or prefab. */
export const NONE = 0n;
/** The target that has the resources. */
export const WORLD: Target = -1n;

/** On the wire 0 is the world, so an empty field must not be sent as it is. */
export function toBits(target: Target): bigint {
  if (typeof target !== "bigint") throw new TypeError(`expected an entity, a prefab or WORLD, found ${String(target)}`);
  return target > 0n ? target : target === NONE ? (1n << 63n) - 1n : 0n;
}

export function fromBits(bits: bigint): Target {
  return bits || WORLD;
}

/** Options as attributes. `true` is a flag, and `false` leaves one out. */
export function listed(options: object): Attribute[] {
  const given = Object.entries(options).filter(([, value]) => value !== false && value !== undefined);
  return given.map(([key, value]) => [key, value === true ? "" : String(value)]);
}
