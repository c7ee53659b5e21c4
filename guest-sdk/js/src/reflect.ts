/** Types that a module was not built against. */

import type { Reader } from "./bytes";
import type { Codec, Kind } from "./codec";
import { type Field, ROLES, type Role, type Schema } from "./contract";
import { t } from "./fields";

/** A field, or a case of an enum. */
export interface ReflectedMember {
  name: string;
  /** Such as `list<entity>`. Empty for a case that carries nothing. */
  type: string;
  attributes: Map<string, string>;
}

/** A loaded type, as its owner declares it. It lasts for one run, so keep its name. */
export interface ReflectedType {
  /** `module:Name`. */
  name: string;
  /** It is `other` for a kind that only a newer host has. */
  kind: Role | "other";
  fields: ReflectedMember[];
  /** The members of the records and enums that the fields name. */
  definitions: Map<string, ReflectedMember[]>;
  attributes: Map<string, string>;
}

/** Every integer is a `bigint`, a record a `Map` by field, and a case `{ tag, value }`. */
export type Value =
  null | boolean | bigint | number | string | Uint8Array | Value[] | Map<Value, Value> | { tag: string; value: Value };

function members(fields: Field[]): ReflectedMember[] {
  return fields.map(({ name, type, attributes }) => ({ name, type, attributes: new Map(attributes) }));
}

type Handled = ReflectedType & { handle: number };

export function handleOf(type: ReflectedType): number {
  return (type as Handled).handle;
}

export function described(handle: number, schema: Schema): Handled {
  return {
    handle,
    name: schema.name,
    kind: ROLES[schema.kind] ?? "other",
    fields: members(schema.fields),
    definitions: new Map(schema.definitions.map((one) => [one.name, members(one.members)])),
    attributes: new Map(schema.attributes),
  };
}

const value: Kind<Value> = t.lazy(() => ({ read: readValue }) as Codec<Value>);
const inner = t.option(value);
const CASES: Kind<Value>[] = [
  inner,
  t.bool,
  t.u128,
  t.i128,
  t.f64,
  t.string,
  t.bytes,
  t.entity,
  t.prefab,
  t.list(value),
  t.map(value, value),
  t.map(t.string, value),
  t.record("Case", { tag: t.string, value: inner }),
];

export function readValue(from: Reader): Value {
  return (CASES[from.varint()] as Codec<Value>).read(from);
}
