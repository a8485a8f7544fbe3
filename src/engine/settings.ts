import type { Agent } from "../agent/define.ts";
import type { Client } from "../client/client.ts";
import { WIRE_LIMITS, type WireLimits } from "../protocol/limits.ts";
import type { Store } from "../store/ports/index.ts";
import type { Clock } from "../system/clock.ts";
import type { Logger } from "../system/logger.ts";
import type { Outbound, WebhookEncoder } from "../tasks/context.ts";
import type { Suspects } from "./suspects.ts";
import type { Vault } from "./vault.ts";

/** The bounds on what a host takes on. */
export interface Limits extends WireLimits {
  /**
   * Tasks of one agent that run at once in one process. Further ones wait as SUBMITTED, and their callers take turns. A
   * tenth more may run, for tasks under way whose caller has under half of the places.
   */
  running: number;
  /** Tasks of one agent that wait for a place. Then the callers who have most of them get a retryable error. */
  queued: number;
  /**
   * One task's artifacts together, and each status, step result or annotation alone, in characters of JSON. Past it the
   * task fails.
   */
  outputBytes: number;
  /** One task's log since it last continued as new, in characters of JSON. Past it the task fails. */
  logBytes: number;
  /** The logs of the tasks that one agent has resumed in one process. Past it, tasks with large logs wait their turn. */
  resumedBytes: number;
  /** The logs of the suspended tasks that one agent keeps in one process, to go on without a replay. */
  suspendedBytes: number;
  /** Webhooks on one task. */
  webhooks: number;
  /** Crashes in a row, with no step recorded between them, that a durable task survives. It is given up only if it crashes alone. */
  crashes: number;
  /** Agents in a chain of `task.call`s, after the first. It ends a loop. */
  delegations: number;
  /** Calls by one caller to one agent in one process. Without `auth`, an address counts as a caller. */
  callsPerMinute: number;
  /** Calls from one address that fail to authenticate. Unless set, it is `callsPerMinute`. */
  failuresPerMinute: number;
  /** Streams that one process holds open. */
  streams: number;
  /** Streams that one authenticated caller holds open in one process. */
  streamsPerCaller: number;
}

export const DEFAULT_LIMITS: Readonly<Limits> = {
  ...WIRE_LIMITS,
  running: 1000,
  queued: 10_000,
  outputBytes: 64 * 1024 * 1024,
  logBytes: 512 * 1024 * 1024,
  resumedBytes: 128 * 1024 * 1024,
  suspendedBytes: 64 * 1024 * 1024,
  webhooks: 16,
  crashes: 5,
  delegations: 10,
  callsPerMinute: Infinity,
  failuresPerMinute: Infinity,
  streams: 20_000,
  streamsPerCaller: 1000,
};

/** Everything that an engine is built from. Durations are in milliseconds. */
export interface Settings {
  readonly agent: Agent;
  readonly store: Store;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly outbound: Outbound;
  /** By the version in which a webhook was registered. Any other is posted each event as it is. */
  readonly webhookEncoders?: Readonly<Record<string, WebhookEncoder>>;
  readonly limits: Limits;
  readonly lease: number;
  /** How long finished tasks are kept. For ever, without it. */
  readonly retention?: number;
  /** How often the store is asked for what no hint has announced. Four times a second by default. */
  readonly poll?: number;
  /** Shared by the engines of one process. */
  readonly suspects: Suspects;
  /** Makes a client for `task.call`, unless the agent has its own way. */
  readonly connect: (url: string) => Promise<Client>;
  /** The agent's public address. */
  readonly url: () => string;
  /** Lets a test keep the credentials of waits across a crash. By default they are lost with the process. */
  readonly vault?: Vault;
}
