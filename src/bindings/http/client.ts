/** The HTTP interface that the client halves are written against. Adapters fit `fetch` and undici to it. */
import { A2AError } from "../../protocol/errors.ts";
import { ConnectionError } from "../transport.ts";

export interface HttpCall {
  readonly method: string;
  readonly origin: string;
  /** Percent-encoded, with its query. */
  readonly path: string;
  /** With lower-case names. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

/** A response whose head has arrived. Read its body to the end, or cancel it. */
export interface HttpReply {
  readonly status: number;
  /** By its lower-case name. Repeats are joined with commas. */
  header(name: string): string | undefined;
  /** The next piece of the body, or `undefined` at its end. One read at a time. */
  read(): Promise<Uint8Array | undefined>;
  /** Drops the rest of the body. Harmless after its end. */
  cancel(): void;
}

/** It follows no redirect. A failure to send or to read is a `ConnectionError`, and an abort throws its reason. */
export interface HttpClient {
  send(call: HttpCall): Promise<HttpReply>;
  close?(): void;
}

/** What an adapter throws for a failure of its own library. */
export function failureOf(
  { origin, signal }: Pick<HttpCall, "origin" | "signal">,
  cause: unknown,
  unsent = false,
): unknown {
  if (signal?.aborted) return signal.reason;
  if (cause instanceof ConnectionError) return cause;
  const root = rootCause(cause);
  const { message = String(root), syscall, code }: SystemError = root instanceof Error ? root : {};
  // These show that Node's `fetch` never had a connection.
  unsent ||= syscall === "connect" || syscall === "getaddrinfo" || code === "UND_ERR_CONNECT_TIMEOUT";
  // This shows the same of Bun's.
  unsent ||= code === "ConnectionRefused";
  const speaksNoTls = code === "ERR_SSL_WRONG_VERSION_NUMBER";
  const why = speaksNoTls
    ? "it does not speak TLS. If it serves plain HTTP, begin its address with http://"
    : message.trim();
  const lasting = speaksNoTls || isBadCertificate(message);
  return new ConnectionError(`The connection to ${origin} failed: ${why}`, {
    cause,
    unsent: unsent || lasting,
    lasting,
  });
}

/** Whether this is the client's refusal of a server's certificate, which comes before any request. A retry cannot help. */
export function isBadCertificate(message: string): boolean {
  return /self.signed cert|unable to (verify|get) .*cert|certificate (has expired|is not yet)|match certificate's/i.test(
    message,
  );
}

type SystemError = Partial<Record<"message" | "syscall" | "code", string>>;

export function rootCause(error: unknown): unknown {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}

export function clientClosed(): ConnectionError {
  return new ConnectionError("The client is closed", { lasting: true });
}

/** Browsers hide a redirect that is not followed behind status 0. */
export function isRedirect({ status }: HttpReply): boolean {
  return status === 0 || (status >= 300 && status < 400);
}

export const isEventStream = (contentType = ""): boolean => /^text\/event-stream/i.test(contentType);

export function replyTooLarge(maxBytes: number): A2AError {
  return new A2AError("TOO_LARGE", `The agent's reply is larger than this client's limit of ${maxBytes} bytes`);
}

const utf8 = new TextDecoder();

/** The whole body, without a byte-order mark. */
export async function readText(reply: Pick<HttpReply, "read" | "cancel">, maxBytes: number): Promise<string> {
  return utf8.decode(await readBytes(reply, maxBytes));
}

/** The whole body. Throws TOO_LARGE as soon as it passes `maxBytes`. */
export async function readBytes(reply: Pick<HttpReply, "read" | "cancel">, maxBytes: number): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for (let chunk = await reply.read(); chunk; chunk = await reply.read()) {
    size += chunk.length;
    if (size > maxBytes) {
      reply.cancel();
      throw replyTooLarge(maxBytes);
    }
    chunks.push(chunk);
  }
  return joinBytes(chunks, size);
}

export function joinBytes(chunks: readonly Uint8Array[], size: number): Uint8Array {
  if (chunks[0]?.length === size) return chunks[0];
  const whole = new Uint8Array(size);
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}
