/** What a check of an agent gives. All of it is JSON. Its text comes partly from the agent, and is untrusted. */

/** How strongly the specification asks for something. */
export type Level = "MUST" | "SHOULD";

/** One rule of the specification. */
export interface Rule {
  readonly id: string;
  readonly level: Level;
  /** Of the A2A specification 1.0.1, such as `3.1.4`. */
  readonly section: string;
  readonly title: string;
}

/** How an agent broke a rule. Each text is bounded, and holds none of the credentials. */
export interface Finding {
  readonly problem: string;
  readonly sent: string;
  readonly received: string;
  readonly fix: string;
}

export type CheckOutcome =
  | { readonly outcome: "passed" }
  | { readonly outcome: "skipped"; readonly reason: string }
  | ({ readonly outcome: "failed" } & Finding);

/** `target` is `card`, or an interface as its binding, version and address. */
export type CheckResult = Rule & { readonly target: string } & CheckOutcome;

/** Why the checks of an interface could not be finished. */
export interface Shortfall {
  readonly target: string;
  readonly kind: "unreachable" | "credentials" | "timeout";
  readonly reason: string;
}

/** What `checkAgent` found. */
export interface Report {
  readonly agent: string;
  /** `failed` if a MUST is broken, and otherwise `incomplete` if there is a shortfall. */
  readonly verdict: "passed" | "failed" | "incomplete";
  /** `failed` counts broken MUSTs, and `warned` broken SHOULDs. */
  readonly counts: Readonly<Record<"passed" | "failed" | "warned" | "skipped", number>>;
  readonly results: readonly CheckResult[];
  readonly shortfalls: readonly Shortfall[];
  /** The tasks and webhooks that could not be cleaned up. */
  readonly leftBehind: readonly string[];
}

export function reportOf(parts: Omit<Report, "verdict" | "counts">): Report {
  const counts = { passed: 0, failed: 0, warned: 0, skipped: 0 };
  for (const { outcome, level } of parts.results)
    counts[outcome === "failed" && level === "SHOULD" ? "warned" : outcome]++;
  const unbroken = parts.shortfalls.length > 0 ? "incomplete" : "passed";
  return { verdict: counts.failed > 0 ? "failed" : unbroken, counts, ...parts };
}
