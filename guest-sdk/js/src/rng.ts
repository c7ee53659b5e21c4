import type { Entity } from "./contract";

const MASK = (1n << 64n) - 1n;

function splitMix(key: bigint, position: bigint): bigint {
  let bits = (key + (position + 1n) * 0x9e3779b97f4a7c15n) & MASK;
  bits = ((bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n) & MASK;
  bits = ((bits ^ (bits >> 27n)) * 0x94d049bb133111ebn) & MASK;
  return bits ^ (bits >> 31n);
}

/** Random numbers that repeat with the world's seed, and are the same in every SDK. They are not for secrets. */
export class Rng {
  private readonly key: bigint;
  private drawn = 0n;

  constructor(key: bigint) {
    this.key = key;
  }

  /** A stream that depends on this one's seed and the entity, and not on what has been drawn. */
  forEntity(entity: Entity): Rng {
    return new Rng(splitMix(this.key ^ MASK, entity));
  }

  /** Any 64 bits. */
  bits(): bigint {
    return splitMix(this.key, ++this.drawn);
  }

  /** A whole number from 0 to before `end`, which is below 2³². */
  below(end: number): number {
    return Number(((this.bits() >> 32n) * BigInt(end)) >> 32n);
  }

  /** A number that is evenly spread from `low` to before `high`, with the precision of an `f32`. */
  range(low = 0, high = 1): number {
    const [single, unit] = [Math.fround, Number(this.bits() >> 40n) / 2 ** 24];
    return single(single(low) + single(unit * single(single(high) - single(low))));
  }

  /** True with a probability between 0 and 1. */
  chance(probability: number): boolean {
    return this.range() < Math.fround(probability);
  }
}
