import { pipeline, Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { failureOf, type HttpCall, type HttpReply } from "./client.ts";

const DECODERS = new Map<string | undefined, () => Transform>([
  ["gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** The reply as `fetch` would give it. An object store sends a file as it was stored, whatever the request accepts. */
export function decompressed(call: HttpCall, reply: HttpReply): HttpReply {
  const decoder = DECODERS.get(reply.header("content-encoding")?.toLowerCase())?.();
  if (!decoder) return reply;
  // A failure reaches the reader through the decoder.
  const chunks = pipeline(Readable.from(chunksOf(reply)), decoder, () => {})[Symbol.asyncIterator]();
  return {
    status: reply.status,
    header: (name) => reply.header(name),
    async read() {
      const { value } = await chunks.next().catch((error) => Promise.reject(failureOf(call, error)));
      return value;
    },
    cancel() {
      reply.cancel();
      decoder.destroy();
    },
  };
}

async function* chunksOf(reply: HttpReply): AsyncGenerator<Uint8Array> {
  try {
    for (let chunk = await reply.read(); chunk; chunk = await reply.read()) yield chunk;
  } finally {
    reply.cancel();
  }
}
