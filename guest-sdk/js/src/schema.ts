/** Components, events and resources, and their rows. */

import { Reader, Writer } from "./bytes";
import type { Codec, Leaf } from "./codec";
import { type Field, ROLES, type Role, type Schema, listed } from "./contract";
import { type Columns, type Fields, type Values, membersOf, t } from "./fields";
import { Choice, type Member, Named, Struct } from "./named";
import { show } from "./show";

export interface TypeOptions {
  /** Its comment, for other modules' bindings. */
  doc?: string;
  /** The module that owns it, if another does. */
  of?: string;
  /** The most that other modules can be granted. */
  public?: "none" | "read" | "write" | "listen" | "send" | "intercept";
  /** Where it is in its history, for a migration. The default is 1. */
  version?: number;
  /** Makes it an earlier shape of the type with this name, for a migration. */
  former?: boolean;
  /** Any other option is an attribute, which other modules can read. */
  [attribute: string]: string | number | boolean | undefined;
}

declare const ROLE: unique symbol;

/** A declared type, whose values are `V`. */
export interface Declared<V = unknown, R extends Role = Role> {
  readonly [ROLE]: R;
  /** It exists only for the type checker; see `ValueOf`. */
  readonly value: V;
  /** A value with these fields, and the defaults of the rest. */
  make(fields?: Partial<V>): V;
}

/** What `component` gives. Its columns in a batch are `C`. */
export interface Component<V = unknown, C = unknown> extends Declared<V, "component"> {
  /** It exists only for the type checker. */
  readonly columns: C;
  /** As `make`, to be spawned. */
  with(fields?: Partial<V>): Part;
}

/** What `event` gives. */
export type Event<V = unknown> = Declared<V, "event">;
/** What `resource` gives. */
export type Resource<V = unknown> = Declared<V, "resource">;

/** A component with a value, for a spawn. */
export interface Part {
  readonly type: Component;
}

/** What a `Part` is within the SDK. */
export interface EncodedPart extends Part {
  readonly row: Uint8Array;
}

/** Which fields are columns. It cannot be known before all that they refer to has been defined. */
export interface Layout {
  fixed: Member[];
  loose: Member[];
  leaves: Leaf[];
}

export const declared: Type[] = [];

/** What a `Declared` is within the SDK. */
export class Type<V = unknown, C = unknown, R extends Role = Role> implements Declared<V, R> {
  declare readonly [ROLE]: R;
  declare readonly value: V;
  declare readonly columns: C;
  readonly role: R;
  /** Its place in the declaration. */
  readonly index: number;
  readonly struct: Struct<V, unknown>;
  private readonly attributes: object;
  private known?: Layout;

  constructor(role: R, name: string, fields: Fields, { doc = "", of, former, ...attributes }: TypeOptions) {
    if (Object.isFrozen(declared)) throw new TypeError(`\`${name}\` is declared in a run; move it to the top level`);
    this.role = role;
    this.struct = new Struct(of ? `${of}:${name}` : name, doc, membersOf(name, fields));
    this.attributes = attributes;
    this.index = former ? -1 : declared.push(this) - 1;
  }

  make(fields: Partial<V> = {}): V {
    for (const key of Object.keys(fields)) this.member(key);
    return { ...this.struct.zero(), ...fields };
  }

  with(fields: Partial<V> = {}): EncodedPart {
    return { type: this as Component, row: this.toRow(this.make(fields)) };
  }

  get layout(): Layout {
    const { members } = this.struct;
    return (this.known ??= {
      fixed: members.filter((member) => member.kind.leaves()),
      loose: members.filter((member) => !member.kind.leaves()),
      leaves: members.flatMap((member) => member.kind.leaves() ?? []),
    });
  }

  member(key: string): [number, Codec] {
    const { members, name } = this.struct;
    const number = members.findIndex((member) => member.key === key);
    if (number >= 0) return [number, members[number]!.kind];
    throw new TypeError(`\`${name}\` has no field \`${key}\`; it has ${show(members.map((member) => member.key))}`);
  }

  toRow(value: V): Uint8Array {
    const [out, fields] = [new Writer(), value as Record<string, unknown>];
    out.isFixed = true;
    for (const member of this.layout.fixed) this.struct.writeMember(member, fields[member.key], out);
    out.isFixed = false;
    for (const member of this.layout.loose) out.chunk(() => this.struct.writeMember(member, fields[member.key], out));
    return out.done();
  }

  fromRow(row: Uint8Array): V {
    const [from, fields] = [new Reader(row), {} as Record<string, unknown>];
    from.isFixed = true;
    for (const { key, kind } of this.layout.fixed) fields[key] = kind.read(from);
    from.isFixed = false;
    for (const { key, kind } of this.layout.loose) {
      from.skip(4);
      fields[key] = kind.read(from);
    }
    return fields as V;
  }

  schema(): Schema {
    const { name, doc } = this.struct;
    const found = new Map<string, Named<unknown, unknown>>();
    const visit = (kind: Codec): void => {
      if (kind instanceof Named) {
        if (found.get(kind.name) === kind) return;
        if (found.has(kind.name)) throw new TypeError(`\`${name}\` uses two types called \`${kind.name}\`; rename one`);
        found.set(kind.name, kind);
      }
      kind.parts().forEach(visit);
    };
    this.struct.parts().forEach(visit);
    const definitions = [...found.values()].map((it) => {
      return { name: it.name, kind: Number(it instanceof Choice), members: fieldsOf(it), doc: it.doc };
    });
    const [kind, attributes] = [ROLES.indexOf(this.role), listed(this.attributes)];
    return { name, kind, fields: fieldsOf(this.struct), definitions, attributes, doc };
  }
}

function fieldsOf(owner: Named<unknown, unknown>): Field[] {
  return owner.members.map((member) => {
    const [{ name, kind, attributes, doc, initial }, out] = [member, new Writer()];
    if (kind && initial && owner instanceof Struct) owner.writeMember({ ...member, kind }, initial(), out);
    return { name, type: kind?.name ?? "", default: out.done(), attributes, doc };
  });
}

/** Checks a type, which a JavaScript module may have got wrong in any way. */
export function typeOf<V>(type: Declared<V>, ...roles: Role[]): Type<V> {
  if (type instanceof Type && roles.includes(type.role)) return type;
  const found = type instanceof Type ? `the ${type.role} \`${type.struct.name}\`` : show(type);
  throw new TypeError(`expected a type made by \`${roles.join("` or `")}\`, found ${found}`);
}

/** Declares data that entities can have. With no fields it is a tag. */
export function component<F extends Fields>(
  name: string,
  fields: F,
  options: TypeOptions = {},
): Component<Values<F>, Columns<F>> {
  return new Type("component", name, fields, options);
}

/** Declares a message to handlers. */
export function event<F extends Fields>(name: string, fields: F, options: TypeOptions = {}): Event<Values<F>> {
  return new Type("event", name, fields, options);
}

/** Declares data of which the world has one value. */
export function resource<F extends Fields>(name: string, fields: F, options: TypeOptions = {}): Resource<Values<F>> {
  return new Type("resource", name, fields, options);
}

/** What an entity is called. It need not be unique. */
export const Name = component("Name", { value: t.string }, { of: "wardian" });

/** Where an instance of a prefab came from. It is read-only. */
export const PersistenceInfo = component(
  "PersistenceInfo",
  { prefab: t.prefab, parent: t.entity, persisted: t.bool, root: t.bool },
  { of: "wardian" },
);
