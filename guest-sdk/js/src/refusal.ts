const KINDS = [
  "other",
  "no-entity",
  "no-component",
  "already-present",
  "no-prefab",
  "read-only",
  "limit",
  "not-loaded",
  "wrong-type",
  "out-of-range",
  "ownership",
  "no-system",
  "denied",
] as const;

/** Why the host refused a call. A reason that only a newer host has is `other`. */
export type ErrorKind = (typeof KINDS)[number];

/** Uncaught, this undoes the run and is logged. Any other exception is a fault. */
export class Refusal extends Error {
  /** Why it was refused. */
  readonly kind: ErrorKind;

  constructor(message: string, kind: ErrorKind = "other") {
    super(message);
    this.kind = kind;
  }
}

/** Makes a call that the host may refuse. */
export function ask<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    const { payload } = error as { payload?: { code: number; message: string } };
    throw payload ? new Refusal(payload.message, KINDS[payload.code]) : error;
  }
}
