import { type Agent, bearer, type ConnectOptions, connect, type ServeOptions, serve } from "holdfast-a2a";
import { onTestFinished, vi } from "vitest";
import { inProcessTransport } from "../../dist/bindings/in-process.js";
import { createClient } from "../../dist/client/create-client.js";
import { createHost } from "../../dist/server/host.js";
import { configure } from "../../dist/server/options.js";
import { memoryStore } from "../../dist/store/memory.js";
import { ManualClock } from "../../dist/testing/manual-clock.js";

export const BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"] as const;

export const echo = { name: "echo", description: "Repeats", run: (task) => task.text } satisfies Agent;

/** Lets in any token, as the caller of that name. */
export const byName = bearer((id) => ({ id }));

/** Retries an assertion until it holds, for long enough on a loaded machine. */
export const eventually = <T>(check: () => T) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

export async function collect<T>(events: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const event of events) all.push(event);
  return all;
}

/** Something for a handler to wait at. */
export function gate<T = void>() {
  let open = (_value: T) => {};
  const opened = new Promise<T>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export function recordingLogger() {
  const logs: Record<string, unknown>[] = [];
  const at = (level: string) => (fields: object, message: string) => void logs.push({ ...fields, level, message });
  return { logs, logger: { info: at("info"), warn: at("warn"), error: at("error") } };
}

/** Serves until the current test ends, in memory unless told otherwise. */
export async function served(agents: Agent | Agent[], options: ServeOptions = {}) {
  const { logs, logger } = recordingLogger();
  const server = await serve(agents, { port: 0, store: "memory:", drain: 0, logger, ...options });
  onTestFinished(server.close);
  async function client(how: ConnectOptions = {}, url = server.url) {
    const connected = await connect(url, { retry: false, breaker: false, ...how });
    onTestFinished(connected.close);
    return connected;
  }
  return { ...server, logs, client };
}

type HostEnvironment = Parameters<typeof createHost>[1];

/** An agent on a manual clock, with no socket. Unlike under `testAgent`, callers without a token are strangers. */
export function onManualClock(
  agent: Agent,
  post: HostEnvironment["outbound"]["post"] = async () => 200,
  fetch: HostEnvironment["outbound"]["fetch"] = () => Promise.reject(new Error("This agent has no network")),
) {
  const clock = new ManualClock(Date.UTC(2030, 0, 1));
  const store = memoryStore({ now: clock.now });
  const { logs, logger } = recordingLogger();
  const hour = 3_600_000;
  const host = createHost(configure(agent, { lease: hour }), {
    clock,
    store,
    logger,
    poll: hour,
    origin: () => "http://agent.test",
    outbound: { check: async () => {}, post, fetch },
    connect: () => Promise.reject(new Error("This agent has no peers")),
  });
  onTestFinished(() => host.close());
  const transport = inProcessTransport(() => host.endpoint);
  const client = (token?: string) => createClient({ card: host.agents[0].card(), transport, token });
  return { clock, store, host, logs, client };
}
