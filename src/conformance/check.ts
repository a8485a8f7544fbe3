import type { Probe } from "./probe.ts";
import type { Level, Rule } from "./report.ts";

export interface ConformanceCheck extends Rule {
  readonly fix: string;
  /** It passes by returning, and otherwise throws one of the errors of assertions.ts. */
  run(probe: Probe): unknown;
}

function rule(level: Level) {
  return (id: string, section: string, title: string, fix: string, run: ConformanceCheck["run"]): ConformanceCheck => ({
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
