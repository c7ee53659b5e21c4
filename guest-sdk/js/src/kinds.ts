/** The field types, each with its encodings and, if it is fixed, its columns. */

import { type Reader, Writer, utf8, areEqual } from "./bytes";
import type { Attribute } from "./contract";

const MAX_FIXED_SIZE = 256;

export type TypedArray = ArrayBufferView & { [row: number]: unknown };

/** One column. A number of 128 bits takes two items for each row. */
export interface Leaf {
  array: new (buffer: ArrayBufferLike) => TypedArray;
  width: number;
}

/** What generated code is made of: the name of the next column, and a name for any other value. */
export interface Names {
  column(): string;
  constant(value: unknown): string;
}

/** A value that does not fit its type. */
export class Misfit extends TypeError {}

export function show(value: unknown): string {
  const replace = (_: string, inner: unknown): unknown =>
    typeof inner === "bigint" ? `${inner}n` : inner instanceof Map || inner instanceof Set ? [...inner] : inner;
  try {
    if (typeof value === "bigint") return `${value}n`;
    const isData = typeof value === "string" || (typeof value === "object" && !(value instanceof Error));
    return isData ? JSON.stringify(value, replace) : String(value);
  } catch {
    // It holds itself.
    return String(value);
  }
}

/** The type of a field whose values are `V`. `C` is its columns, or `null` if it is not fixed. */
export abstract class Kind<V = unknown, C = unknown> {
  declare readonly value: V;
  declare readonly columns: C;

  abstract get name(): string;
  abstract zero(): V;
  abstract write(value: V, out: Writer): void;
  abstract read(from: Reader): V;

  leaves(): Leaf[] | null {
    return null;
  }

  parts(): Kind[] {
    return [];
  }

  /** Takes its columns, and gives them in the shape of one value. */
  view(next: () => TypedArray): unknown {
    return next();
  }

  /** An expression for the value in row `i`. */
  load(names: Names): string {
    return `${names.column()}[i]`;
  }

  /** Statements that put a value in row `i`. */
  store(value: string, names: Names): string {
    return `${names.column()}[i] = ${value};`;
  }

  /** The old value if it is still right, since the module's code may hold it, or a part of it. */
  renewed(old: V, fresh: V): V {
    return areEqual(this.encoded(old), this.encoded(fresh)) ? old : fresh;
  }

  encoded(value: V): Uint8Array {
    const out = new Writer();
    this.write(value, out);
    return out.done();
  }

  misfit(value: unknown): Misfit {
    return new Misfit(`expected ${this.name}, found ${show(value).slice(0, 80)}`);
  }
}

function withinSize(leaves: Leaf[]): Leaf[] | null {
  return leaves.reduce((size, leaf) => size + leaf.width, 0) <= MAX_FIXED_SIZE ? leaves : null;
}

abstract class Scalar<V, C> extends Kind<V, C> {
  readonly name: string;
  readonly leaf: Leaf;

  constructor(name: string, array: Leaf["array"], width: number) {
    super();
    this.name = name;
    this.leaf = { array, width };
  }

  override leaves(): Leaf[] {
    return [this.leaf];
  }
}

export class Bool extends Scalar<boolean, Uint8Array> {
  zero(): boolean {
    return false;
  }

  write(value: boolean, out: Writer): void {
    if (typeof value !== "boolean") throw this.misfit(value);
    out.u8(Number(value));
  }

  read(from: Reader): boolean {
    return from.u8() !== 0;
  }

  override load(names: Names): string {
    return `${names.column()}[i] !== 0`;
  }

  override store(value: string, names: Names): string {
    return super.store(`${value} ? 1 : 0`, names);
  }
}

export class Float<C> extends Scalar<number, C> {
  zero(): number {
    return 0;
  }

  write(value: number, out: Writer): void {
    if (typeof value !== "number") throw this.misfit(value);
    if (this.leaf.width === 4) out.f32(value);
    else out.f64(value);
  }

  read(from: Reader): number {
    const at = from.skip(this.leaf.width);
    return this.leaf.width === 4 ? from.view.getFloat32(at, true) : from.view.getFloat64(at, true);
  }
}

/** Up to 32 bits. */
export class Int<C> extends Scalar<number, C> {
  private readonly span = 2 ** (8 * this.leaf.width);
  private readonly low = this.name.startsWith("i") ? -this.span / 2 : 0;

