/** What a check is, and the ways in which one ends early. */
import type { Exchange } from "./line.ts";
import type { Probe } from "./probe.ts";
import type { Level, Rule, Shortfall } from "./report.ts";

export interface Check extends Rule {
  readonly fix: string;
  /** It passes by returning. */
  run(probe: Probe): unknown;
}

function rule(level: Level) {
  return (id: string, section: string, title: string, fix: string, run: Check["run"]): Check => ({
    id,
    level,
    section,
    title,
    fix,
    run,
  });
}
export const must = rule("MUST");
export const should = rule("SHOULD");

export class Fault extends Error {
  readonly exchange: Exchange;
  /** Where they are more exact than the check's own. */
  readonly exact?: { section: string; fix: string };

  constructor(exchange: Exchange, problem: string, exact?: Fault["exact"]) {
    super(problem);
    this.exchange = exchange;
    this.exact = exact;
  }
}

/** The agent gives no chance to make this check. */
export class Skip extends Error {}

/** Nor to make any other. */
export class Halt extends Skip {
  readonly kind: Shortfall["kind"];

  constructor(kind: Halt["kind"], reason: string) {
    super(reason);
    this.kind = kind;
  }
}

export function demand(holds: unknown, exchange: Exchange, problem: string): asserts holds {
  if (!holds) throw new Fault(exchange, problem);
}

export function need(holds: unknown, reason: string): asserts holds {
  if (!holds) throw new Skip(reason);
}
