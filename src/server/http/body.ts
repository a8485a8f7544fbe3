/** What all hosts share about bodies: reading a request's within its limits, and the heartbeat of an event stream. */

import { joinBytes } from "../../bindings/http/client.ts";
import { type Upload, type Uploads, uploadsFull } from "../../bindings/uploads.ts";
import { A2AError } from "../../protocol/errors.ts";
import { withExponents } from "../../protocol/json-numbers.ts";

/** A comment in an event stream, sent well within the half minute after which some proxies drop a silent one. */
export const HEARTBEAT = { frame: ": heartbeat\n\n", every: 15_000 } as const;

const utf8 = new TextDecoder("utf-8", { fatal: true });

function checkSize(size: number, maxBytes: number): void {
  if (size > maxBytes) throw new A2AError("TOO_LARGE", `The request is larger than the limit of ${maxBytes} bytes`);
}

function decode(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new A2AError("JSON_PARSE", "The request's body is not UTF-8");
  }
}

export function cutOff(): A2AError {
  return new A2AError("INVALID_REQUEST", "The request was cut off");
}

/** A body that is still arriving. Whatever happens, it has to be released. */
export class ArrivingBody {
  readonly #maxBytes: number;
  readonly #upload: Upload;
  readonly #chunks: Uint8Array[] = [];
  #size = 0;

  /** @param declared Its `Content-Length`. */
  constructor(declared: string | undefined, maxBytes: number, uploads: Uploads) {
    checkSize(Number(declared), maxBytes);
    this.#maxBytes = maxBytes;
    this.#upload = uploads.begin();
  }

  add(chunk: Uint8Array): void {
    this.#size += chunk.length;
    checkSize(this.#size, this.#maxBytes);
    if (!this.#upload.hold(chunk.length)) throw uploadsFull();
    this.#chunks.push(chunk);
  }

  text(): string {
    return decode(joinBytes(this.#chunks, this.#size));
  }

  release(): void {
    this.#chunks.length = 0;
    this.#upload.release();
  }
}

/** The text of a body that a parser has read: bytes, text or parsed JSON. It then meets the same checks as any other. */
export async function textOfParsed(body: unknown, declared: string | undefined, maxBytes: number): Promise<string> {
  // Express makes `{}` of an empty body.
  if (declared === "0") return "";
  checkSize(Number(declared), maxBytes);
  if (body === undefined)
    throw new Error("Middleware has read the request's body. Put the handler before it, or give `body` to `handle`.");
  const bytes =
    body instanceof Uint8Array || body instanceof ArrayBuffer
      ? new Uint8Array(body)
      : new TextEncoder().encode(typeof body === "string" ? body : stringify(body));
  return textOfWhole(bytes, maxBytes);
}

export function textOfWhole(bytes: Uint8Array, maxBytes: number): string {
  checkSize(bytes.length, maxBytes);
  return decode(bytes);
}

function stringify(json: unknown): string {
  let text: string;
  try {
    text = JSON.stringify(json);
  } catch (error) {
    throw error instanceof RangeError ? new A2AError("INVALID_PARAMS", "The request nests too deep") : error;
  }
  if (withExponents(text) === text) return text;
  throw new A2AError(
    "INVALID_PARAMS",
    "The request has an integer past 2^53, which this server's body parser has rounded. Send it as a string.",
  );
}
