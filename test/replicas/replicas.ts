import { type Agent, connect, type ServeOptions, type StreamResponse, serve, type TaskState } from "holdfast-a2a";
import { expect, onTestFinished } from "vitest";

const logger = { info() {}, warn() {}, error() {} };

/** Serves the agent until the test ends, and gives a client with its server. */
export async function replica(agent: Agent, store: string, options: ServeOptions = {}) {
  const server = await serve(agent, { port: 0, store, logger, drain: 0, ...options });
  onTestFinished(() => server.close());
  return { ...(await connect(server.url, { retry: false, breaker: false })), server };
}

export type Replica = Awaited<ReturnType<typeof replica>>;

/** Something that a handler waits for, or a test does. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export function reaches({ getTask }: Pick<Replica, "getTask">, id: string, state: TaskState) {
  return expect.poll(async () => (await getTask({ id })).status.state, { timeout: 20_000 }).toBe(state);
}

/** Waits for a subscription's first event. `rest` gives all that follow it. */
export async function subscribed({ subscribeToTask }: Replica, id: string) {
  const events = subscribeToTask({ id });
  await events.next();
  const collect = async () => {
    const rest: StreamResponse[] = [];
    for await (const event of events) rest.push(event);
    return rest;
  };
  return { rest: collect() };
}
