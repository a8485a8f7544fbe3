/** A server in a process of its own, and the calls that trials make to it. */
import { randomUUID } from "node:crypto";
import type { Task } from "holdfast-a2a";
import { Child } from "../child.ts";
import { Caller, echoText, sendRequest } from "../load/json-rpc.ts";
import { addressOf, check } from "../load/operation.ts";
import type { KeeperCalls } from "../servers/keeper.ts";

const CONNECTIONS = 64;

export class Keeper {
  readonly process: Child<KeeperCalls>;
  readonly url: URL;
  readonly #callers: Caller[];

  constructor(process: Child<KeeperCalls>, url: URL) {
    this.process = process;
    this.url = url;
    this.#callers = Array.from({ length: CONNECTIONS }, () => new Caller(url, "ada"));
  }

  /** Does `work` for each index below `count`, on all connections at once. */
  async times<T>(count: number, work: (caller: Caller, index: number) => Promise<T>): Promise<T[]> {
    const results: T[] = [];
    let next = 0;
    async function repeat(caller: Caller): Promise<void> {
      for (let index = next++; index < count; index = next++) results[index] = await work(caller, index);
    }
    await Promise.all(this.#callers.map(repeat));
    return results;
  }
}

/** The server lives as long as `use` runs. */
export async function withKeeper<T>(
  setup: Parameters<KeeperCalls["start"]>[0],
  use: (keeper: Keeper) => Promise<T>,
): Promise<T> {
  const child = new Child<KeeperCalls>("servers/keeper.js");
  try {
    return await use(new Keeper(child, await addressOf([await child.call("start", setup)], "JSONRPC")));
  } finally {
    await child.stop();
  }
}

/** Makes a task that waits for an answer, and gives its id. */
export async function ask(caller: Caller, message?: string): Promise<string> {
  const { task } = await caller.call<{ task?: Task }>("SendMessage", sendRequest(`ask ${randomUUID()}`, { message }));
  check(task?.status.state === "TASK_STATE_INPUT_REQUIRED", "a question", task);
  return task.id;
}

/** Answers a waiting task, and checks that it completes with the answer. */
export async function reply(caller: Caller, id: string): Promise<void> {
  await caller.complete(echoText(), { message: `,"taskId":"${id}"` });
}
