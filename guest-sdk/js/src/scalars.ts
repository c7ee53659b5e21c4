/** The field types that hold no other. */

import { type Reader, type Writer, utf8 } from "./bytes";
import { Codec, type Leaf, type Names } from "./codec";

abstract class Scalar<V, C> extends Codec<V, C> {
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

export class Text extends Codec<string, null> {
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

export class Bytes extends Codec<Uint8Array, null> {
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