  zero(): number {
    return 0;
  }

  write(value: number, out: Writer): void {
    if (!Number.isInteger(value) || value < this.low || value >= this.low + this.span) throw this.misfit(value);
    if (out.isFixed || this.leaf.width === 1) {
      for (let byte = 0; byte < this.leaf.width; byte++) out.u8(value >> (8 * byte));
    } else {
      out.varint(this.low === 0 ? value : value < 0 ? -2 * value - 1 : 2 * value);
    }
  }

  read(from: Reader): number {
    if (from.isFixed || this.leaf.width === 1) {
      let value = 0;
      for (let scale = 1; scale < this.span; scale *= 256) value += from.u8() * scale;
      return value < this.low + this.span ? value : value - this.span;
    }
    const value = from.varint();
    return this.low === 0 ? value : value % 2 ? -(value + 1) / 2 : value / 2;
  }
}

/** 64 or 128 bits. */
export class BigInteger<C> extends Scalar<bigint, C> {
  private readonly bits = 8 * this.leaf.width;
  private readonly isSigned = this.name.startsWith("i");

  private wrap(value: bigint): bigint {
    return this.isSigned ? BigInt.asIntN(this.bits, value) : value & ((1n << BigInt(this.bits)) - 1n);
  }

  zero(): bigint {
    return 0n;
  }

  write(value: bigint, out: Writer): void {
    if (typeof value !== "bigint" || this.wrap(value) !== value) throw this.misfit(value);
    if (!out.isFixed) out.bigVarint(!this.isSigned ? value : value < 0n ? -2n * value - 1n : 2n * value);
    else if (this.bits === 64) out.u64(value);
    else out.u64(value).u64(value >> 64n);
  }

  read(from: Reader): bigint {
    if (from.isFixed) return this.wrap(this.bits === 64 ? from.u64() : from.u64() | (from.u64() << 64n));
    const value = from.bigVarint();
    return this.isSigned ? (value >> 1n) ^ -(value & 1n) : value;
  }

  override load(names: Names): string {
    if (this.bits === 64) return super.load(names);
    const column = names.column();
    return `${names.constant(this)}.wrap(${column}[2 * i] | ${column}[2 * i + 1] << 64n)`;
  }

  override store(value: string, names: Names): string {
    if (this.bits === 64) return super.store(value, names);
    const column = names.column();
    return `${column}[2 * i] = ${value}; ${column}[2 * i + 1] = ${value} >> 64n;`;
  }
}

export class Text extends Kind<string, null> {
  readonly name = "string";

  zero(): string {
    return "";
  }

  write(value: string, out: Writer): void {
    if (typeof value !== "string") throw this.misfit(value);
    const bytes = utf8(value);
    out.varint(bytes.length).bytes(bytes);
  }

  read(from: Reader): string {
    return from.text();
  }
}

export class Bytes extends Kind<Uint8Array, null> {
  readonly name = "bytes";

  zero(): Uint8Array {
    return new Uint8Array();
  }

  write(value: Uint8Array, out: Writer): void {
    if (!(value instanceof Uint8Array)) throw this.misfit(value);
    out.varint(value.length).bytes(value);
  }

  read(from: Reader): Uint8Array {
    return from.take(from.varint()).slice();
  }
}

export function checked<K>(kind: K, place: string): K {
  if (kind instanceof Kind) return kind;
  const choices = "t.bool, a number such as t.f32 or t.u32, t.string, t.bytes, t.entity, t.owned, t.prefab, ";
  const makers = "t.option, t.list, t.array, t.map, t.record, t.enum or t.variant";
  const found = typeof kind === "function" ? kind.name : show(kind);
  throw new TypeError(`${place} is \`${found}\`, which is no type that Wardian can store; use ${choices}${makers}`);
}

abstract class Holder<V, C> extends Kind<V, C> {
  readonly item: Kind;

  constructor(item: Kind) {
    super();
    this.item = checked(item, "the type of an item");
  }

  override parts(): Kind[] {
    return [this.item];
  }
}

export class Option<V> extends Holder<V | null, null> {
  get name(): string {
    return `option<${this.item.name}>`;
  }

  zero(): null {
    return null;
  }

