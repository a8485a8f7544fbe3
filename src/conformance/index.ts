export type { CheckResult, Finding, Level, Report, Shortfall } from "./report.ts";
export { type CheckOptions, checkAgent } from "./run.ts";
export { type Violation, violationsOf } from "./violations.ts";
