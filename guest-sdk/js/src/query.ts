/** Walks over a query's rows, or over its columns. */

import host from "wardian:module/host@0.1.0";
import { Reader } from "./bytes";
import { ROW_STATES } from "./contract";
import { ask } from "./refusal";
import { Copy, type Held, type Run, refuseAsync } from "./run";
import { Table } from "./table";
import { type ColumnsOf, type Condition, type Conditions, type Item, type RowOf, TermOp } from "./terms";

class Batch {
  readonly next: bigint;
  readonly count: number;
  readonly entities: BigUint64Array;
  readonly tables = new Map<Condition, Table>();
  readonly codes = new Map<Condition, Uint8Array>();

  constructor(terms: Condition[], data: Uint8Array) {
    const from = new Reader(data);
    this.next = from.u64();
    this.count = from.u32();
    this.entities = new BigUint64Array(from.chunk().slice().buffer);
    for (const term of terms) {
      if (term.hasValues)
        this.tables.set(term, new Table(term.type!, from.chunk(), this.count, term.op > TermOp.write));
      else this.codes.set(term, from.chunk());
    }
  }
}

/** Holds the batch that a loop over columns is at. */
class ColumnWalk implements Held {
  readonly reads: number[];
  readonly writes: number[];
  readonly index: number;
  readonly terms: Condition[];
  batch: Batch | undefined;

  constructor(index: number, shape: Conditions, mayWrite = true) {
    [this.index, this.terms] = [index, shape.chunks];
    this.reads = this.terms.map((term) => term.type!.index);
    this.writes = this.terms.filter((term) => mayWrite && term.writes).map((term) => term.type!.index);
  }

  flush(): void {
    for (const [term, table] of this.batch?.tables ?? []) {
      if (term.writes && this.writes.length > 0)
        ask(() => host.writeBatch(this.index, 1 + this.terms.indexOf(term), table.chunk()));
    }
  }

  refresh(): void {
    const entities = [...(this.batch?.entities ?? [])];
    this.batch?.tables.forEach((table) => table.reload(ask(() => host.getMany(entities, table.type.index))));
  }

  close(): void {
    this.flush();
    this.batch = undefined;
  }
}

/** Holds the objects of a batch. Once they have been flushed early, the rest are fetched one by one. */
class RowWalk extends ColumnWalk {
  at = 0;
  copies: Map<Condition, Copy> | undefined;
  private objects = new Map<Condition, unknown[]>();

  /** Gives a column of values for each item. */
  start(batch: Batch, items: Condition[]): ArrayLike<unknown>[] {
    this.copies = undefined;
    this.objects = new Map([...batch.tables].map(([term, table]) => [term, table.objects()]));
    return items.map((term) => {
      const [objects, codes] = [this.objects.get(term), batch.codes.get(term)];
      if (objects) return term.isNullable ? batch.tables.get(term)!.optional(objects) : objects;
      if (!codes) return batch.entities;
      return Array.from(codes, (code) => (term.op === TermOp.state ? (ROW_STATES[code] ?? "changed") : code !== 0));
    });
  }

  private copy(batch: Batch, isCurrent: boolean): Map<Condition, Copy> {
    const entries = [...this.objects].map(([term, objects]): [Condition, Copy] => {
      const [type, value] = [term.type!, objects[this.at]];
      return [term, new Copy(batch.entities[this.at]!, type, value, term.writes, isCurrent ? type.toRow(value) : null)];
    });
    return new Map(entries);
  }

  private write(batch: Batch): void {
    for (const [term, objects] of this.objects) if (term.writes) batch.tables.get(term)!.store(objects);
    super.flush();
  }

  override flush(): void {
    if (!this.batch) return;
    if (this.copies) return this.copies.forEach((copy) => copy.flush());
    this.write(this.batch);
    this.copies = this.copy(this.batch, true);
  }

  override refresh(): void {
    if (this.batch) this.copies?.forEach((copy) => copy.refresh());
  }

  override close(): void {
    if (this.batch && !this.copies) this.write(this.batch);
    else this.flush();
    this.batch = undefined;
  }

