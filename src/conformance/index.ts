/** `holdfast-a2a/conformance`: checks any agent against the specification, from outside. */
export type { CheckResult, Finding, Level, Report, Shortfall } from "./report.ts";
export { type CheckOptions, checkAgent } from "./run.ts";
export { type Violation, violationsOf } from "./violations.ts";
