/** The ways in which a check ends early. */
import type { RawExchange } from "./raw-client.ts";
import type { Shortfall } from "./report.ts";

/** The agent broke the check's rule. */
export class CheckFailure extends Error {
  readonly exchange: RawExchange;
  /** Where they are more exact than the check's own. */
  readonly exact?: { section: string; fix: string };

  constructor(exchange: RawExchange, problem: string, exact?: CheckFailure["exact"]) {
    super(problem);
    this.exchange = exchange;
    this.exact = exact;
  }
}

/** The agent gives no chance to make this check. */
export class Skip extends Error {}

/** The agent gives no chance to make this check, or any later one on its interface. */
export class SkipAll extends Skip {
  readonly kind: Shortfall["kind"];

  constructor(kind: SkipAll["kind"], reason: string) {
    super(reason);
    this.kind = kind;
  }
}

export function failUnless(holds: unknown, exchange: RawExchange, problem: string): asserts holds {
  if (!holds) throw new CheckFailure(exchange, problem);
}

export function skipUnless(holds: unknown, reason: string): asserts holds {
  if (!holds) throw new Skip(reason);
}
