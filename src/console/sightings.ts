/** What agents have shown to the console: the tasks that it started, and the files that their parts name. */
import { LRUCache } from "lru-cache";
import type { StreamResponse, Task } from "../index.ts";
import { isObject } from "../protocol/decode.ts";
import { type Access, digest, mayRead } from "./agents.ts";

const MOST_TASKS = 10_000;
const MOST_FILES = 100_000;
/** A longer status message is left out of the list. */
const MOST_CHARACTERS = 32 * 1024;

const fileKey = (agent: string, url: string, owner: string | undefined): string =>
  digest(JSON.stringify([agent, url, owner]));

export class Sightings {
  readonly #tasks = new LRUCache<string, { access: Access; task: Task }>({ max: MOST_TASKS });
  readonly #files = new LRUCache<string, Access>({ max: MOST_FILES });

  /** Takes note of a reply or an event. Only one that `begins` adds a task to the list. */
  note(access: Access, { task, statusUpdate }: StreamResponse, begins: boolean): void {
    const seen = task ?? (statusUpdate && { ...statusUpdate, id: statusUpdate.taskId });
    if (!seen) return;
    const key = `${access.agent} ${access.owner} ${seen.id}`;
    const known = this.#tasks.get(key)?.task;
    const { state, timestamp = state === known?.status.state ? known.status.timestamp : undefined } = seen.status;
    if (!known && !begins) return;
    const message = JSON.stringify(seen.status).length > MOST_CHARACTERS ? undefined : seen.status.message;
    const status = { state, message, timestamp: timestamp ?? new Date().toISOString() };
    this.#tasks.set(key, { access, task: { id: seen.id, contextId: seen.contextId, status } });
  }

  tasks(agent: string, visitor: string): Task[] {
    const time = ({ status }: Task): number => Date.parse(status.timestamp ?? "");
    const shown = [...this.#tasks.values()]
      .reverse()
      .filter(({ access }) => access.agent === agent && mayRead(visitor, access.owner));
    return [...new Map(shown.map(({ task }) => [task.id, task])).values()].sort((a, b) => time(b) - time(a));
  }

  noteFiles(access: Access, json: unknown): void {
    if (typeof json !== "object" || json === null) return;
    if (!isObject(json) || !Array.isArray(json.parts)) {
      for (const value of Object.values(json)) this.noteFiles(access, value);
      return;
    }
    for (const part of json.parts) {
      if (isObject(part) && typeof part.url === "string")
        this.#files.set(fileKey(access.agent, part.url, access.owner), access);
    }
  }

  /** How the visitor was calling when a part named this file. */
  accessTo(agent: string, url: string, visitor: string): Access | undefined {
    return this.#files.get(fileKey(agent, url, visitor)) ?? this.#files.get(fileKey(agent, url, undefined));
  }
}
