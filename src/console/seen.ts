/** What agents have shown to the console: the tasks that it started, and the files that their parts name. */
import { LRUCache } from "lru-cache";
import type { StreamResponse, Task } from "../index.ts";
import { isObject } from "../protocol/index.ts";
import { type AgentAccess, digest, mayRead } from "./agents.ts";

const MAX_TASKS = 10_000;
const MAX_FILES = 100_000;
/** A longer status message is left out of the list. */
const MAX_CHARACTERS = 32 * 1024;

const fileKey = (agent: string, url: string, owner: string | undefined): string =>
  digest(JSON.stringify([agent, url, owner]));

/** The tasks that were started from the console, as last seen. An agent without authentication lists none itself. */
export class SeenTasks {
  readonly #tasks = new LRUCache<string, { access: AgentAccess; task: Task }>({ max: MAX_TASKS });

  /** Takes note of a reply or an event. Only one that `begins` adds a task to the list. */
  note(access: AgentAccess, { task, statusUpdate }: StreamResponse, begins: boolean): void {
    const seen = task ?? (statusUpdate && { ...statusUpdate, id: statusUpdate.taskId });
    if (!seen) return;
    const key = `${access.agent} ${access.owner} ${seen.id}`;
    const known = this.#tasks.get(key)?.task;
    if (!known && !begins) return;
    const { state } = seen.status;
    // A status without a time keeps the one at which its state was first seen.
    const timestamp = seen.status.timestamp ?? (state === known?.status.state ? known.status.timestamp : undefined);
    const message = JSON.stringify(seen.status).length > MAX_CHARACTERS ? undefined : seen.status.message;
    const status = { state, message, timestamp: timestamp ?? new Date().toISOString() };
    this.#tasks.set(key, { access, task: { id: seen.id, contextId: seen.contextId, status } });
  }

  list(agent: string, visitor: string): Task[] {
    const time = ({ status }: Task): number => Date.parse(status.timestamp ?? "");
    const shown = [...this.#tasks.values()]
      .reverse()
      .filter(({ access }) => access.agent === agent && mayRead(visitor, access.owner));
    const byId = new Map(shown.map(({ task }) => [task.id, task]));
    return [...byId.values()].sort((a, b) => time(b) - time(a));
  }
}

/** The URLs that an agent's parts have named. The console downloads no others. */
export class SeenFiles {
  readonly #files = new LRUCache<string, AgentAccess>({ max: MAX_FILES });

  /** Finds the parts anywhere in `json`. */
  note(access: AgentAccess, json: unknown): void {
    if (typeof json !== "object" || json === null) return;
    if (!isObject(json) || !Array.isArray(json.parts)) {
      for (const value of Object.values(json)) this.note(access, value);
      return;
    }
    for (const part of json.parts) {
      if (isObject(part) && typeof part.url === "string")
        this.#files.set(fileKey(access.agent, part.url, access.owner), access);
    }
  }

  /** How the visitor was calling when a part named this file. */
  accessTo(agent: string, url: string, visitor: string): AgentAccess | undefined {
    return this.#files.get(fileKey(agent, url, visitor)) ?? this.#files.get(fileKey(agent, url, undefined));
  }
}
