/** Records and enums. */

import type { Reader, Writer } from "./bytes";
import { Codec, type Leaf, Misfit, type Names, type TypedArray, withinSize } from "./codec";
import type { Attribute } from "./contract";

/** A field, or a case of an enum. */
export interface Member<K = Codec> {
  /** What the host calls it, and what the module's code does. */
  name: string;
  key: string;
  kind: K;
  doc: string;
  attributes: Attribute[];
  /** Gives its declared default. */
  initial?: (() => unknown) | undefined;
}

export abstract class Named<V, C> extends Codec<V, C> {
  readonly name: string;
  readonly doc: string;
  abstract readonly members: Member<Codec | null>[];

  constructor(name: string, doc: string) {
    super();
    this.name = name;
    this.doc = doc;
  }

  override parts(): Codec[] {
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
  readonly members: Member<Codec | null>[];
  private readonly isTagged: boolean;
  private readonly numbers: Map<unknown, number>;

  constructor(name: string, doc: string, members: Member<Codec | null>[], isTagged: boolean) {
    super(name, doc);
    this.members = members;
    this.isTagged = isTagged;
    this.numbers = new Map(members.map((member, number) => [member.key, number]));
  }

  private make(number: number, data: (kind: Codec) => unknown): V {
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
