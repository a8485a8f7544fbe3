/** Which of a conversation's files a model is given. */
import type { ReceivedFile } from "../client/messages/files.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import type { Message, Part } from "../protocol/schema.ts";
import type { EarlierTurn, TaskHandle } from "./task.ts";
import { saidIn } from "./turn-text.ts";

/** What `conversationFiles` takes. */
export interface ConversationFilesOptions {
  /** Messages that came after `task.message`, such as those of `task.messages()`. */
  also?: readonly Message[];
  /** Stops the downloads. In a step, pass the step's. */
  signal?: AbortSignal;
}

/** The bounds on the files of other messages than this turn's, all together. */
const MOST_FILES = 20;
const MOST_BYTES = 16 * 1024 * 1024;
const TIMEOUT = 30_000;
/** A file that a model cannot take fails every turn that has it. After this many in a row, it is no longer given. */
const FAILURES = 3;

const isFile = ({ raw, url }: Part): boolean => raw !== undefined || url !== undefined;

/**
 * The files for a model, by their part: all those of `task.message`, and the latest that the caller sent in `turns`. An
 * earlier file that cannot be read is left out, so that an expired link does not end the conversation.
 * @throws FileError when a file of `task.message` cannot be read.
 */
export async function conversationFiles(
  task: Pick<TaskHandle<unknown>, "message" | "files" | "signal">,
  turns: readonly EarlierTurn[],
  options: ConversationFilesOptions = {},
): Promise<Map<Part, ReceivedFile>> {
  checkOptions("conversationFiles", options, { also: "list", signal: true } satisfies KnownOptions<typeof options>);
  const { also = [], signal = task.signal } = options;
  const { message } = task;
  const found = new Map<Part, ReceivedFile>();
  const own = await task.files(message, { signal });
  for (const [index, part] of message.parts.filter(isFile).entries()) {
    if (own[index]) found.set(part, own[index]);
  }

  const sent = [...turns.filter((_, index) => !keptFailing(turns, index)).flatMap(saidIn), ...also];
  const parts = sent.flatMap(({ role, parts }) => (role === "ROLE_USER" ? parts.filter(isFile) : []));
  if (parts.length === 0) return found;
  const timeout = AbortSignal.timeout(TIMEOUT);
  const inTime = AbortSignal.any([signal, timeout]);
  const leaveOut = (error: unknown): ReceivedFile[] => {
    if (error === timeout.reason || (error instanceof Error && error.name === "FileError")) return [];
    throw error;
  };
  let maxBytes = MOST_BYTES;
  for (const part of parts.slice(-MOST_FILES).reverse()) {
    const [file] = await task.files({ ...message, parts: [part] }, { maxBytes, signal: inTime }).catch(leaveOut);
    if (!file) continue;
    maxBytes -= file.bytes.length;
    found.set(part, file);
  }
  return found;
}

function keptFailing(turns: readonly EarlierTurn[], from: number): boolean {
  return turns.slice(from, from + FAILURES).filter(({ state }) => state === "TASK_STATE_FAILED").length === FAILURES;
}
