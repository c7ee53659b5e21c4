/** Systems, handlers, listeners and migrations. */

import { Cx } from "./context";
import {
  type Attribute,
  CHANGE_KINDS,
  type ChangeKind,
  type Clock,
  type Entity,
  type Flow,
  ROLES,
  type Target,
  listed,
} from "./contract";
import { Query, visitOf } from "./query";
import { Run } from "./run";
import { type Component, type Declared, type Event, type Type, declared, typeOf } from "./schema";
import { convertersOf } from "./table";
import { type Condition, type Conditions, ENTITY, type Item, type Shape, query } from "./terms";

type Shapes = Record<string, Shape>;
type Queries<Q extends Shapes> = { [Key in keyof Q]: Query<Q[Key]["given"]> };

interface Side {
  /** Where it runs in a replicated world. The default is `authority`. */
  runsOn?: "authority" | "replicas" | "both";
}

interface Order extends Side {
  /** Other functions, as `module:name` or by a bare name in this module. */
  before?: string | string[];
  after?: string | string[];
}

export interface GroupOptions extends Order {
  /** A stage, or the name of a group. The default is `update`. */
  stage?: "init" | "collect" | "early" | "update" | "late" | (string & {});
  /** Runs it only in the ticks that this divides. */
  every?: number;
  /** Starts it switched off. */
  off?: boolean;
}

export interface SystemOptions<Q extends Shapes> extends GroupOptions {
  /** Those that it walks, which its body gets under the same keys. */
  queries?: Q;
  /** Another system, whose place it takes. */
  replaces?: string;
  /** Skips it while its first query has no row. */
  ifAny?: boolean;
  /** Promises that the rows of its first query are independent, so that threads can share them. */
  perRow?: boolean;
}

export interface HandlerOptions<Q extends Shapes> extends Order {
  /** Those that it walks, which its body gets under the same keys. */
  queries?: Q;
  /** What the target must have, and must not have. */
  with?: Component[];
  without?: Component[];
  /** Has those two count these even where they are disabled. */
  evenDisabled?: Component[];
  /** Higher runs earlier. */
  priority?: number;
  /** Its failure cancels the event. */
  required?: boolean;
}

export interface ListenerOptions<Q extends Shapes> extends Side {
  /** Those that it walks, which its body gets under the same keys. */
  queries?: Q;
  /** The kinds of change that it wants. The default is all. */
  only?: readonly ChangeKind[];
}

/** An event on its way. */
export interface On<V> {
  /** What it was sent to. */
  readonly target: Target;
  /** A handler with the grant `intercept` may change it. */
  event: V;
}

/** What a commit did to one entity's component. */
export interface Change<V> {
  entity: Entity;
  kind: ChangeKind;
  /** The values on either side of the commit, where there is one. */
  before: V | undefined;
  after: V | undefined;
  /** Whether the entity came or went with its whole sector. */
  withSector: boolean;
}

type Body = (...parameters: never[]) => unknown;

export class Callable {
  private readonly name: string;
  private readonly body: Body;
  private readonly shapes: [string, Conditions][];
  private readonly options: Attribute[];

  constructor(
    name: string,
    { queries = {}, before = [], after = [], ...rest }: Order & { queries?: Shapes },
    body: Body,
  ) {
    if (Object.isFrozen(declared)) throw new TypeError(`\`${name}\` is declared in a run; move it to the top level`);
    if (typeof body !== "function")
      throw new TypeError(`\`${name}\` needs its options, which may be {}, and then a function`);
    const wishes = Object.entries({ before, after }).flatMap(([key, names]) =>
      [names].flat().map((it): Attribute => [key, it]),
    );
    const flags = listed(rest).map(([key, value]): Attribute => [
      key.replace(/[A-Z]/, (it) => `-${it.toLowerCase()}`),
      value,
    ]);
    [this.name, this.body, this.options] = [name, body, [...wishes, ...flags]];
    this.shapes = Object.entries(queries as Record<string, Conditions>);
  }

  declared(): object {
    const queries = this.shapes.map(([, shape]) => {
      // Made now, these are part of every instance.
      visitOf(shape.items.length);
      for (const term of shape.chunks) convertersOf(term.type!);
      return [ENTITY as Condition, ...shape.chunks, ...shape.filters].map((term) => term.declared());
    });
    return { name: this.name, queries, options: this.options };
  }

  call(clock: Clock, ...lead: unknown[]): unknown {
    const run = new Run();
    const queries = Object.fromEntries(this.shapes.map(([key, shape], index) => [key, new Query(run, index, shape)]));
    const returned = this.body(...([new Cx(run, clock), ...lead, queries] as never[]));
    if (returned instanceof Promise)
      throw new TypeError(`\`${this.name}\` is async, and a run cannot wait; use a timer`);
    run.finish();
    return returned;
  }
}

export const systems: { callable: Callable; stage: string }[] = [];
export const handlers: { callable: Callable; type: Type; filter: Conditions }[] = [];
export const listeners: { callable: Callable; type: Type; kinds: number }[] = [];
export const migrations: { before: Type; after: Type; convert(old: unknown): unknown }[] = [];

/** Has the schedule run a function. */
export function system<Q extends Shapes = {}>(
  name: string,
  { stage = "update", replaces, ...options }: SystemOptions<Q>,
  body: (cx: Cx, queries: Queries<Q>) => void,
): void {
  const spelt = { replace: replaces, ...options };
  systems.push({ callable: new Callable(name, spelt, body), stage });
}

/** Adds a group, whose systems are ordered, paced and switched as one. */
export function group(name: string, options: GroupOptions = {}): void {
  system(name, { ...options, group: true } as GroupOptions, () => {});
}

/** Has a function handle the events of one type. */
export function handler<V, Q extends Shapes = {}>(
  name: string,
  event: Event<V>,
  { with: has = [], without = [], evenDisabled = [], ...options }: HandlerOptions<Q>,
  body: (cx: Cx, on: On<V>, queries: Queries<Q>) => Flow | void,
): void {
  const type = typeOf(event, "event");
  const filter = query<Item[]>()
    .with(...has)
    .without(...without)
    .evenDisabled(...evenDisabled) as Conditions;
  handlers.push({ callable: new Callable(name, options, body), type, filter });
}

/** Tells a function, at the end of each stage, what each commit has done to one component. */
export function listener<V, Q extends Shapes = {}>(
  name: string,
  component: Component<V>,
  { only = CHANGE_KINDS, ...options }: ListenerOptions<Q>,
  body: (cx: Cx, changes: Change<V>[], queries: Queries<Q>) => void,
): void {
  const type = typeOf(component, "component");
  const kinds = only.reduce((bits, kind) => bits | (1 << CHANGE_KINDS.indexOf(kind)), 0) >>> 0;
  listeners.push({ callable: new Callable(name, options, body), type, kinds });
}

/** Adds a step in a type's history, from a shape that has `former: true` to one of a higher `version`. */
export function migration<Old, New>(
  before: Declared<Old>,
  after: Declared<New>,
  convert: (old: Old) => NoInfer<New>,
): void {
  migrations.push({ before: typeOf(before, ...ROLES), after: typeOf(after, ...ROLES), convert });
}
