/** How a module spells the types of its fields. */

import { Reader } from "./bytes";
import { type Codec, type Kind, codecOf } from "./codec";
import { FixedArray, Lazy, List, Mapping, Option, Some } from "./containers";
import { listed } from "./contract";
import { Choice, type Member, Struct } from "./named";
import { BigInteger, Bool, Bytes, Float, Int, Text } from "./scalars";

export interface FieldOptions<V> {
  /** Without one it is zero, empty or the first case. */
  default?: V;
  /** Its comment, for other modules' bindings. */
  doc?: string;
  /** What the host calls it, if not its key. */
  name?: string;
  /** Lets `find` look entities up by it. */
  index?: boolean;
  /** Its name in an earlier version. */
  was?: string;
  /** Any other option is an attribute, which other modules can read. */
  [attribute: string]: unknown;
}

export interface Field<K> {
  kind: K;
  options: FieldOptions<unknown>;
}

/** Gives a field a default, a doc or attributes. */
export function field<K extends Kind>(kind: K, options: FieldOptions<K["value"]>): Field<K> {
  return { kind, options };
}

export type Fields = Record<string, Kind | Field<Kind>>;
type KindOf<F> = F extends Kind ? F : F extends Field<infer K extends Kind> ? K : never;
export type Values<F extends Fields> = { [Key in keyof F]: KindOf<F[Key]>["value"] };
/** The type of the values of a component, an event, a resource or a field. */
export type ValueOf<T extends { value: unknown }> = T["value"];

type ColumnsOf<F extends Fields> = { [Key in keyof F]: KindOf<F[Key]>["columns"] };
type RecordColumns<F extends Fields> = null extends ColumnsOf<F>[keyof F] ? null : ColumnsOf<F>;
/** A typed array for each number of a fixed field, and an array of values for any other field. */
export type Columns<F extends Fields> = {
  readonly [Key in keyof F]: ColumnsOf<F>[Key] extends null ? Values<F>[Key][] : ColumnsOf<F>[Key];
};

type Tuple<V, N extends number, Made extends V[] = []> = Made["length"] extends N
  ? Made
  : Made["length"] extends 16
    ? V[]
    : Tuple<V, N, [...Made, V]>;

type Cases = Record<string, Kind | Field<Kind> | null>;
type Tagged<C extends Cases> = {
  [Tag in keyof C]: C[Tag] extends null ? { tag: Tag } : { tag: Tag; value: KindOf<C[Tag]>["value"] };
}[keyof C];

export function membersOf(owner: string, fields: Fields): Member[] {
  return Object.entries(fields).map(([key, given]) => {
    const isField = typeof given === "object" && given !== null && "options" in given;
    const kind = codecOf(isField ? given.kind : given, `the type of \`${owner}.${key}\``);
    const { default: initial, doc = "", name = key, ...attributes } = isField ? given.options : ({} as FieldOptions<0>);
    // Each value must get a copy of its own.
    const copy = typeof initial === "object" ? () => kind.read(new Reader(kind.encoded(initial))) : () => initial;
    return { name, key, kind, doc, attributes: listed(attributes), initial: initial === undefined ? undefined : copy };
  });
}

function emptyCase(name: string): Member<null> {
  return { name, key: name, kind: null, doc: "", attributes: [] };
}

/** The field types. An integer of 64 bits or more is a `bigint`, and so is an id. */
export const t = {
  bool: new Bool("bool", Uint8Array, 1) as Kind<boolean, Uint8Array>,
  u8: new Int("u8", Uint8Array, 1) as Kind<number, Uint8Array>,
  u16: new Int("u16", Uint16Array, 2) as Kind<number, Uint16Array>,
  u32: new Int("u32", Uint32Array, 4) as Kind<number, Uint32Array>,
  u64: new BigInteger("u64", BigUint64Array, 8) as Kind<bigint, BigUint64Array>,
  /** Its column has the low and the high half of each value. */
  u128: new BigInteger("u128", BigUint64Array, 16) as Kind<bigint, BigUint64Array>,
  i8: new Int("i8", Int8Array, 1) as Kind<number, Int8Array>,
  i16: new Int("i16", Int16Array, 2) as Kind<number, Int16Array>,
  i32: new Int("i32", Int32Array, 4) as Kind<number, Int32Array>,
  i64: new BigInteger("i64", BigInt64Array, 8) as Kind<bigint, BigInt64Array>,
  i128: new BigInteger("i128", BigUint64Array, 16) as Kind<bigint, BigUint64Array>,
  f32: new Float("f32", Float32Array, 4) as Kind<number, Float32Array>,
  f64: new Float("f64", Float64Array, 8) as Kind<number, Float64Array>,
  string: new Text() as Kind<string, null>,
  bytes: new Bytes() as Kind<Uint8Array, null>,
  /** A reference, which may dangle. */
  entity: new BigInteger("entity", BigUint64Array, 8) as Kind<bigint, BigUint64Array>,
  /** An entity that is part of this one, and is despawned, cloned and moved with it. */
  owned: new BigInteger("owned-entity", BigUint64Array, 8) as Kind<bigint, BigUint64Array>,
  /** What `sendAfter` and `sendEvery` give. */
  timer: new BigInteger("u64", BigUint64Array, 8) as Kind<bigint, BigUint64Array>,
  /** A prefab, or `NONE`. */
  prefab: new BigInteger("prefab", BigUint64Array, 8) as Kind<bigint, BigUint64Array>,

  /** A value, or `null`. */
  option: <V>(item: Kind<V>): Kind<V | null, null> => new Option<V>(item),
  /** Tells the outer of two options from the inner, as in `t.option(t.some(t.option(t.u8)))`. */
  some: <V>(item: Kind<V | null>): Kind<{ some: V | null }, null> => new Some(item),
  /** Any number of items. */
  list: <V>(item: Kind<V>): Kind<V[], null> => new List<V>(item),
  /** Just so many items. Past 256 bytes it is not fixed, whatever the type of its columns says. */
  array: <V, C, N extends number>(
    item: Kind<V, C>,
    length: N,
  ): Kind<Tuple<V, N>, C extends null ? null : Tuple<C, N>> => new FixedArray(item, length),
  /** Keys and their values. It keeps its order. */
  map: <K, V>(key: Kind<K>, value: Kind<V>): Kind<Map<K, V>, null> => new Mapping(key, value),
  /** A type that is defined later, or is the one being defined. */
  lazy: <V>(get: () => Kind<V>): Kind<V> => new Lazy(get),

  /** An object with these fields. */
  record: <F extends Fields>(name: string, fields: F, doc = ""): Kind<Values<F>, RecordColumns<F>> =>
    new Struct(name, doc, membersOf(name, fields)),
  /** Its values are the names of its cases, and its column has their numbers. */
  enum: <const Case extends string>(name: string, cases: readonly Case[], doc = ""): Kind<Case, Uint32Array> =>
    new Choice(name, doc, cases.map(emptyCase), false),
  /** An enum whose values are `{ tag, value }`. A case that carries nothing is `null`. */
  variant: <C extends Cases>(name: string, cases: C, doc = ""): Kind<Tagged<C>, null> => {
    const member = ([tag, data]: [string, Cases[string]]): Member<Codec | null>[] =>
      data === null ? [emptyCase(tag)] : membersOf(name, { [tag]: data });
    return new Choice(name, doc, Object.entries(cases).flatMap(member), true);
  },
};
