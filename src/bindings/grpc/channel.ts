import { once, setMaxListeners } from "node:events";
import { type ClientHttp2Session, type ClientHttp2Stream, connect } from "node:http2";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { connect as connectTls, type SecureContext } from "node:tls";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import { failureOf } from "../http/client.ts";
import { pinnedTo } from "../network/pinned-lookup.ts";
import { unbracketed } from "../network/urls.ts";
import type { OutboundCall } from "../transport.ts";
import { Connection } from "./connection.ts";
import { CONTENT, SESSION_OPTIONS } from "./service.ts";

export interface Way {
  /** `true` trusts the usual authorities, and shows no certificate. */
  readonly tls: boolean | SecureContext;
  /** Gives the addresses to connect to, each time that a connection is needed. Without it, Node looks them up. */
  readonly resolve?: () => Promise<string[]>;
}

type Line = Connection<ClientHttp2Stream, ClientHttp2Session>;
type Channel = { request(path: string, outbound: OutboundCall): Promise<ClientHttp2Stream>; close(): void };

const CONNECT_MS = 10_000;
/** gRPC servers by default hang up on a client that pings more often than every five minutes, or between calls. */
const PING_MS = 310_000;
const ignore = (): void => {};

/** Begins calls to `host:port`, on a connection that is opened when there is none. */
export function channelTo(address: string, { tls, resolve }: Way): Channel {
  const [, written = "", port] = /^(.*):(\d+)$/.exec(address) ?? [];
  const host = unbracketed(written);
  let line: Line | undefined;
  let opening: Promise<Line> | undefined;

  /** Waits until the server has shown that it speaks HTTP/2, so that a failure is known to precede any request. */
  async function open(): Promise<Line> {
    let timer: NodeJS.Timeout | undefined;
    try {
      const route = resolve ? pinnedTo(await resolve()) : { autoSelectFamily: true };
      let socket: Socket = connectTcp({ host, port: Number(port), ...route, noDelay: true }).on("error", ignore);
      timer = setTimeout(() => socket.destroy(new Error("it did not answer in time")), CONNECT_MS);
      await once(socket, "connect");
      const secure = { host, servername: isIP(host) ? "" : host, ALPNProtocols: ["h2"] };
      if (tls) socket = connectTls({ ...secure, socket, secureContext: tls === true ? undefined : tls });
      const options = { ...SESSION_OPTIONS, settings: { enablePush: false }, createConnection: () => socket };
      const session = connect(`${tls ? "https" : "http"}://${address}`, options).on("error", ignore);
      await Promise.race([once(session, "remoteSettings"), once(session, "close")]);
      if (session.closed || session.destroyed)
        throw new Error(`it was closed at once. The server may want ${tls ? "a client certificate" : "TLS"}`);
      line = new Connection(session, socket.unref(), PING_MS);
      return line;
    } catch (cause) {
      throw failureOf({ origin: address }, cause, true);
    } finally {
      clearTimeout(timer);
    }
  }

  function opened(): Promise<Line> {
    opening ??= open().finally(() => {
      opening = undefined;
    });
    return opening;
  }

  return {
    async request(path, { headers, signal }) {
      const unfit = Object.keys(headers).find((key) => /[^\w.-]/.test(key) || /[^ -~]/.test(headers[key] ?? ""));
      if (unfit) throw new TypeError(`The header ${JSON.stringify(unfit)} holds a character that gRPC cannot carry`);
      if (line?.isClosing || line?.session.destroyed) line = undefined;
      const used = line ?? (await unlessAborted(opened(), signal));
      const { session, socket, calls } = used;
      // One signal may govern any number of calls at once, and Node would report the eleventh as a leak.
      if (signal) setMaxListeners(0, signal);
      const fixed = { ":method": "POST", ":authority": address, ":path": path, te: "trailers" };
      const stream = session.request({ ...headers, ...CONTENT, ...fixed }, { signal }).on("error", ignore);
      // An idle connection keeps no process alive.
      if (calls.add(stream).size === 1) socket.ref();
      // A connection that has run out of numbers for its calls leaves them pending.
      if (stream.pending) session.close();
      function end(): void {
        used.forget(stream);
        if (calls.size === 0) socket.unref();
      }
      return stream.on("trailers", end).on("close", end);
    },
    close() {
      line?.session.close();
      opening?.then(({ session }) => session.close(), ignore);
    },
  };
}
