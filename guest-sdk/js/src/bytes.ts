/** Reading and writing the contract's bytes. */

declare function escape(text: string): string;
declare function unescape(text: string): string;

/** A call takes only so many arguments. */
const CHARACTERS_PER_CALL = 8192;

export class Reader {
  readonly data: Uint8Array;
  readonly view: DataView;
  at = 0;
  /** Whether numbers are a row's leaves, and not postcard. */
  isFixed = false;

  constructor(data: Uint8Array) {
    this.data = data;
    this.view = new DataView(data.buffer, data.byteOffset, data.length);
  }

  /** Moves past some bytes, and gives their place. */
  skip(count: number): number {
    this.at += count;
    return this.at - count;
  }

  take(count: number): Uint8Array {
    return this.data.subarray(this.skip(count), this.at);
  }

  u8(): number {
    return this.view.getUint8(this.at++);
  }

  u32(): number {
    return this.view.getUint32(this.skip(4), true);
  }

  u64(): bigint {
    return this.view.getBigUint64(this.skip(8), true);
  }

  chunk(): Uint8Array {
    return this.take(this.u32());
  }

  varint(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.u8();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  bigVarint(): bigint {
    for (let value = 0n, shift = 0n; ; shift += 7n) {
      const byte = this.u8();
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
  }

  // QuickJS has no `TextDecoder`, and this way the work is done in its own code.
  text(): string {
    const bytes = this.take(this.varint());
    let raw = "";
    for (let at = 0; at < bytes.length; at += CHARACTERS_PER_CALL) {
      raw += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + CHARACTERS_PER_CALL));
    }
    return decodeURIComponent(escape(raw));
  }
}

export class Writer {
  data = new Uint8Array(64);
  view = new DataView(this.data.buffer);
  length = 0;
  isFixed = false;

  /** Adds room for some bytes, and gives their place. It may replace `data` and `view`. */
  grow(count: number): number {
    this.length += count;
    if (this.length > this.data.length) {
      const larger = new Uint8Array(2 * this.length);
      larger.set(this.data);
      this.data = larger;
      this.view = new DataView(larger.buffer);
    }
    return this.length - count;
  }

  bytes(bytes: Uint8Array): this {
    const at = this.grow(bytes.length);
    this.data.set(bytes, at);
    return this;
  }

  u8(value: number): this {
    const at = this.grow(1);
    this.data[at] = value;
    return this;
  }

  u32(value: number): this {
    const at = this.grow(4);
    this.view.setUint32(at, value, true);
    return this;
  }

  u64(value: bigint): this {
    const at = this.grow(8);
    this.view.setBigUint64(at, value, true);
    return this;
  }

  f32(value: number): this {
    const at = this.grow(4);
    this.view.setFloat32(at, value, true);
    return this;
  }

  f64(value: number): this {
    const at = this.grow(8);
    this.view.setFloat64(at, value, true);
    return this;
  }

  chunk(write: () => void): void {
    const at = this.grow(4);
    write();
    this.view.setUint32(at, this.length - at - 4, true);
  }

  varint(value: number): this {
    for (; value > 127; value = Math.floor(value / 128)) this.u8((value % 128) + 128);
    return this.u8(value);
  }

  bigVarint(value: bigint): this {
    for (; value > 127n; value >>= 7n) this.u8(Number(value & 127n) + 128);
    return this.u8(Number(value));
  }

  done(): Uint8Array {
    return this.data.slice(0, this.length);
  }
}

export function utf8(text: string): Uint8Array {
  const raw = unescape(encodeURIComponent(text.toWellFormed()));
  const bytes = new Uint8Array(raw.length);
  for (let at = 0; at < raw.length; at++) bytes[at] = raw.charCodeAt(at);
  return bytes;
}

export function areEqual(a: Uint8Array | null, b: Uint8Array | null): boolean {
  return a && b ? a.length === b.length && a.every((byte, at) => byte === b[at]) : a === b;
}
