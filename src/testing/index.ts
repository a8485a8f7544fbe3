/** `holdfast-a2a/testing`: an agent on the real engine, in memory, with a clock and crashes under the test's control. */

import type { Agent } from "../agent/define.ts";
import { idOf } from "../agent/profile.ts";
import { inProcessTransport } from "../bindings/in-process.ts";
import type { HeaderOptions } from "../client/calls/headers.ts";
import type { Client } from "../client/client.ts";
import { createClient } from "../client/create-client.ts";
import type { Limits } from "../engine/settings.ts";
import { type Duration, toMilliseconds } from "../protocol/duration.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import type { StreamResponse, Task } from "../protocol/schema.ts";
import type { Control } from "../server/control.ts";
import { createHost, type Host } from "../server/host.ts";
import { AGENT_HINTS, type Config, configure } from "../server/options.ts";
import { memoryStore } from "../store/memory.ts";
import { expireLease } from "../tasks/transitions.ts";
import { ManualClock } from "./manual-clock.ts";

/** The environment of an agent under test. */
export interface TestOptions extends HeaderOptions {
  /** Where the clock starts. The present by default. */
  now?: Date;
  /** What `task.call` reaches at each address: other agents under test, or any client. No other address is called. */
  peers?: Record<string, Client>;
  limits?: Partial<Limits>;
  /** As for `serve`: without `auth`, every task is listed and any `contextId` has a memory. */
  singleUser?: boolean;
}

/** An entry of the agent's log. A handler's error is in `err`. */
export interface LogEntry {
  readonly level: "info" | "warn" | "error";
  readonly message: string;
  readonly [field: string]: unknown;
}

/** A client of the agent under test, and the controls around it. */
export interface TestAgent extends Omit<Client, "close">, Omit<Control, "rotateWebhookKeys"> {
  /** The time as the agent's tasks see it. */
  now(): Date;
  /** Moves that time on, and lets sleeps, timeouts, retries and deadlines on the way take effect. */
  advance(time: Duration): Promise<void>;
  /** Loses the process with all that it had not committed, and starts another on the same store, with `next` as its code if given. */
  crash(next?: Agent): Promise<void>;
  /** Waits until the task ends or asks a question, and gives it. */
  settled(taskId: string): Promise<Task>;
  /** A client with other credentials. */
  as(options: HeaderOptions): Client;
  /** Posts to a URL that `waitFor` gave out. */
  callback(url: string, value?: unknown): Promise<void>;
  /** What was posted to webhooks. Nothing leaves the process. */
  readonly webhooks: readonly { readonly url: string; readonly event: StreamResponse }[];
  readonly logs: readonly LogEntry[];
  close(): Promise<void>;
}

/** With one process there is nothing to poll for and nobody to take a lease over, so long waits pass in a few steps. */
const RARELY = 24 * 60 * 60 * 1000;
const ORIGIN = "http://agent.test";
const CREDENTIALS: KnownOptions<HeaderOptions> = { token: true, headers: true, extensions: "list" };
const OPTIONS: KnownOptions<TestOptions> = {
  ...CREDENTIALS,
  now: true,
  peers: true,
  limits: true,
  singleUser: "boolean",
};

/** @example const agent = testAgent(purchasing); const task = await agent.send("500 of X-17"); await agent.crash(); */
export function testAgent(agent: Agent, options: TestOptions = {}): TestAgent {
  checkOptions("testAgent", options, OPTIONS, AGENT_HINTS);
  const clock = new ManualClock(options.now?.getTime() ?? Date.now());
  const store = memoryStore({ now: clock.now });
  const logs: LogEntry[] = [];
  const webhooks: { url: string; event: StreamResponse }[] = [];
  const log = (level: LogEntry["level"]) => (fields: object, message: string) =>
    void logs.push({ ...fields, level, message });
  const { limits, singleUser } = options;
  const configOf = (code: Agent): Config =>
    configure({ ...code, connect: undefined }, { limits, singleUser, lease: RARELY });
  let config = configOf(agent);
  const start = (): Host =>
    createHost(config, {
      store,
      clock,
      poll: RARELY,
      stall: 1000,
      origin: () => ORIGIN,
      logger: { info: log("info"), warn: log("warn"), error: log("error") },
      outbound: {
        check: async () => {},
        post: async (url, _headers, body) => webhooks.push({ url: url.href, event: JSON.parse(body) }) && 200,
      },
      async connect(url) {
        const peer = options.peers?.[url];
        if (peer) return peer;
        throw new Error(`The agent calls ${url}, which is not among the peers given to testAgent`);
      },
    });
  let host = start();
  const transport = inProcessTransport(() => host.endpoint);
  const card = host.agents[0]?.card();
  if (!card) throw new TypeError("testAgent takes one agent");
  const as = (credentials: HeaderOptions): Client => {
    checkOptions("as", credentials, CREDENTIALS);
    return createClient({ ...credentials, card, transport });
  };
  const { token, headers, extensions } = options;
  const client = as({ token, headers, extensions });

  return {
    ...client,
    as,
    logs,
    webhooks,
    now: () => new Date(clock.now()),
    advance: (time) => clock.advance(toMilliseconds(time, "The time to advance by")),
    signal: (...args) => host.control.signal(...args),
    authorize: (...args) => host.control.authorize(...args),
    inspect: (taskId) => host.control.inspect(taskId),
    forget: (...args) => host.control.forget(...args),
    close: () => host.close(),

    async crash(next) {
      if (next) config = configOf(next);
      // As with the leases below, a test need not wait for the next process to notice.
      await Promise.all([...host.mounts.map(({ engine }) => engine.handOver()), host.close()]);
      await clock.advance(0);
      const leased = await store.due({
        agent: idOf(agent),
        leased: true,
        horizon: RARELY,
        limit: config.limits.running * 2,
      });
      await store.commit(leased.map(({ id }) => expireLease(id).change));
      host = start();
      await clock.advance(0);
    },

    async settled(id) {
      await clock.advance(0);
      for await (const _ of client.follow(id, { stopAtAnyQuestion: true }));
      return client.getTask({ id });
    },

    async callback(url, value) {
      const text = async (): Promise<string> => JSON.stringify(value) ?? "";
      const header = (name: string): string | undefined => (name === "content-type" ? "application/json" : undefined);
      const { status, body } = await host.route(
        { method: "POST", text, header, signal: new AbortController().signal },
        new URL(url).pathname,
      );
      if (status !== 200) throw new Error(`The callback was refused with ${status}: ${body}`);
    },
  };
}
