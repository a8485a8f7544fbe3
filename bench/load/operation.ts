/** What a workload is, and the checks that its replies pass. */
import type { AgentCard, Binding, StreamResponse, Task } from "holdfast-a2a";
import { chunkText } from "../script.ts";

/** Makes a call and checks its reply. It may stand for `count` operations, with `times` of its own in milliseconds. */
export type Operation = () => Promise<{ count: number; times?: number[] } | undefined>;

/** Prepares what the callers share, and gives the function that opens each of them. */
export type Workload = (setup: { urls: string[] }) => Promise<(index: number) => Operation | Promise<Operation>>;

export function check(passed: unknown, expected: string, reply: unknown): asserts passed {
  if (!passed) throw new Error(`Expected ${expected}, and got ${JSON.stringify(reply)?.slice(0, 1000)}`);
}

export function checkCompleted(task: Partial<Task> | undefined, text: string): asserts task is Task {
  const done = task?.id && task.status?.state === "TASK_STATE_COMPLETED";
  check(done && task.artifacts?.length === 1 && task.artifacts[0]?.parts[0]?.text === text, "the text back", task);
}

/** Makes the check of a whole stream: the task, every chunk in order in an event of its own, and the end. */
export function streamCheck(chunks: number): (events: StreamResponse[]) => void {
  const texts = Array.from({ length: chunks }, (_, index) => chunkText(index));
  return (events) => {
    check(events[0]?.task, "a task first", events[0]);
    let seen = 0;
    for (const { artifactUpdate } of events) {
      const text = artifactUpdate?.artifact.parts[0]?.text;
      if (text) check(text === texts[seen++], "the next chunk", artifactUpdate);
    }
    check(seen === chunks, "every chunk", seen);
    check(events.at(-1)?.statusUpdate?.status.state === "TASK_STATE_COMPLETED", "completion last", events.at(-1));
  };
}

export async function cardOf([url]: string[]): Promise<AgentCard> {
  const response = await fetch(`${url}/.well-known/agent-card.json`, { headers: { "a2a-version": "1.0" } });
  return (await response.json()) as AgentCard;
}

/** Where the server's card says that a binding is. */
export async function addressOf(urls: string[], binding: Binding): Promise<URL> {
  const card = await cardOf(urls);
  const entry = card.supportedInterfaces.find(({ protocolBinding }) => protocolBinding === binding);
  check(entry, `a card with ${binding}`, card);
  return new URL(entry.url.includes("://") ? entry.url : `http://${entry.url}`);
}
