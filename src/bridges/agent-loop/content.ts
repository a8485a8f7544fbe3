/** A message as a model's input. */
import {
  conversationFiles,
  type EarlierTurn,
  FileError,
  type Message,
  type Part,
  type ReceivedFile,
  type TaskHandle,
} from "../../index.ts";

/** Data and text files are text, since most providers take neither as a file. */
export type Input =
  { readonly text: string } | { readonly bytes: Uint8Array; readonly mediaType: string; readonly filename?: string };

const TEXT_BYTES = 100_000;
const TEXT_TYPE = /^text\/|^application\/(.+\+)?(json|xml|yaml)$/;

export function wordsOf(parts: readonly Part[]): string {
  return parts.map(textFor).join("\n");
}

function textFor({ text, data, filename, mediaType }: Part): string {
  if (text !== undefined) return text;
  return data === undefined
    ? `[File, not available here: ${filename ?? mediaType ?? "unnamed"}]`
    : JSON.stringify(data);
}

/** Reads the files of a conversation once for all the calls of a turn. */
export class Inputs {
  /** Once the model has read this turn's message, a link in it that has expired no longer fails the task. */
  hasBeenRead = false;
  readonly #task: TaskHandle<unknown>;
  readonly #budget: number;
  #earlier: readonly EarlierTurn[] = [];
  readonly #later: Message[] = [];
  #files: Promise<Map<Part, ReceivedFile>> | undefined;

  /** @param budget Bounds the text files of earlier turns, all together. */
  constructor(task: TaskHandle<unknown>, budget: number = TEXT_BYTES) {
    this.#task = task;
    this.#budget = budget;
  }

  setEarlier(turns: readonly EarlierTurn[]): void {
    this.#earlier = turns;
    this.release();
  }

  add(messages: readonly Message[]): void {
    this.#later.push(...messages);
    if (messages.some(hasFiles)) this.release();
  }

  release(): void {
    this.#files = undefined;
  }

  async of(message: Message): Promise<Input[]> {
    if (!hasFiles(message)) return inputsOf(message, new Map());
    this.#files ??= this.#read();
    try {
      return inputsOf(message, await this.#files);
    } catch (error) {
      this.release();
      throw error;
    }
  }

  async #read(): Promise<Map<Part, ReceivedFile>> {
    const { message, files, signal } = this.#task;
    const found = await conversationFiles(this.#task, this.#earlier, { also: this.#later }).catch((error) => {
      if (!this.hasBeenRead || !(error instanceof FileError)) throw error;
      const withoutOwn = { message: { ...message, parts: [] }, files, signal };
      return conversationFiles(withoutOwn, this.#earlier, { also: [message, ...this.#later] });
    });
    const ofThisTurn = new Set([message, ...this.#later].flatMap(({ parts }) => parts));
    let room = this.#budget;
    for (const [part, file] of found) {
      if (ofThisTurn.has(part) || !TEXT_TYPE.test(mediaTypeOf(file))) continue;
      if (file.bytes.length > room) found.delete(part);
      else room -= file.bytes.length;
    }
    return found;
  }
}

function hasFiles({ parts }: Message): boolean {
  return parts.some(({ raw, url }) => raw !== undefined || url !== undefined);
}

function mediaTypeOf({ mediaType = "application/octet-stream" }: ReceivedFile): string {
  return mediaType.replace(/\s*;.*/s, "").toLowerCase();
}

/** A file that is not among `files` is given by its name. Providers refuse an empty message, so there is none. */
export function inputsOf({ parts }: Message, files: ReadonlyMap<Part, ReceivedFile>): Input[] {
  const inputs = parts
    .filter(({ text }) => text !== "")
    .map((part) => {
      const file = files.get(part);
      return file ? inputFor(file) : { text: textFor(part) };
    });
  return inputs.length > 0 ? inputs : [{ text: "[An empty message]" }];
}

function inputFor(file: ReceivedFile): Input {
  const { bytes, filename } = file;
  const mediaType = mediaTypeOf(file);
  if (!TEXT_TYPE.test(mediaType)) return { bytes, mediaType, filename };
  return { text: `[File: ${filename ?? mediaType}]\n${new TextDecoder().decode(bytes)}` };
}
