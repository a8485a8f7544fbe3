/** Streams that stay open. Each keeps only the end of what it has heard, so that thousands cost the load little. */
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { A2AService } from "@a2a-js/sdk/server/grpc";

const TAIL = 2048;
const INBOX = Buffer.allocUnsafe(256 * 1024);
/** gRPC's compression flag and length. */
const PREFIX = 5;

export class Subscription {
  readonly stream: Duplex;
  #tail = "";
  #waiting: { text: string; resolve(): void; reject(error: Error): void } | undefined;

  constructor(open: (hear: (bytes: Buffer) => void) => Duplex) {
    this.stream = open((bytes) => {
      this.#tail = (this.#tail + bytes.toString("latin1", Math.max(0, bytes.length - TAIL))).slice(-TAIL);
      if (this.#waiting && this.#tail.includes(this.#waiting.text)) this.#waiting.resolve();
    });
    const closed = (): void => this.#waiting?.reject(new Error(`A stream closed after ${JSON.stringify(this.#tail)}`));
    this.stream.on("error", closed).on("close", closed);
  }

  /** Resolves once `text` is among the last two kilobytes. */
  async hears(text: string): Promise<void> {
    if (this.#tail.includes(text)) return;
    await new Promise<void>((resolve, reject) => {
      this.#waiting = { text, resolve, reject };
      if (this.stream.destroyed) reject(new Error("A stream has closed"));
    });
    this.#waiting = undefined;
  }
}

/** Follows a task, and resolves at the stream's first event. */
export type Subscribe = (id: string) => Promise<Subscription>;

export function subscribeRequest(id: string, callId = ""): string {
  return JSON.stringify({ jsonrpc: "2.0", id: callId, method: "SubscribeToTask", params: { id } });
}

/** Over JSON-RPC, each on a connection of its own. */
export function overSse({ hostname: host, port, pathname }: URL): Subscribe {
  const head = `POST ${pathname} HTTP/1.1\r\nhost: ${host}:${port}\r\na2a-version: 1.0\r\ncontent-type: application/json`;
  return async (id) => {
    const subscription = new Subscription((hear) => {
      const callback = (size: number): boolean => {
        hear(INBOX.subarray(0, size));
        return true;
      };
      return connect({ host, port: Number(port), onread: { buffer: INBOX, callback } });
    });
    const body = subscribeRequest(id);
    subscription.stream.write(`${head}\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
    await subscription.hears(`"task":{"id":"${id}"`);
    return subscription;
  };
}

/** Over gRPC, a hundred to a connection. */
export function overGrpc({ origin }: URL): Subscribe {
  const { path, requestSerialize } = A2AService.subscribeToTask;
  const headers = { ":method": "POST", ":path": path, "content-type": "application/grpc", "a2a-version": "1.0" };
  let session: ReturnType<typeof connectHttp2>;
  let opened = 0;
  return async (id) => {
    // Its streams are told of an error too.
    if (opened++ % 100 === 0) session = connectHttp2(origin).on("error", () => {});
    const subscription = new Subscription((hear) => session.request({ ...headers, te: "trailers" }).on("data", hear));
    const frame = Buffer.concat([Buffer.alloc(PREFIX), requestSerialize({ id, tenant: "" })]);
    frame.writeUInt32BE(frame.length - PREFIX, 1);
    subscription.stream.end(frame);
    await subscription.hears(id);
    return subscription;
  };
}
