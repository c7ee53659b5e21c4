/** The field types that are made of others, and have no name of their own. */

import type { Reader, Writer } from "./bytes";
import { Codec, type Kind, type Leaf, MAX_FIXED_SIZE, type Names, type TypedArray, codecOf, withinSize } from "./codec";

abstract class Holder<V, C> extends Codec<V, C> {
  readonly item: Codec;

  constructor(item: Kind) {
    super();
    this.item = codecOf(item, "the type of an item");
  }

  override parts(): Codec[] {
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
  readonly key: Codec<K>;

  constructor(key: Kind<K>, item: Kind<V>) {
    super(item);
    this.key = codecOf(key, "the type of a key");
  }

  get name(): string {
    return `map<${this.key.name}, ${this.item.name}>`;
  }

  override parts(): Codec[] {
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
export class Lazy<V> extends Codec<V, unknown> {
  private readonly get: () => Codec<V>;

  constructor(get: () => Kind<V>) {
    super();
    this.get = get as () => Codec<V>;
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

  override parts(): Codec[] {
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
