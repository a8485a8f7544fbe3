/** `holdfast-a2a/testing`: an agent on the real engine, in memory, with a clock and crashes under the test's control. */

export { watchCalls } from "./crashes/side-effects.ts";
export { type CrashOptions, type CrashReport, type Scenario, testCrashes } from "./crashes/test-crashes.ts";
export { type TestAgent, testAgent } from "./test-agent.ts";
export type { LogEntry, TestOptions } from "./test-server.ts";