  /** Moves on to a row, and gives its items unless the entity has lost what the query needs. */
  fetch(batch: Batch, at: number, items: Condition[], columns: ArrayLike<unknown>[]): unknown[] | undefined {
    this.flush();
    this.at = at;
    const copies = (this.copies = this.copy(batch, false));
    this.refresh();
    if ([...copies].some(([term, copy]) => !copy.row && term.op <= TermOp.write)) return undefined;
    return items.map((term, place) => {
      const copy = copies.get(term);
      return copy && term.isNullable ? (copy.row ? copy.value : undefined) : columns[place]![at];
    });
  }
}

type Visit = (walk: RowWalk, body: unknown, count: number, ...columns: ArrayLike<unknown>[]) => number;

const visits: Visit[] = [];

/** A loop for so many columns, since spreading them for each row would cost as much as all else. */
export function visitOf(width: number): Visit {
  const names = Array.from({ length: width }, (_, at) => `c${at}`);
  const call = `body(${names.map((name) => `${name}[i]`).join(", ")})`;
  const source = `let i = 0; for (; i < count && !walk.copies; i++) { walk.at = i; ${call}; } return i;`;
  return (visits[width] ??= new Function("walk", "body", "count", ...names, source) as Visit);
}

/** A query within one run. It can be walked any number of times. */
export class Query<Items extends Item[]> {
  private readonly run: Run;
  private readonly index: number;
  private readonly shape: Conditions;
  private readonly sectors: bigint[] | null;

  constructor(run: Run, index: number, shape: Conditions, sectors: bigint[] | null = null) {
    [this.run, this.index, this.shape, this.sectors] = [run, index, shape, sectors];
  }

  /** The same query, over at most 4,096 sectors. */
  inSectors(...sectors: bigint[]): Query<Items> {
    return new Query(this.run, this.index, this.shape, sectors);
  }

  /** Calls `body` with each row, as objects. Changes to them count until it returns. */
  forEach(body: (...row: RowOf<Items>) => void): void {
    refuseAsync(body);
    const [walk, { items }] = [new RowWalk(this.index, this.shape), this.shape];
    this.walk(walk, (batch) => {
      const columns = walk.start(batch, items);
      for (let at = visitOf(items.length)(walk, body, batch.count, ...columns); at < batch.count; at++) {
        const row = walk.fetch(batch, at, items, columns);
        if (row) body(...(row as RowOf<Items>));
      }
    });
  }

  /** Calls `body` with thousands of rows at a time, as typed arrays. This is the fast way. */
  batches(body: (count: number, ...columns: ColumnsOf<Items>) => void): void {
    refuseAsync(body);
    this.walk(new ColumnWalk(this.index, this.shape), (batch) => {
      const columns = this.shape.items.map((term) => {
        const table = batch.tables.get(term);
        if (!table) return batch.codes.get(term) ?? batch.entities;
        return term.op > TermOp.write ? { present: table.present, columns: table.view() } : table.view();
      });
      body(batch.count, ...(columns as ColumnsOf<Items>));
    });
  }

  /** Copies of all rows. Changing one changes nothing in the world. */
  toArray(): RowOf<Items>[] {
    const [walk, { items }, rows] = [new RowWalk(this.index, this.shape, false), this.shape, [] as RowOf<Items>[]];
    this.walk(walk, (batch) => {
      const columns = walk.start(batch, items);
      for (let at = 0; at < batch.count; at++) rows.push(columns.map((column) => column[at]) as RowOf<Items>);
    });
    return rows;
  }

  /** The number of rows. */
  count(): number {
    let rows = 0;
    this.walk(new ColumnWalk(this.index, this.shape, false), (batch) => (rows += batch.count));
    return rows;
  }

  private walk(walk: ColumnWalk, body: (batch: Batch) => void): void {
    const { run, index } = this;
    run.settle(this.shape.filters.map((term) => term.type!.index));
    run.holding(walk, () => {
      run.walks++;
      try {
        let position = 0n;
        do {
          walk.close();
          const batch = new Batch(walk.terms, host.nextBatch(index, position, this.sectors));
          position = batch.next;
          if (batch.count > 0) body((walk.batch = batch));
        } while (position);
      } finally {
        run.walks--;
      }
    });
  }
}
