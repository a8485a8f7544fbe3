import { connect, defineAgent, serve } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { onTestFinished, vi } from "vitest";

export const plain = (run, more = {}) => defineAgent({ name: "agent", description: "Under test", run, ...more });
export const durable = (run, more = {}) => plain(run, { durable: true, ...more });

/** An agent in memory, closed with the test. */
export function start(agent, options = {}) {
  const started = testAgent(agent, options);
  onTestFinished(() => started.close());
  return started;
}

/** An agent on a socket, closed with the test. */
export async function listen(agent, options = {}) {
  const logs = [];
  const log = (fields, message) => logs.push({ ...fields, message });
  const logger = { info: log, warn: log, error: log };
  const server = await serve(agent, { port: 0, store: "memory:", drain: 0, logger, ...options });
  onTestFinished(() => server.close());
  return { server, logs, client: await connect(server.url) };
}

/** A promise that the test resolves. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export const never = () => new Promise(() => {});
export const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 5 });
export const stateOf = (task) => task.status.state.replace("TASK_STATE_", "");

/** Starts a task, and lets it get as far as it can at this instant. */
export async function begin(agent, text = "go", options = {}) {
  const { id } = await agent.send(text, { returnImmediately: true, ...options });
  await agent.advance(0);
  return id;
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

/** The text of each progress message among the events. */
export const progressOf = (events) =>
  events.flatMap(({ statusUpdate }) =>
    statusUpdate?.status.state === "TASK_STATE_WORKING" ? (statusUpdate.status.message?.parts[0].text ?? []) : [],
  );
