/** The contract's exports. Only `wardian build` imports this. */

import host from "wardian:module/host@0.1.0";
import { Reader, Writer, areEqual } from "./bytes";
import { CHANGE_KINDS, type Clock, FLOWS, type Flow, LEVELS, type Level, fromBits } from "./contract";
import { type Change, handlers, listeners, migrations, systems } from "./functions";
import { Refusal } from "./refusal";
import { Rng } from "./rng";
import { declared } from "./schema";
import { show } from "./show";

/** From the build: for each line of the bundle, the module's own `file:line`, or nothing for the SDK's. */
declare const WARDIAN_LINES: string[];

/** The host can be called only within a system, a handler or a listener. */
let isInRun = false;
let rng: Rng | undefined;
let declaration: object;

function printer(level: Level): (...values: unknown[]) => void {
  return (...values) => {
    const text = values.map((value) => (typeof value === "string" ? value : show(value))).join(" ");
    if (isInRun) for (const line of text.split("\n")) host.log(LEVELS.indexOf(level), line.toWellFormed());
  };
}

/** The module's own frames, innermost first. */
function frames(error: unknown): string[] {
  const found = (error instanceof Error ? (error.stack ?? "") : "").matchAll(/at (.*) \(.*user\.js:(\d+)/g);
  return [...found].flatMap(([, name, line]) => {
    const place = WARDIAN_LINES[Number(line) - 1];
    return place ? [`${name} (${place})`] : [];
  });
}

function guarded<T>(mayCall: boolean, body: () => T): T {
  [isInRun, rng] = [mayCall, undefined];
  try {
    return body();
  } catch (error) {
    // A thrown string is the export's error, and anything else a trap.
    if (error instanceof Refusal) throw [error.message, ...frames(error).slice(0, 1)].join(", in ").toWellFormed();
    host.panicking([show(error), ...frames(error), ""].join("\n\tat ").toWellFormed());
    throw undefined;
  } finally {
    isInRun = false;
  }
}

/** Runs the module's top level during the build, so that a mistake is found there and no instance pays for it. */
export function prepare(load: () => void): void {
  const [error, warn, log, debug] = [printer("error"), printer("warning"), printer("info"), printer("debug")];
  globalThis.console = { error, warn, log, info: log, debug };
  Object.assign(Error, { stackTraceLimit: 48 });
  // The engine's own generator would be state in the module's memory.
  Math.random = () => Number((rng ??= new Rng(isInRun ? host.random() : 0n)).bits() >> 11n) / 2 ** 53;
  try {
    load();
    declaration = {
      schemas: Object.freeze(declared).map((type) => type.schema()),
      systems: systems.map(({ callable, stage }) => ({ function: callable.declared(), stage })),
      handlers: handlers.map(({ callable, type, filter }) => {
        return { function: callable.declared(), event: type.index, filter: filter.filters.map((it) => it.declared()) };
      }),
      listeners: listeners.map(({ callable, type, kinds }) => ({
        function: callable.declared(),
        component: type.index,
        kinds,
      })),
      migrations: migrations.map(({ before, after }) => ({ before: before.schema(), after: after.schema() })),
    };
  } catch (cause) {
    // The build shows what lies between the marks.
    throw new Error(`<<<${[show(cause), ...frames(cause)].join("\n    at ")}>>>`, { cause });
  }
}

export const guest = {
  describe: (): object => declaration,

  runSystem(index: number, clock: Clock): void {
    guarded(true, () => systems[index]!.callable.call(clock));
  },

  runHandler: (index: number, clock: Clock, target: bigint, row: Uint8Array): object =>
    guarded(true, () => {
      const { callable, type } = handlers[index]!;
      const on = { target: fromBits(target), event: type.fromRow(row) };
      const returned = callable.call(clock, on);
      // An arrow function with no braces returns whatever it did last.
      const flow = typeof returned === "string" ? FLOWS.indexOf(returned as Flow) : 0;
      if (flow < 0) throw new TypeError(`expected a handler to return one of ${show(FLOWS)}, found ${show(returned)}`);
      const event = type.toRow(on.event);
      return { flow, event: areEqual(event, row) ? null : event };
    }),

  runListener(index: number, clock: Clock, data: Uint8Array): void {
    guarded(true, () => {
      const [{ callable, type }, from, changes] = [listeners[index]!, new Reader(data), [] as Change<unknown>[]];
      while (from.at < data.length) {
        const [entity, kind, flags] = [from.u64(), CHANGE_KINDS[from.u8()]!, from.u8()];
        const [before, after] = [1, 2].map((bit) => (flags & bit ? type.fromRow(from.chunk()) : undefined));
        changes.push({ entity, kind, before, after, withSector: (flags & 4) !== 0 });
      }
      callable.call(clock, changes);
    });
  },

  migrate: (index: number, rows: Uint8Array): Uint8Array =>
    guarded(false, () => {
      const [{ before, after, convert }, from, out] = [migrations[index]!, new Reader(rows), new Writer()];
      while (from.at < rows.length) out.chunk(() => out.bytes(after.toRow(convert(before.fromRow(from.chunk())))));
      return out.done();
    }),
};
