/** What a query asks for, and what it gives for each row. */

import type { Entity, RowState } from "./contract";
import { type Component, type Type, typeOf } from "./schema";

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

declare const TERM: unique symbol;

/** An item of a query, whose rows are `V` and whose columns in a batch are `C`. */
export interface Term<V = unknown, C = unknown> {
  readonly [TERM]: true;
  /** These two exist only for the type checker. */
  readonly value: V;
  readonly columns: C;
}

/** What a `Term` or a filter is within the SDK. */
export class Condition<V = unknown, C = unknown> implements Term<V, C> {
  declare readonly [TERM]: true;
  declare readonly value: V;
  declare readonly columns: C;
  readonly op: number;
  readonly type: Type | undefined;
  /** Whether an absent component is given as `undefined`. */
  readonly isNullable: boolean;

  constructor(op: number, component?: Component, isNullable = false) {
    const type = op === TermOp.entity ? undefined : typeOf(component!, "component");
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
export const ENTITY: Term<Entity, BigUint64Array> = new Condition(TermOp.entity);

/** A component that the query writes. */
export function mut<V, C>(type: Component<V, C>): Term<V, C> {
  return new Condition(TermOp.write, type);
}

/** A component that the entity need not have. */
export function optional<V, C>(type: Component<V, C>): Term<Readonly<V> | undefined, Optional<C>> {
  return new Condition(TermOp.maybeRead, type, true);
}

/** The same, written where it is present. */
export function optionalMut<V, C>(type: Component<V, C>): Term<V | undefined, Optional<C>> {
  return new Condition(TermOp.maybeWrite, type, true);
}

/** A component, with its owner's defaults where the entity has none. */
export function orDefault<V, C>(type: Component<V, C>): Term<Readonly<V>, Optional<C>> {
  return new Condition(TermOp.maybeRead, type);
}

/** What has become of a component. It matches those that have it, and those that have lost it. */
export function stateOf(type: Component): Term<RowState, Uint8Array> {
  return new Condition(TermOp.state, type);
}

/** Whether a component is enabled. The other terms then count it even where it is not. */
export function isEnabled(type: Component): Term<boolean, Uint8Array> {
  return new Condition(TermOp.enabled, type);
}

export type Item = Term | Component;
export type RowOf<Items> = {
  [At in keyof Items]: Items[At] extends Term<infer V> ? V : Readonly<(Items[At] & Item)["value"]>;
};
export type ColumnsOf<Items> = { [At in keyof Items]: (Items[At] & Item)["columns"] };

/** A query as it is declared. Each filter gives a new one. */
export interface Shape<Items extends Item[] = Item[]> extends Omit<Conditions<Items>, "items" | "filters" | "chunks"> {}

/** What a `Shape` is within the SDK. */
export class Conditions<Items extends Item[] = Item[]> {
  /** It exists only for the type checker. */
  declare readonly given: Items;
  readonly items: Condition[];
  readonly filters: Condition[];

  constructor(items: Condition[], filters: Condition[]) {
    [this.items, this.filters] = [items, filters];
  }

  private and(op: number, types: Component[]): Shape<Items> {
    return new Conditions<Items>(this.items, [...this.filters, ...types.map((type) => new Condition(op, type))]);
  }

  /** The entity has them. */
  with(...types: Component[]): Shape<Items> {
    return this.and(TermOp.with, types);
  }

  /** The entity lacks them. */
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
  get chunks(): Condition[] {
    return this.items.filter((term) => term !== ENTITY);
  }
}

/** The entities that have some components. A bare component is read. */
export function query<Items extends Item[]>(...items: Items): Shape<Items> {
  const terms = items.map((item) => (item instanceof Condition ? item : new Condition(TermOp.read, item as Component)));
  return new Conditions<Items>(terms, []);
}
