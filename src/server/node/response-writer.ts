/** Writing long answers and event streams at their reader's pace. */
import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { HEARTBEAT } from "../http/body.ts";

/** Under TLS, Node sees no progress within one write. Unsliced, a long answer to a slow reader would look stalled. */
export const SLICE = 256 * 1024;

export async function writeSliced(response: ServerResponse, bytes: Buffer, signal: AbortSignal): Promise<void> {
  for (let at = 0; at < bytes.length && !signal.aborted; at += SLICE) {
    if (!response.write(bytes.subarray(at, at + SLICE))) await drained(response, signal);
  }
}

/** It also resolves when the caller leaves. */
function drained(response: ServerResponse, signal: AbortSignal): Promise<unknown> {
  return once(response, "drain", { signal }).catch(() => {});
}

/** Events that are ready together leave in one write, up to this size. */
const WRITE_SIZE = 64 * 1024;

type WriteFailure = { readonly error: unknown };
type Ended = (failure?: WriteFailure) => void;

/**
 * Writes an event stream, no faster than its caller reads. It runs on callbacks, since a suspended `for await` is larger
 * and holds on to its last event.
 */
export class EventWriter {
  readonly #response: ServerResponse;
  readonly #frames: AsyncIterator<string>;
  readonly #signal: AbortSignal;
  readonly #heartbeat: NodeJS.Timeout;
  #ended: Ended | undefined;
  #buffered = "";
  #headersSent = false;

  constructor(response: ServerResponse, frames: AsyncIterable<string>, signal: AbortSignal) {
    this.#response = response;
    this.#frames = frames[Symbol.asyncIterator]();
    this.#signal = signal;
    this.#heartbeat = setInterval(beat, HEARTBEAT.every, response);
  }

  start(ended: Ended): void {
    this.#ended = ended;
    this.#pull();
  }

  #pull(): void {
    try {
      this.#frames.next().then(this.#onFrame, this.#fail);
    } catch (error) {
      this.#fail(error);
    }
  }

  readonly #onFrame = ({ done, value: frame }: IteratorResult<string>): void => {
    try {
      if (done) return this.#end();
      if (frame.length > SLICE) {
        this.#flush();
        return this.#resumeAfter(writeSliced(this.#response, Buffer.from(frame), this.#signal));
      }
      if (!this.#buffered) process.nextTick(EventWriter.#flushLater, this);
      this.#buffered += frame;
      if (this.#buffered.length > WRITE_SIZE) this.#flush();
      if (this.#response.writableNeedDrain) this.#resumeAfter(drained(this.#response, this.#signal));
      else this.#resume();
    } catch (error) {
      this.#fail(error);
    }
  };

  readonly #fail = (error: unknown): void => this.#end({ error });

  #resumeAfter(wait: Promise<unknown>): void {
    wait.then(() => this.#resume()).catch(this.#fail);
  }

  #resume(): void {
    if (this.#signal.aborted) this.#end();
    else this.#pull();
  }

  static #flushLater(writer: EventWriter): void {
    writer.#flush();
  }

  #flush(): void {
    const response = this.#response;
    if (!this.#buffered) return;
    if (this.#headersSent) response.write(this.#buffered);
    else {
      // Node keeps the headers' text for as long as the stream is open. Flushing them alone flattens it to one string.
      response.socket?.cork();
      response.flushHeaders();
      response.write(this.#buffered);
      response.socket?.uncork();
    }
    this.#headersSent = true;
    this.#buffered = "";
  }

  #end(failure?: WriteFailure): void {
    clearInterval(this.#heartbeat);
    if (!failure) this.#response.end(this.#buffered);
    this.#buffered = "";
    Promise.resolve(this.#frames.return?.()).then(
      () => this.#ended?.(failure),
      (error) => this.#ended?.(failure ?? { error }),
    );
  }
}

/** Between two slices of an event there is always a wait for a drain, so no heartbeat lands there. */
function beat(response: ServerResponse): void {
  if (!response.writableNeedDrain) response.write(HEARTBEAT.frame);
}
