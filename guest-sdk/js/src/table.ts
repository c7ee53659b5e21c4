/** One component of many entities, as a batch holds it. */

import { Reader, Writer } from "./bytes";
import type { Names, TypedArray } from "./codec";
import { property } from "./named";
import type { Type } from "./schema";

type Convert = (leaves: TypedArray[], loose: unknown[][], objects: unknown[], count: number) => void;

const converters = new Map<Type, [load: Convert, store: Convert]>();

/** A loop that is written for one type takes a fraction of the fuel of one that walks its fields. */
function generate(type: Type, body: (names: Names, loose: () => string) => string): Convert {
  const [constants, counts] = [[] as unknown[], { c: 0, l: 0 }];
  const next = (letter: "c" | "l"): string => `${letter}${counts[letter]++}`;
  const names = { column: () => next("c"), constant: (value: unknown) => `k[${constants.push(value) - 1}]` };
  const statements = body(names, () => next("l"));
  const [leaves, loose] = [type.layout.leaves.map((_, at) => `c${at}`), type.layout.loose.map((_, at) => `l${at}`)];
  const source = `return ([${leaves}], [${loose}], objects, count) => { for (let i = 0; i < count; i++) { ${statements} } }`;
  return new Function("k", source)(constants) as Convert;
}

export function convertersOf(type: Type): [load: Convert, store: Convert] {
  const known = converters.get(type);
  if (known) return known;
  const { members } = type.struct;
  const load = generate(type, (names, loose) => {
    const fields = members.map(({ key, kind }) => {
      return `${JSON.stringify(key)}: ${kind.leaves() ? kind.load(names) : `${loose()}[i]`}`;
    });
    return `objects[i] = {${fields.join(", ")}};`;
  });
  const store = generate(type, (names, loose) => {
    const fields = members.map(({ key, kind }) => {
      return kind.leaves() ? kind.store(property("v", key), names) : `${loose()}[i] = ${property("v", key)};`;
    });
    return `const v = objects[i]; ${fields.join(" ")}`;
  });
  converters.set(type, [load, store]);
  return [load, store];
}

function bytesOf(array: TypedArray): Uint8Array {
  return new Uint8Array(array.buffer);
}

export class Table {
  readonly type: Type;
  readonly count: number;
  /** Empty unless the term is optional. */
  readonly present: Uint8Array;
  /** Copies, since a batch does not align its columns. */
  private readonly leaves: TypedArray[];
  private readonly loose: unknown[][];

  constructor(type: Type, chunk: Uint8Array, count: number, isOptional: boolean) {
    const from = new Reader(chunk);
    this.type = type;
    this.count = count;
    this.present = from.take(isOptional ? count : 0).slice();
    this.leaves = type.layout.leaves.map(({ array, width }) => new array(from.take(count * width).slice().buffer));
    this.loose = type.layout.loose.map(() => []);
    this.decode(from);
  }

  private decode(from: Reader): void {
    const { loose } = this.type.layout;
    for (let row = 0; loose.length > 0 && row < this.count; row++) {
      for (let at = 0; at < loose.length; at++) {
        from.skip(4);
        this.loose[at]![row] = loose[at]!.kind.read(from);
      }
    }
  }

  /** Takes in what `get-many` gives for the same entities. */
  reload(many: Uint8Array): void {
    const from = new Reader(many);
    this.present.set(from.take(this.count).subarray(0, this.present.length));
    for (const leaf of this.leaves) bytesOf(leaf).set(from.take(leaf.byteLength));
    const before = this.loose.map((column) => [...column]);
    this.decode(from);
    this.type.layout.loose.forEach(({ kind }, at) => {
      this.loose[at]!.forEach((fresh, row, column) => (column[row] = kind.renewed(before[at]![row], fresh)));
    });
  }

  view(): object {
    const [leaves, loose] = [[...this.leaves], [...this.loose]];
    const { members } = this.type.struct;
    const fields = members.map(({ key, kind }) => [
      key,
      kind.leaves() ? kind.view(() => leaves.shift()!) : loose.shift(),
    ]);
    return Object.freeze(Object.fromEntries(fields) as object);
  }

  objects(): unknown[] {
    const objects: unknown[] = [];
    convertersOf(this.type)[0](this.leaves, this.loose, objects, this.count);
    return objects;
  }

  optional(objects: unknown[]): unknown[] {
    return objects.map((value, row) => (this.present[row] ? value : undefined));
  }

  store(objects: unknown[]): void {
    convertersOf(this.type)[1](this.leaves, this.loose, objects, this.count);
  }

  chunk(): Uint8Array {
    const [out, { layout, struct }] = [new Writer().bytes(this.present), this.type];
    for (const leaf of this.leaves) out.bytes(bytesOf(leaf));
    for (let row = 0; layout.loose.length > 0 && row < this.count; row++) {
      layout.loose.forEach((member, at) => out.chunk(() => struct.writeMember(member, this.loose[at]![row], out)));
    }
    return out.done();
  }
}
