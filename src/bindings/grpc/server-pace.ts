/** Keeps a slow or greedy caller from holding a gRPC call's memory. */
import { constants, type Http2Stream } from "node:http2";
import { Duplex } from "node:stream";
import type { ServerInterceptingCallInterface } from "@grpc/grpc-js";
import { A2AError } from "../../protocol/errors.ts";
import { noRoom, type Upload, type Uploads, WHOLE_REQUEST } from "../uploads.ts";

export interface PaceRules {
  readonly uploads: Uploads;
  /** How long a caller may neither send what it has begun nor take what is ready, in milliseconds. */
  readonly patience: number;
}

/** The most that deflate can shrink anything by. */
const DEFLATE_RATIO = 1032;

/**
 * grpc-js tells of a request only once it is whole, and cannot reset a call. Its private stream does both, which is why
 * package.json holds it to one minor version.
 */
function streamOf(call: ServerInterceptingCallInterface): Http2Stream {
  if ("stream" in call && call.stream instanceof Duplex) return call.stream as Http2Stream;
  throw new Error("This version of @grpc/grpc-js keeps a call's stream elsewhere");
}

export class Pace {
  readonly #stream: Http2Stream;
  #upload: Upload | undefined;

  constructor(
    call: ServerInterceptingCallInterface,
    { uploads, patience }: PaceRules,
    messageBytes: number,
    refuse: (error: A2AError) => void,
  ) {
    const stream = streamOf(call);
    const deadline = performance.now() + patience * WHOLE_REQUEST;
    let isCompressed: boolean | undefined;
    let room = messageBytes;
    this.#stream = stream;
    this.#upload = uploads.begin();
    stream.on("data", (chunk: Buffer) => {
      if (!this.#upload) return;
      isCompressed ??= chunk[0] === 1;
      const size = Math.min(room, chunk.length * (isCompressed ? DEFLATE_RATIO : 1));
      room -= size;
      if (!this.#upload.hold(size)) refuse(noRoom());
      else if (performance.now() > deadline) refuse(tooSlow());
    });
    stream.setTimeout(patience);
    stream.on("timeout", () => {
      if (this.#upload) refuse(tooSlow());
      // `close` would wait for what is unsent.
      else if (stream.writableLength > 0) stream.destroy(new Error("The caller stopped reading"));
    });
  }

  /** The request is whole, or the call is over. */
  received(): void {
    this.#upload?.release();
    this.#upload = undefined;
  }

  /** After a refusal. The part of a request that grpc-js has gathered is freed only with its stream. */
  hangUp(): void {
    if (!this.#upload) return;
    this.received();
    setImmediate(() => this.#stream.close(constants.NGHTTP2_NO_ERROR));
  }
}

function tooSlow(): A2AError {
  return new A2AError("UNAVAILABLE", "The request took too long to arrive");
}
