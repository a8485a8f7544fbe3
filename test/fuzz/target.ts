import type { Inputs } from "./mutations.ts";

export interface Target {
  inputs: Inputs;
  /** The parser. It has to accept every seed. */
  read(input: string): unknown;
  /** The documented errors, as `name: message`. Any other is a fault. */
  refuses?: RegExp;
  /** Throws if what `read` gave is wrong. */
  holds?(output, input: string): unknown;
  /** Inputs that once showed a fault. They run first. */
  cases?: string[];
}

export type Targets = Record<string, Target>;

/** Thrown by a target for an input that a server, or a check in front of the parser, has properly turned away. */
export class Refused extends Error {}

/** The JSON of `seed`, with `json` in place of each value under `key`. */
export function withValue(seed: unknown, key: string, json: string): string {
  return JSON.stringify(seed, (name, value) => (name === key ? "<>" : value)).replaceAll('"<>"', () => json);
}

export const DEEP = "[".repeat(50_000) + "]".repeat(50_000);
/** `URL` would take a minute to put its marks in order. */
export const LONG_HOST = `"https://a${"\u0301\u0323".repeat(300_000)}.test"`;
export const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));
