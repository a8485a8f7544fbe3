import type { StreamingName, UnaryName } from "../protocol/operations.ts";

/** What one outgoing call carries beside its request. */
export interface OutboundCall {
  /** HTTP headers or gRPC metadata, with lower-case names. `a2a-version` is among them. */
  readonly headers: Readonly<Record<string, string>>;
  /** Added to the URL, where the binding has one. Percent-encoded, without the `?`. */
  readonly query?: string;
  readonly signal?: AbortSignal;
  /** When `signal` will abort for lack of time, in milliseconds since 1970. gRPC tells the agent. */
  readonly deadline?: number;
  /** Told the extensions that the agent reports as activated, if it reports any. */
  readonly onExtensions?: (uris: string[]) => void;
  /** On gRPC: the request is sent even if it is invalid, and a failure's status is told as it came. */
  readonly probe?: (status: { code: string | undefined; message: string; details: unknown[] }) => void;
}

/**
 * The client half of a binding. Replies are raw ProtoJSON: checking them is the client's job. An error from the agent
 * is an `A2AError`, a failure to reach it or to read its whole answer is a `ConnectionError`, and an abort throws its reason.
 */
export interface Transport {
  unary(name: UnaryName, request: object, outbound: OutboundCall): Promise<unknown>;
  /**
   * The events, in the batches that they arrived in, since an `await` for each would cost as much as checking it. No
   * batch is empty. Leaving the loop early closes the stream.
   */
  stream(name: StreamingName, request: object, outbound: OutboundCall): AsyncIterable<unknown[]>;
  /** Frees connections. An idle transport never keeps a process alive, so calling this is optional. */
  close?(): void;
}

interface ConnectionErrorOptions {
  cause?: unknown;
  unsent?: boolean;
  lasting?: boolean;
  credentials?: "missing" | "refused";
}

/** The agent could not be reached, or the connection broke before its answer was complete. */
export class ConnectionError extends Error {
  override readonly name: string = "ConnectionError";
  /** True if the request is known not to have left. Otherwise the agent may have acted on it. */
  readonly unsent: boolean;
  /** True if trying again cannot help. */
  readonly lasting: boolean;
  /** Set if a broker wanted credentials, or did not accept them for what was tried. */
  declare readonly credentials?: "missing" | "refused";

  constructor(message: string, options: ConnectionErrorOptions = {}) {
    super(message, options);
    this.unsent = options.unsent ?? false;
    this.lasting = options.lasting ?? options.credentials !== undefined;
    if (options.credentials) this.credentials = options.credentials;
  }
}

/** What `fill` pushes, as one batch unless it is empty. If `fill` throws, the batch comes before the error. */
export function* batchOf<T>(fill: (batch: T[]) => void): Generator<T[], void, undefined> {
  const batch: T[] = [];
  try {
    fill(batch);
  } finally {
    if (batch.length > 0) yield batch;
  }
}

/** The events one by one. None is given after an abort. */
export async function* eachOf<T>(
  batches: AsyncIterable<T[]>,
  signal?: AbortSignal,
): AsyncGenerator<T, void, undefined> {
  for await (const batch of batches) {
    for (const event of batch) {
      signal?.throwIfAborted();
      yield event;
    }
  }
}
