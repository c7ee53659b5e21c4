/** What every field type has: its encodings and, if it is fixed, its columns. */

import { type Reader, Writer, areEqual } from "./bytes";
import { show } from "./show";

export const MAX_FIXED_SIZE = 256;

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

declare const KIND: unique symbol;

/** The type of a field, from `t`. Its values are `V`, and its columns `C`, or `null` if it is not fixed. */
export interface Kind<V = unknown, C = unknown> {
  readonly [KIND]: true;
  /** These two exist only for the type checker. */
  readonly value: V;
  readonly columns: C;
}

/** What a `Kind` is within the SDK. */
export abstract class Codec<V = unknown, C = unknown> implements Kind<V, C> {
  declare readonly [KIND]: true;
  declare readonly value: V;
  declare readonly columns: C;

  abstract get name(): string;
  abstract zero(): V;
  abstract write(value: V, out: Writer): void;
  abstract read(from: Reader): V;

  leaves(): Leaf[] | null {
    return null;
  }

  parts(): Codec[] {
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

export function withinSize(leaves: Leaf[]): Leaf[] | null {
  return leaves.reduce((size, leaf) => size + leaf.width, 0) <= MAX_FIXED_SIZE ? leaves : null;
}

export function codecOf<V>(kind: Kind<V> | (() => unknown), place: string): Codec<V> {
  if (kind instanceof Codec) return kind;
  const choices = "t.bool, a number such as t.f32 or t.u32, t.string, t.bytes, t.entity, t.owned, t.prefab, ";
  const makers = "t.option, t.list, t.array, t.map, t.record, t.enum or t.variant";
  const found = typeof kind === "function" ? kind.name : show(kind);
  throw new TypeError(`${place} is \`${found}\`, which is no type that Wardian can store; use ${choices}${makers}`);
}
