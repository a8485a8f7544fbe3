import type { ServerResponse } from "node:http";
import { HEARTBEAT } from "../http/heartbeat.ts";
import { drained, SLICE, writeSliced } from "./slices.ts";

/** Events that are ready together leave in one write, up to this size. */
const WRITE_SIZE = 64 * 1024;

type Failure = { readonly error: unknown };
type Ended = (failure?: Failure) => void;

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
  #ready = "";
  #begun = false;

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
      this.#frames.next().then(this.#put, this.#fail);
    } catch (error) {
      this.#fail(error);
    }
  }

  readonly #put = ({ done, value: frame }: IteratorResult<string>): void => {
    try {
      if (done) return this.#end();
      if (frame.length > SLICE) {
        this.#flush();
        return this.#after(writeSliced(this.#response, Buffer.from(frame), this.#signal));
      }
      if (!this.#ready) process.nextTick(EventWriter.#flushLater, this);
      this.#ready += frame;
      if (this.#ready.length > WRITE_SIZE) this.#flush();
      if (this.#response.writableNeedDrain) this.#after(drained(this.#response, this.#signal));
      else this.#goOn();
    } catch (error) {
      this.#fail(error);
    }
  };

  readonly #fail = (error: unknown): void => this.#end({ error });

  #after(wait: Promise<unknown>): void {
    wait.then(() => this.#goOn()).catch(this.#fail);
  }

  #goOn(): void {
    if (this.#signal.aborted) this.#end();
    else this.#pull();
  }

  static #flushLater(writer: EventWriter): void {
    writer.#flush();
  }

  #flush(): void {
    const response = this.#response;
    if (!this.#ready) return;
    if (this.#begun) response.write(this.#ready);
    else {
      // Node keeps the head. Sent by itself, it is one string and not the dozens that it was joined from.
      response.socket?.cork();
      response.flushHeaders();
      response.write(this.#ready);
      response.socket?.uncork();
    }
    this.#begun = true;
    this.#ready = "";
  }

  #end(failure?: Failure): void {
    clearInterval(this.#heartbeat);
    if (!failure) this.#response.end(this.#ready);
    this.#ready = "";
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