  write(value: V | null, out: Writer): void {
    const isSome = value !== null && value !== undefined;
    out.u8(Number(isSome));
    if (isSome) this.item.write(value, out);
  }

  read(from: Reader): V | null {
    return from.u8() ? (this.item.read(from) as V) : null;
  }
}

export class Some<V> extends Holder<{ some: V }, null> {
  get name(): string {
    return this.item.name;
  }

  zero(): { some: V } {
    return { some: this.item.zero() as V };
  }

  write(value: { some: V }, out: Writer): void {
    this.item.write(value.some, out);
  }

  read(from: Reader): { some: V } {
    return { some: this.item.read(from) as V };
  }
}

export class List<V> extends Holder<V[], null> {
  get name(): string {
    return `list<${this.item.name}>`;
  }

  zero(): V[] {
    return [];
  }

  write(value: V[], out: Writer): void {
    if (!Array.isArray(value)) throw this.misfit(value);
    out.varint(value.length);
    for (const item of value) this.item.write(item, out);
  }

  read(from: Reader): V[] {
    const items: V[] = [];
    for (let left = from.varint(); left > 0; left--) items.push(this.item.read(from) as V);
    return items;
  }
}

export class FixedArray<V, C> extends Holder<V, C> {
  readonly length: number;

  constructor(item: Kind, length: number) {
    super(item);
    this.length = length;
  }

  get name(): string {
    return `array<${this.item.name}, ${this.length}>`;
  }

  private each<T>(make: (at: number) => T): T[] {
    return Array.from({ length: this.length }, (_, at) => make(at));
  }

  zero(): V {
    return this.each(() => this.item.zero()) as V;
  }

  write(value: V, out: Writer): void {
    if (!Array.isArray(value) || value.length !== this.length) throw this.misfit(value);
    for (const item of value) this.item.write(item, out);
  }

  read(from: Reader): V {
    return this.each(() => this.item.read(from)) as V;
  }

  override leaves(): Leaf[] | null {
    const leaves = this.length <= MAX_FIXED_SIZE && this.item.leaves();
    return leaves ? withinSize(this.each(() => leaves).flat()) : null;
  }

  override view(next: () => TypedArray): unknown {
    return this.each(() => this.item.view(next));
  }

  override load(names: Names): string {
    return `[${this.each(() => this.item.load(names)).join(", ")}]`;
  }

  override store(value: string, names: Names): string {
    return this.each((at) => this.item.store(`${value}[${at}]`, names)).join(" ");
  }
}

export class Mapping<K, V> extends Holder<Map<K, V>, null> {
  readonly key: Kind<K>;

  constructor(key: Kind<K>, item: Kind<V>) {
    super(item);
    this.key = checked(key, "the type of a key");
  }

  get name(): string {
    return `map<${this.key.name}, ${this.item.name}>`;
  }

  override parts(): Kind[] {
    return [this.key, this.item];
  }

  zero(): Map<K, V> {
    return new Map();
  }

  write(value: Map<K, V>, out: Writer): void {
    if (!(value instanceof Map)) throw this.misfit(value);
    out.varint(value.size);
    for (const [key, item] of value) {
      this.key.write(key, out);
      this.item.write(item, out);
    }
  }

  read(from: Reader): Map<K, V> {
    const entries = new Map<K, V>();
    for (let left = from.varint(); left > 0; left--) entries.set(this.key.read(from), this.item.read(from) as V);
    return entries;
  }
}

/** Stands for a type that is defined later, so that types can be recursive. */
export class Lazy<V> extends Kind<V, unknown> {
  private readonly get: () => Kind<V>;

  constructor(get: () => Kind<V>) {
    super();
    this.get = get;
  }

  get name(): string {
    return this.get().name;
  }

  zero(): V {
    return this.get().zero();
  }

  write(value: V, out: Writer): void {
    this.get().write(value, out);
  }

  read(from: Reader): V {
    return this.get().read(from);
  }

  override leaves(): Leaf[] | null {
    return this.get().leaves();
  }

  override parts(): Kind[] {
    return [this.get()];
  }

  override view(next: () => TypedArray): unknown {
    return this.get().view(next);
  }

  override load(names: Names): string {
    return this.get().load(names);
  }

  override store(value: string, names: Names): string {
    return this.get().store(value, names);
  }
}

