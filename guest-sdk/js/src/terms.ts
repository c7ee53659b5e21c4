/** What a query asks for, and what it gives for each row. */

import type { Entity, RowState } from "./contract";
import { type Component, type Type, indexOf } from "./schema";

export const TermOp = {
  read: 0,
  write: 1,
  with: 2,
  without: 3,
  maybeRead: 4,
  maybeWrite: 5,
  entity: 6,
  added: 7,
  removed: 8,
  changed: 9,
  state: 10,
  disabled: 11,
  enabled: 12,
  evenDisabled: 13,
} as const;

/** A term whose rows are `V`, and whose columns in a batch are `C`. */
export class Term<V = unknown, C = unknown> {
  declare readonly value: V;
  declare readonly columns: C;
  readonly op: number;
  readonly type: Type | undefined;
  /** Whether an absent component is given as `undefined`. */
  readonly isNullable: boolean;

  constructor(op: number, type?: Type, isNullable = false) {
    if (op !== TermOp.entity) indexOf(type!, "component");
    [this.op, this.type, this.isNullable] = [op, type, isNullable];
  }

  get writes(): boolean {
    return this.op === TermOp.write || this.op === TermOp.maybeWrite;
  }

  get hasValues(): boolean {
    return this.op <= TermOp.maybeWrite;
  }

  declared(): { op: number; schema: number } {
    return { op: this.op, schema: this.type?.index ?? 0 };
  }
}

/** The columns of an optional component. An absent one has its defaults. */
export interface Optional<C> {
  /** 1 where the entity has it. */
  present: Uint8Array;
  columns: C;
}

/** The entity's id. */
export const ENTITY = new Term<Entity, BigUint64Array>(TermOp.entity);

/** A component that the query writes. */
export function mut<V, C>(type: Component<V, C>): Term<V, C> {
  return new Term(TermOp.write, type);
}

/** A component that the entity need not have. */
export function optional<V, C>(type: Component<V, C>): Term<Readonly<V> | undefined, Optional<C>> {
  return new Term(TermOp.maybeRead, type, true);
}

/** The same, written where it is present. */
export function optionalMut<V, C>(type: Component<V, C>): Term<V | undefined, Optional<C>> {
  return new Term(TermOp.maybeWrite, type, true);
}

/** A component, with its owner's defaults where the entity has none. */
export function orDefault<V, C>(type: Component<V, C>): Term<Readonly<V>, Optional<C>> {
  return new Term(TermOp.maybeRead, type);
}

/** What has become of a component. It matches those that have it, and those that have lost it. */
export function stateOf(type: Component): Term<RowState, Uint8Array> {
  return new Term(TermOp.state, type);
}

/** Whether a component is enabled. The other terms then count it even where it is not. */
export function isEnabled(type: Component): Term<boolean, Uint8Array> {
  return new Term(TermOp.enabled, type);
}

export type Item = Term | Component;
export type RowOf<Items> = {
  [At in keyof Items]: Items[At] extends Term<infer V> ? V : Readonly<(Items[At] & Item)["value"]>;
};
export type ColumnsOf<Items> = { [At in keyof Items]: (Items[At] & Item)["columns"] };

/** A query as it is declared. Each filter gives a new one. */
export class Shape<Items extends Item[] = Item[]> {
  declare readonly given: Items;
  readonly items: Term[];
  readonly filters: Term[];

  constructor(items: Term[], filters: Term[]) {
    [this.items, this.filters] = [items, filters];
  }

  private and(op: number, types: Component[]): Shape<Items> {
    return new Shape(this.items, [...this.filters, ...types.map((type) => new Term(op, type))]);
  }

  with(...types: Component[]): Shape<Items> {
    return this.and(TermOp.with, types);
  }

  without(...types: Component[]): Shape<Items> {
    return this.and(TermOp.without, types);
  }

  /** Gained since the system last committed. */
  added(...types: Component[]): Shape<Items> {
    return this.and(TermOp.added, types);
  }

  /** Lost, perhaps by a despawn, since the system last committed. */
  removed(...types: Component[]): Shape<Items> {
    return this.and(TermOp.removed, types);
  }

  /** Added or altered since the system last committed. */
  changed(...types: Component[]): Shape<Items> {
    return this.and(TermOp.changed, types);
  }

  /** Disabled, whether present or not. */
  disabled(...types: Component[]): Shape<Items> {
    return this.and(TermOp.disabled, types);
  }

  /** Has the other terms count these even where they are disabled. */
  evenDisabled(...types: Component[]): Shape<Items> {
    return this.and(TermOp.evenDisabled, types);
  }

  /** The terms that have a chunk in a batch, after the entity's id, which always comes first. */
  get chunks(): Term[] {
    return this.items.filter((term) => term !== ENTITY);
  }
}

/** The entities that have some components. A bare component is read. */
export function query<Items extends Item[]>(...items: Items): Shape<Items> {
  const terms = items.map((item) => (item instanceof Term ? item : new Term(TermOp.read, item)));
  return new Shape(terms, []);
}
