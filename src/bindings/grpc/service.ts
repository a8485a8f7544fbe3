/** What the two halves of the gRPC binding agree on. */
import type { Http2Session, IncomingHttpHeaders } from "node:http2";
import { OPERATIONS, type OperationName } from "../../protocol/operations.ts";
import type { Dialect } from "../v03/dialects.ts";

export const EXTENSIONS_KEY = "a2a-extensions";
/** Both halves read compressed messages, and send none. */
export const CONTENT = { "content-type": "application/grpc", "grpc-accept-encoding": "identity,deflate,gzip" };
/** Calls are bounded one by one. Node's own caps would fail those that are within their limits. */
export const SESSION_OPTIONS = { maxSessionMemory: 2 ** 32 - 1, maxSendHeaderBlockLength: 2 ** 32 - 1 };
/** Node frees a connection's window as data arrives, so it bounds no memory. Each call has its own, of 64 kB. */
const CONNECTION_WINDOW = 16 * 2 ** 20;
/** A connection with no call is closed after this long. Clients open another when they need one. */
const IDLE_MS = 300_000;
/** A peer that is only busy must not lose its streams. */
const PONG_MS = 60_000;

export function pathOf(name: OperationName, dialect?: Dialect): string {
  const form = dialect?.operations[name];
  return form ? `/a2a.v1.A2AService/${form.method}` : `/lf.a2a.v1.A2AService/${OPERATIONS[name].method}`;
}

/** Node joins the repeats of every header but `set-cookie`. */
export const headerOf = (headers: IncomingHttpHeaders, name: string): string | undefined => headers[name]?.toString();

/** Pings a connection, and ends it once its peer is gone, or once it has long had no call. */
export function tend(session: Http2Session, pingMs: number, calls: { readonly size: number }): void {
  let timer: NodeJS.Timeout | undefined;
  function rest(idle: number, lastCall = session.state.lastProcStreamID): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const idleNow = calls.size > 0 || session.state.lastProcStreamID !== lastCall ? 0 : idle + pingMs;
      timer = setTimeout(() => session.destroy(), PONG_MS).unref();
      if (idleNow >= IDLE_MS) session.close();
      else if (!session.destroyed) session.ping(() => rest(idleNow));
    }, pingMs).unref();
  }
  rest(0);
  session.on("close", () => clearTimeout(timer)).setLocalWindowSize(CONNECTION_WINDOW);
}
