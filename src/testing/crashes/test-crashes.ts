import type { Agent } from "../../agent/define.ts";
import { type Content, textOf } from "../../protocol/content.ts";
import { isObject } from "../../protocol/decode.ts";
import { type Duration, toMilliseconds } from "../../protocol/duration.ts";
import { checkOptions, hintFor, type KnownOptions } from "../../protocol/options.ts";
import type { Message } from "../../protocol/schema.ts";
import { AGENT_HINTS } from "../../server/options.ts";
import { TEST_OPTIONS, type TestAgent, testAgent } from "../test-agent.ts";
import type { TestOptions } from "../test-server.ts";
import { Comparison, type CrashReport, type Search } from "./comparison.ts";
import { watchRequests } from "./side-effects.ts";
import { currentTrial } from "./trial.ts";

export type { CrashReport };

/** Drives the agent, as any test does. What it returns is compared too. */
export type Scenario = (agent: TestAgent) => unknown;

export interface CrashOptions {
  /** Runs one crash alone, by the name that a failure gives for it. */
  only?: string;
  /** Matches the side effects that may be repeated, and the paths of a result that may differ. */
  ignore?: RegExp;
  /** For how long, in real time, a run may record nothing before it counts as stuck. Three seconds by default. */
  timeout?: Duration;
}

const OPTIONS: KnownOptions<CrashOptions> = { only: true, ignore: true, timeout: true };
const USAGE =
  "testCrashes takes an agent and a message or a scenario, or else a function that starts its agents with testAgent";

/**
 * Runs a durable agent again and again, with a crash before and after each thing that it records. Rejects if a run ends
 * differently from one without a crash, or if a replay repeats a side effect.
 * @example test("survives crashes", () => testCrashes(purchasing, "500 of X-17"));
 */
export function testCrashes(
  agent: Agent,
  scenario: Scenario | Content | Message,
  options?: CrashOptions & TestOptions,
): Promise<CrashReport>;
/** Calls `test` for each run, so its fakes start fresh. Each durable agent that it starts with `testAgent` is crashed. */
export function testCrashes(test: () => unknown, options?: CrashOptions): Promise<CrashReport>;
export async function testCrashes(
  subject: Agent | (() => unknown),
  second?: Scenario | Content | CrashOptions,
  third?: CrashOptions & TestOptions,
): Promise<CrashReport> {
  if (currentTrial()) throw new TypeError("testCrashes cannot be called inside another testCrashes");
  const search = typeof subject === "function" ? ofTest(subject, second) : ofAgent(subject, second, third);
  const stopWatching = watchRequests();
  try {
    return await new Comparison(search).run();
  } finally {
    stopWatching();
  }
}

function ofTest(test: () => unknown, options: unknown = {}): Search {
  if (!isObject(options)) throw new TypeError(`${USAGE}. With a function, the second argument is the options.`);
  checkOptions("testCrashes", options, OPTIONS, hintFor(Object.keys(TEST_OPTIONS), "Give it to testAgent."));
  return searchOf(test, options);
}

function ofAgent(agent: Agent, scenario: unknown, options: CrashOptions & TestOptions = {}): Search {
  if (!isObject(agent) || scenario === undefined) throw new TypeError(USAGE);
  if ("settled" in agent) throw new TypeError("testCrashes takes what defineAgent gives, and not what testAgent gives");
  if (!agent.durable)
    throw new TypeError("testCrashes takes an agent with durable: true. Any other agent's task fails in a crash.");
  checkOptions("testCrashes", options, { ...OPTIONS, ...TEST_OPTIONS }, AGENT_HINTS);
  const { only, ignore, timeout, ...environment } = options;
  const test = (): unknown => {
    const started = testAgent(agent, environment);
    return typeof scenario === "function" ? scenario(started) : sendAlone(started, scenario);
  };
  return searchOf(test, { only, ignore, timeout });
}

function searchOf(test: () => unknown, { only, ignore, timeout = "3s" }: CrashOptions): Search {
  if (only !== undefined && typeof only !== "string") throw new TypeError("only must be the name of a crash");
  if (ignore !== undefined && !(ignore instanceof RegExp)) throw new TypeError("ignore must be a regular expression");
  const ms = toMilliseconds(timeout, "timeout");
  if (!(ms > 0 && ms < 2 ** 31)) throw new RangeError("timeout must be more than 0, and under 24 days");
  const isIgnored = (text: string): boolean => ignore !== undefined && text.search(ignore) >= 0;
  return { test, only, settings: { now: new Date(), timeout: ms, isIgnored, hasBlockedStep: false } };
}

/** The scenario of a message alone: time passes by itself, until the task ends or asks a question. */
async function sendAlone(agent: TestAgent, message: Content): Promise<void> {
  const trial = currentTrial();
  const sending = agent.send(message);
  await trial?.servers[0]?.skipTimeUntil(sending);
  const reply = await sending;
  // An agent that always fails would pass every comparison.
  if (trial?.disturbance || reply.status?.state !== "TASK_STATE_FAILED") return;
  const cause = agent.logs.findLast(({ level }) => level === "error")?.err;
  const reason = cause instanceof Error ? cause.message : textOf(reply);
  throw new Error(`The task failed: ${reason}\nTo test a task that is meant to fail, give a scenario.`, { cause });
}
