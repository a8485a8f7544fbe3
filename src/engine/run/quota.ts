import { toParts } from "../../protocol/content.ts";
import type { Part } from "../../protocol/schema.ts";
import type { Entry } from "../../tasks/entries.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { type Encoded, encode } from "../../tasks/rows.ts";
import { PublicError } from "../public-error.ts";
import type { Limits } from "../settings.ts";

/** What wraps the parts of a chunk in the log, and is gone once they are part of their artifact. */
const WRAPPING = encode({ artifact: { artifactId: "", parts: [] }, append: true }).json.length - 1;
/** The status that tells of the limit has to fit, however low that is. */
const ROOM_TO_FAIL = 4096;

/**
 * Holds a run to `limits.outputBytes`, so that a store can take what it writes and a client can read its task, and to
 * `limits.logBytes`, so that a process can replay it. For the first, the artifacts count together, and any other entry
 * alone. Sizes are lengths of JSON, which cost nothing to learn.
 */
export class Quota {
  readonly #limits: Limits;
  readonly #record: TaskRecord;
  #artifacts: Map<string, number> | undefined;
  #total = 0;
  /** How many artifact entries the log has once all that were admitted are in it. */
  #artifactEntries: number;

  constructor(limits: Limits, record: TaskRecord) {
    this.#limits = limits;
    this.#record = record;
    this.#artifactEntries = record.artifactEntries;
  }

  /** Forgets the artifacts' sizes if another process has changed them. */
  refresh(): void {
    if (this.#artifactEntries === this.#record.artifactEntries) return;
    this.#artifactEntries = this.#record.artifactEntries;
    this.#artifacts = undefined;
    this.#total = 0;
  }

  /** Like `toParts`, with the limit's error for content that is too long to be measured. */
  parts(content: unknown): Part[] {
    try {
      return toParts(content);
    } catch (error) {
      throw isTooLong(error) ? this.#outputError() : error;
    }
  }

  /**
   * Counts the entry and encodes it, or gives the error for the limit that it would pass.
   * @param pending The size of what was admitted before, and has not left for the log.
   */
  admit(entry: Entry, pending: number): Encoded | Error {
    const { outputBytes, logBytes } = this.#limits;
    try {
      const encoded = encode(entry);
      const isFailure = "status" in entry && entry.status.state === "TASK_STATE_FAILED";
      if (isFailure && encoded.json.length <= ROOM_TO_FAIL) return encoded;
      if ("artifact" in entry) this.#artifactEntries++;
      const size = this.#sizeWith(encoded);
      if ("takesBack" in entry) return encoded;
      if (size > outputBytes) return this.#outputError();
      return this.#record.size + pending + encoded.json.length > logBytes ? this.#logError() : encoded;
    } catch (error) {
      if (!isTooLong(error)) throw error;
      return this.#outputError();
    }
  }

  /** @throws If what a handler passes on to its next journal is larger than a step's result may be. */
  checkState(state: unknown): void {
    if (JSON.stringify(state ?? null).length > this.#limits.outputBytes) throw this.#outputError();
  }

  #outputError(): Error {
    return new PublicError(
      `This task's output is larger than the agent's limits.outputBytes of ${this.#limits.outputBytes}. The agent can give a large file as a URL.`,
    );
  }

  #logError(): Error {
    return new PublicError(
      `This task's log is larger than the agent's limits.logBytes of ${this.#limits.logBytes}. The agent can keep large results elsewhere, and empty a long journal with task.continueAsNew.`,
    );
  }

  #sizeWith({ entry, json }: Encoded): number {
    if (!("artifact" in entry)) return json.length;
    if (!this.#artifacts) {
      this.#artifacts = new Map();
      for (const artifact of this.#record.fold.artifacts.values()) this.#sizeWith(encode({ artifact }));
    }
    const { artifactId } = entry.artifact;
    const before = this.#artifacts.get(artifactId) ?? 0;
    const after = entry.append && before ? before + json.length - WRAPPING - artifactId.length : json.length;
    this.#artifacts.set(artifactId, after);
    this.#total += after - before;
    return this.#total;
  }
}

/** Whether it is the runtime's refusal to make so long a string. */
function isTooLong(error: unknown): boolean {
  return error instanceof Error && /^(Invalid string length|Cannot create a string longer)/.test(error.message);
}
