/** The imports of `wardian.wit`. A refusal is thrown, with the contract's error as its `payload`. */
declare module "wardian:module/host@0.1.0" {
  type Bound = { value: Uint8Array; inclusive: boolean } | null;
  type Schema = import("./contract").Schema;
  const host: {
    get(target: bigint, schema: number): Uint8Array | null;
    getMany(entities: bigint[], schema: number): Uint8Array;
    isEnabled(target: bigint, schema: number): boolean;
    ownerOf(entity: bigint): bigint | null;
    sectorOf(entity: bigint): bigint | null;
    find(schema: number, field: number, low: Bound, high: Bound): Iterable<bigint>;
    readRange(target: bigint, schema: number, field: number, start: number, end: number): [number, Uint8Array];
    writeRange(target: bigint, schema: number, field: number, start: number, end: number, items: Uint8Array): void;
    typeToken(schema: number): [bigint, bigint];
    valueToken(target: bigint, schema: number): [bigint, bigint] | null;
    exists(target: bigint): boolean;
    apply(commands: Uint8Array): void;
    reserveIds(count: number): bigint;
    cloneEntity(entity: bigint): bigint;
    sendNow(
      target: bigint,
      schema: number,
      event: Uint8Array,
    ): { outcome: number; event: Uint8Array; failed: string[] };
    nextBatch(query: number, position: bigint, sectors: bigint[] | null): Uint8Array;
    writeBatch(query: number, term: number, data: Uint8Array): void;
    findPrefab(name: string): bigint | null;
    prefabsWith(schema: number): Iterable<bigint>;
    types(): Iterable<number>;
    findType(name: string): number | null;
    componentsOf(target: bigint): Iterable<number>;
    schemaOf(schema: number): Schema;
    getValue(target: bigint, schema: number): Uint8Array | null;
    sender(): string | null;
    random(): bigint;
    log(level: number, message: string): void;
    panicking(message: string): void;
  };
  export default host;
}

/** Each call adds lines to the module's log. As an interface, it merges with that of a browser or of Node.js. */
interface Console {
  error(...values: unknown[]): void;
  warn(...values: unknown[]): void;
  log(...values: unknown[]): void;
  info(...values: unknown[]): void;
  debug(...values: unknown[]): void;
}

declare var console: Console;
