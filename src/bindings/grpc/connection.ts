import { constants, type Http2Session } from "node:http2";
import type { Socket } from "node:net";

/** Node frees a connection's window as data arrives, so it bounds no memory. Each call has its own, of 64 kB. */
const WINDOW_BYTES = 16 * 2 ** 20;
/** A connection with no call is closed after this long. Clients open another when they need one. */
const IDLE_MS = 300_000;
/** A peer that is only busy must not lose its streams. */
const PONG_MS = 60_000;

/** Pings an HTTP/2 session, and ends it once its peer is gone, or once it has long had no call. */
export class Connection<Call, Session extends Http2Session = Http2Session> {
  readonly calls = new Set<Call>();
  readonly session: Session;
  readonly socket: Socket;
  /** No call may begin any more. */
  isClosing = false;
  readonly #close: () => void;
  #timer?: NodeJS.Timeout;

  constructor(session: Session, socket: Socket, pingMs: number) {
    this.session = session;
    this.socket = socket;
    this.#close = session.close.bind(session);
    // Node's own `close`, which a peer's GOAWAY also calls, waits here for the last call. A closed session sends no
    // pings. And a closed server that reads a call before its GOAWAY has left uses freed memory.
    session.close = () => {
      if (this.isClosing || session.destroyed) return;
      this.isClosing = true;
      if (session.type === constants.NGHTTP2_SESSION_SERVER) session.goaway();
      this.#closeIfDone();
    };
    session.on("close", () => clearTimeout(this.#timer)).setLocalWindowSize(WINDOW_BYTES);
    this.#rest(pingMs, 0);
  }

  /** Harmless when repeated. */
  forget(call: Call): void {
    if (this.calls.delete(call)) this.#closeIfDone();
  }

  #closeIfDone(): void {
    if (this.isClosing && this.calls.size === 0) setImmediate(this.#close);
  }

  #rest(pingMs: number, idle: number): void {
    const { session } = this;
    const lastCall = session.state.lastProcStreamID;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      const idleNow = this.calls.size > 0 || session.state.lastProcStreamID !== lastCall ? 0 : idle + pingMs;
      // Ending the session would wait for the peer to read, and to hang up.
      this.#timer = setTimeout(() => this.socket.destroy(new Error("it stopped answering")), PONG_MS).unref();
      if (idleNow >= IDLE_MS) session.close();
      else if (!session.destroyed) session.ping((error) => error || this.#rest(pingMs, idleNow));
    }, pingMs).unref();
  }
}
