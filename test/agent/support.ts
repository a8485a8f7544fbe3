import { defineAgent } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { onTestFinished } from "vitest";

export const plain = (run, more = {}) => defineAgent({ name: "agent", description: "Under test", run, ...more });
export const durable = (run, more = {}) => plain(run, { durable: true, ...more });

/** An agent in memory, closed with the test. */
export function start(agent, options = {}) {
  const started = testAgent(agent, options);
  onTestFinished(() => started.close());
  return started;
}

export const never = () => new Promise(() => {});
export const stateOf = (task) => task.status.state.replace("TASK_STATE_", "");

/** Starts a task, and lets it get as far as it can at this instant. */
export async function begin(agent, text = "go", options = {}) {
  const { id } = await agent.send(text, { returnImmediately: true, ...options });
  await agent.advance(0);
  return id;
}

/** The text of each progress message among the events. */
export const progressOf = (events) =>
  events.flatMap(({ statusUpdate }) =>
    statusUpdate?.status.state === "TASK_STATE_WORKING" ? (statusUpdate.status.message?.parts[0].text ?? []) : [],
  );
