import { type ClientHttp2Stream, constants, type IncomingHttpHeaders } from "node:http2";
import { decode, invalidReply } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import { OPERATIONS, type OperationName } from "../../protocol/operations.ts";
import { failureOf } from "../http/client.ts";
import type { OutboundCall, Transport } from "../transport.ts";
import type { Dialect } from "../v03/dialects.ts";
import { channelTo, type Way } from "./channel.ts";
import { framed, Unframer } from "./frames.ts";
import { fromProtobuf, ProtobufError } from "./from-protobuf.ts";
import { CONTENT, EXTENSIONS_KEY, headerOf, pathOf } from "./service.ts";
import { errorOf } from "./status.ts";

export interface GrpcTransportOptions extends Way {
  readonly limits: WireLimits;
  /** The service of an earlier version. Requests and replies are then that version's too. */
  readonly dialect?: Dialect;
}

type Batches = AsyncGenerator<unknown[]>;

/** How much is decompressed and parsed ahead of the caller. Events that die young cost the garbage collector less. */
const BATCH_BYTES = 2048;

/** A proxy or a web server may answer with a page. */
const isGrpc = ({ ":status": status, "content-type": type }: IncomingHttpHeaders): boolean =>
  Number(status) === 200 && (type?.startsWith(CONTENT["content-type"]) ?? true);

/** Node gives the code of a failed connection to all its streams, even those that the server has accepted. */
const wasRefused = ({ rstCode, errored }: ClientHttp2Stream): boolean =>
  rstCode === constants.NGHTTP2_REFUSED_STREAM &&
  !(errored && "code" in errored && errored.code === "ERR_HTTP2_SESSION_ERROR");

/** The client half of the gRPC binding (spec §10). `address` is `host:port`. */
export function grpcTransport(address: string, { limits, dialect, ...way }: GrpcTransportOptions): Transport {
  // How long an id may be is for the agent to say.
  const requestLimits = { ...limits, idLength: Number.POSITIVE_INFINITY };
  const channel = channelTo(address, way);

  /** The messages of one call. A call that a closing connection refuses is made once more. */
  async function* replies(name: OperationName, request: object, outbound: OutboundCall, isRepeat = false): Batches {
    const { signal, onExtensions, probe } = outbound;
    signal?.throwIfAborted();
    const { request: shape, response } = dialect?.operations[name] ?? OPERATIONS[name];
    // JSON can carry a value of the wrong type for the agent to refuse. Protobuf cannot, so it is refused here.
    const body = framed(shape, probe ? request : decode<object>(shape, request, requestLimits));
    const stream = await channel.request(pathOf(name, dialect), outbound);
    const frames = new Unframer();
    let head: IncomingHttpHeaders | undefined;
    let trailers: IncomingHttpHeaders | undefined;
    const batch: unknown[] = [];
    try {
      stream.end(body).on("trailers", (last) => {
        trailers = last;
      });
      head = await new Promise((resolve) => stream.on("response", resolve).on("close", resolve));
      const uris = head && (headerOf(head, EXTENSIONS_KEY) ?? headerOf(head, `x-${EXTENSIONS_KEY}`))?.match(/[^\s,]+/g);
      if (uris) onExtensions?.(uris);
      // A call without messages may end in its first headers.
      if (head?.["grpc-status"] === "0") trailers ??= head;
      else if (head && (head["grpc-status"] || !isGrpc(head))) throw errorOf(head, address, probe);
      for await (const chunk of stream) {
        let size = 0;
        for (const message of frames.cut(chunk, limits.messageBytes, head?.["grpc-encoding"])) {
          batch.push(fromProtobuf(response, message, limits.nesting));
          size += message.length;
          if (size < BATCH_BYTES) continue;
          yield batch.splice(0);
          signal?.throwIfAborted();
          size = 0;
        }
        if (batch.length > 0) yield batch.splice(0);
      }
      if (trailers && trailers["grpc-status"] !== "0") throw errorOf(trailers, address, probe);
      if (!trailers || frames.chunks.length > 0) throw new Error("it closed before the answer was complete");
    } catch (error) {
      if (batch.length > 0) yield batch;
      signal?.throwIfAborted();
      if (error instanceof ProtobufError) throw invalidReply(error.field, error.message);
      if (error instanceof A2AError || stream.readable) throw error;
      const isRefused = !head && (stream.pending || wasRefused(stream));
      if (!isRefused || isRepeat) throw failureOf({ origin: address }, error, isRefused);
      yield* replies(name, request, outbound, true);
    } finally {
      if (!stream.readableEnded || !stream.writableFinished) stream.resume().close(constants.NGHTTP2_CANCEL);
    }
  }

  return {
    async unary(name, request, outbound) {
      let reply: unknown;
      for await (const [message, second] of replies(name, request, outbound)) {
        if (reply || second) throw new A2AError("INVALID_AGENT_RESPONSE", "The agent answered one call twice");
        reply = message;
      }
      if (reply) return reply;
      throw new A2AError("INVALID_AGENT_RESPONSE", "The agent ended the call without a reply");
    },
    stream: replies,
    close: channel.close,
  };
}
