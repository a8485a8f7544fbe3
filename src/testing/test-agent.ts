import type { Agent } from "../agent/define.ts";
import type { HeaderOptions } from "../client/calls/headers.ts";
import type { Client } from "../client/client.ts";
import { createClient } from "../client/create-client.ts";
import { type Duration, toMilliseconds } from "../protocol/duration.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import type { StreamResponse, Task } from "../protocol/schema.ts";
import type { Control } from "../server/control.ts";
import { AGENT_HINTS } from "../server/options.ts";
import { CrashingServer } from "./crashes/crashing-server.ts";
import { withCallsNoted } from "./crashes/side-effects.ts";
import { currentTrial } from "./crashes/trial.ts";
import { type LogEntry, type TestOptions, TestServer } from "./test-server.ts";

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

const CREDENTIALS: KnownOptions<HeaderOptions> = { token: true, headers: true, extensions: "list" };
export const TEST_OPTIONS: KnownOptions<TestOptions> = {
  ...CREDENTIALS,
  now: true,
  peers: true,
  limits: true,
  singleUser: "boolean",
};

/** @example const agent = testAgent(purchasing); const task = await agent.send("500 of X-17"); await agent.crash(); */
export function testAgent(agent: Agent, options: TestOptions = {}): TestAgent {
  checkOptions("testAgent", options, TEST_OPTIONS, AGENT_HINTS);
  const trial = currentTrial();
  const server = trial ? new CrashingServer(agent, options, trial) : new TestServer(agent, options);
  const card = server.start().agents[0]?.card();
  if (!card) throw new TypeError("testAgent takes one agent");
  const transport = withCallsNoted(server.transport(), card.name);
  const as = (credentials: HeaderOptions): Client => {
    checkOptions("as", credentials, CREDENTIALS);
    return createClient({ ...credentials, card, transport });
  };
  const { token, headers, extensions } = options;
  const client = as({ token, headers, extensions });

  return {
    ...client,
    as,
    logs: server.logs,
    webhooks: server.webhooks,
    now: () => new Date(server.clock.now()),
    advance: (time) => server.advance(toMilliseconds(time, "The time to advance by")),
    signal: (...args) => server.signal(...args),
    authorize: (...args) => server.authorize(...args),
    callback: (...args) => server.callback(...args),
    inspect: (taskId) => server.call((host) => host.control.inspect(taskId)),
    forget: (...args) => server.call((host) => host.control.forget(...args)),
    crash: (next) => server.crash(next),
    close: () => server.close(),

    async settled(id) {
      await server.advance(0);
      for await (const _ of client.follow(id, { stopAtAnyQuestion: true }));
      return client.getTask({ id });
    },
  };
}