/** A field, or a case of an enum. */
export interface Member<K = Kind> {
  /** What the host calls it, and what the module's code does. */
  name: string;
  key: string;
  kind: K;
  doc: string;
  attributes: Attribute[];
  /** Gives its declared default. */
  initial?: (() => unknown) | undefined;
}

export abstract class Named<V, C> extends Kind<V, C> {
  readonly name: string;
  readonly doc: string;
  abstract readonly members: Member<Kind | null>[];

  constructor(name: string, doc: string) {
    super();
    this.name = name;
    this.doc = doc;
  }

  override parts(): Kind[] {
    return this.members.flatMap((member) => member.kind ?? []);
  }
}

type Fields = Record<string, unknown>;

export class Struct<V, C> extends Named<V, C> {
  readonly members: Member[];

  constructor(name: string, doc: string, members: Member[]) {
    super(name, doc);
    this.members = members;
  }

  zero(): V {
    return Object.fromEntries(this.members.map((it) => [it.key, it.initial ? it.initial() : it.kind.zero()])) as V;
  }

  writeMember({ key, kind }: Member, value: unknown, out: Writer): void {
    try {
      kind.write(value, out);
    } catch (error) {
      throw error instanceof Misfit ? new TypeError(`\`${this.name}.${key}\`: ${error.message}`) : error;
    }
  }

  write(value: V, out: Writer): void {
    if (typeof value !== "object" || !value) throw this.misfit(value);
    for (const member of this.members) this.writeMember(member, (value as Fields)[member.key], out);
  }

  read(from: Reader): V {
    const value: Fields = {};
    for (const { key, kind } of this.members) value[key] = kind.read(from);
    return value as V;
  }

  override leaves(): Leaf[] | null {
    const each = this.members.map((member) => member.kind.leaves());
    return each.every((leaves) => leaves !== null) ? withinSize(each.flat()) : null;
  }

  override view(next: () => TypedArray): unknown {
    return Object.fromEntries(this.members.map(({ key, kind }) => [key, kind.view(next)]));
  }

  override load(names: Names): string {
    return `{${this.members.map(({ key, kind }) => `${JSON.stringify(key)}: ${kind.load(names)}`).join(", ")}}`;
  }

  override store(value: string, names: Names): string {
    return this.members.map(({ key, kind }) => kind.store(property(value, key), names)).join(" ");
  }
}

export function property(object: string, key: string): string {
  return /^[a-z_]\w*$/i.test(key) ? `${object}.${key}` : `${object}[${JSON.stringify(key)}]`;
}

/** An enum. A value is its case's name or, with `isTagged`, `{ tag, value }`. */
export class Choice<V, C> extends Named<V, C> {
  readonly members: Member<Kind | null>[];
  private readonly isTagged: boolean;
  private readonly numbers: Map<unknown, number>;

  constructor(name: string, doc: string, members: Member<Kind | null>[], isTagged: boolean) {
    super(name, doc);
    this.members = members;
    this.isTagged = isTagged;
    this.numbers = new Map(members.map((member, number) => [member.key, number]));
  }

  private make(number: number, data: (kind: Kind) => unknown): V {
    const { key, kind } = this.members[number]!;
    return (!this.isTagged ? key : kind ? { tag: key, value: data(kind) } : { tag: key }) as V;
  }

  private numberOf(value: V): number {
    const number = this.numbers.get(this.isTagged ? (value as Fields | null)?.["tag"] : value);
    if (number === undefined) throw this.misfit(value);
    return number;
  }

  zero(): V {
    return this.make(0, (kind) => kind.zero());
  }

  write(value: V, out: Writer): void {
    const number = this.numberOf(value);
    if (out.isFixed) out.u32(number);
    else out.varint(number);
    this.members[number]!.kind?.write((value as Fields)["value"], out);
  }

  read(from: Reader): V {
    return this.make(from.isFixed ? from.u32() : from.varint(), (kind) => kind.read(from));
  }

  override leaves(): Leaf[] | null {
    return this.parts().length > 0 ? null : [{ array: Uint32Array, width: 4 }];
  }

  override load(names: Names): string {
    return `${names.constant(this)}.make(${super.load(names)})`;
  }

  override store(value: string, names: Names): string {
    return super.store(`${names.constant(this)}.numberOf(${value})`, names);
  }
}
