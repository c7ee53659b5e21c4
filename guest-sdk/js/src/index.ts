/**
 * Write a Wardian module in TypeScript or JavaScript. `docs/typescript.md` is the tutorial.
 *
 * Each run of a system or handler is one transaction. Keep all state in components: the host may
 * discard a module's memory between any two runs, and may repeat a run.
 *
 * What this file exports is the SDK. Whatever else the other files export may change.
 */

// oxlint-disable-next-line triple-slash-reference -- an import cannot declare another module.
/// <reference path="./host.d.ts" />

export type { Kind } from "./codec";
export type { Cx, Reply } from "./context";
export { NONE, WORLD } from "./contract";
export type { ChangeKind, Entity, Flow, Level, Outcome, Prefab, RowState, Target, Timer } from "./contract";
export { type ValueOf, field, t } from "./fields";
export { type Change, type On, group, handler, listener, migration, system } from "./functions";
export type { Query } from "./query";
export type { ReflectedMember, ReflectedType, Value } from "./reflect";
export { Refusal, type ErrorKind } from "./refusal";
export type { Rng } from "./rng";
export { Name, PersistenceInfo, component, event, resource } from "./schema";
export type { Component, Event, Part, Resource } from "./schema";
export { ENTITY, isEnabled, mut, optional, optionalMut, orDefault, query, stateOf } from "./terms";
export type { Shape, Term } from "./terms";
