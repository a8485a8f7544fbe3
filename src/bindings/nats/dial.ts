/** Opens one connection with the official client. It never reconnects by itself, so every address passes the guard. */
import { once } from "node:events";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { connect as connectTls, createSecureContext, type SecureContext, type TLSSocket } from "node:tls";
import type { ConnectionOptions, NatsConnection, ServerInfo } from "@nats-io/transport-node";
import { optional } from "../../protocol/optional.ts";
import { isBadCertificate } from "../http/client.ts";
import { pemsOf } from "../network/certificates.ts";
import { pinnedTo } from "../network/pinned-lookup.ts";
import { unbracketed } from "../network/urls.ts";
import { ConnectionError } from "../transport.ts";
import type { Broker } from "./broker.ts";

const DIAL_TIMEOUT = 10_000;
const GREETING_BYTES = 64 * 1024;

export interface Way {
  /** The addresses that may be connected to. Without it, the system's resolver decides. */
  readonly addresses?: () => Promise<string[]>;
  /** Used where the broker's own options have no `tls`. */
  readonly secureContext?: SecureContext;
}

export interface Dialed {
  readonly nats: NatsConnection;
  /** It does not keep the process alive. */
  readonly socket: Socket;
}

/** How a connection of ours gets its socket. It rides among the client's options. */
interface Sockets {
  plain(): Promise<Socket>;
  /** @param verifies Whether the broker said that it wants a client certificate. */
  secure(socket: Socket, verifies: boolean): Promise<TLSSocket>;
}

interface Loaded {
  readonly client: typeof import("@nats-io/transport-node");
  connect(options: ConnectionOptions & { sockets: Sockets }): Promise<NatsConnection>;
}

async function load(): Promise<Loaded> {
  const [client, { NodeTransport, nodeResolveHost }] = await optional(
    "NATS",
    Promise.all([import("@nats-io/transport-node"), import("@nats-io/transport-node/lib/node_transport.js")]),
  );
  /** The client takes its transport from a global, so this one leaves the application's own connections as they are. */
  class OwnSockets extends NodeTransport {
    #verifies = false;
    get #sockets(): Sockets | undefined {
      return (this.options as { sockets?: Sockets }).sockets;
    }
    override dial(place: { hostname: string; port: number }): Promise<Socket> {
      return this.#sockets?.plain() ?? super.dial(place);
    }
    override async peekInfo(): Promise<ServerInfo> {
      const info = await super.peekInfo();
      this.#verifies = info.tls_verify === true;
      return info;
    }
    override startTLS(): Promise<TLSSocket> {
      return this.#sockets && this.socket ? this.#sockets.secure(this.socket, this.#verifies) : super.startTLS();
    }
  }
  function connect(options: ConnectionOptions & { sockets: Sockets }): Promise<NatsConnection> {
    client.setTransportFactory({ factory: () => new OwnSockets(), dnsResolveFn: nodeResolveHost });
    return client.NatsConnectionImpl.connect(options);
  }
  return { client, connect };
}

let loading: Promise<Loaded> | undefined;

/** @throws if the NATS client is not installed. */
export const loadClient = (): Promise<Loaded> => (loading ??= load());

export async function dial({ url, user, password, token, creds, tls }: Broker, way: Way = {}): Promise<Dialed> {
  const { client, connect } = await loadClient();
  const host = unbracketed(url.hostname);
  const secureContext = tls ? createSecureContext(pemsOf(tls, "nats.tls")) : way.secureContext;
  // The client takes only lines that end in LF.
  const lines = creds === undefined ? undefined : `${Buffer.from(creds).toString().replaceAll("\r", "")}\n`;
  const authenticator = lines === undefined ? undefined : client.credsAuthenticator(Buffer.from(lines));
  try {
    authenticator?.("nonce");
  } catch {
    throw new TypeError("nats.creds takes the contents of a .creds file, with a JWT and a seed");
  }
  const failed = `The connection to the broker ${url.origin} failed`;
  const refusal = (why: string, credentials: "missing" | "refused" = "refused"): ConnectionError =>
    new ConnectionError(`${failed}: ${why}`, { unsent: true, credentials });
  let socket: Socket | undefined;
  let lacksCertificate = false;
  try {
    const route = way.addresses ? pinnedTo(await way.addresses()) : { autoSelectFamily: true };
    const sockets: Sockets = {
      async plain() {
        const plain = connectTcp({ host, port: Number(url.port), ...route, noDelay: true });
        socket = plain;
        await once(plain, "connect");
        // The client removes this listener once it has the greeting, for which it would wait without a bound.
        return plain.on("data", () => plain.bytesRead > GREETING_BYTES && plain.destroy());
      },
      async secure(plain, verifies) {
        const secure = connectTls({ socket: plain, host, servername: isIP(host) ? undefined : host, secureContext });
        socket = secure;
        await once(secure, "secureConnect");
        // Under TLS 1.3 the broker's refusal comes later, and its reason is often lost as it hangs up.
        lacksCertificate = verifies && !Object(secure.getCertificate()).raw;
        return secure;
      },
    };
    const nats = await connect({
      ...{ user, pass: password, token, authenticator, sockets },
      ...{ reconnect: false, resolve: false, ignoreClusterUpdates: true, noAsyncTraces: true, noEcho: true },
      servers: url.host,
      name: "holdfast",
      timeout: DIAL_TIMEOUT,
      tls: url.protocol === "tls:" ? {} : undefined,
    });
    if (!socket || !(nats instanceof client.NatsConnectionImpl)) {
      await nats.close();
      throw new Error("another NATS connection was being opened at the same moment");
    }
    // Its timer would keep the process alive. `Link` pings while there is something to lose.
    nats.protocol.heartbeats.cancel();
    return { nats, socket: socket.unref() };
  } catch (error) {
    socket?.destroy();
    if (error instanceof ConnectionError) throw error;
    if (lacksCertificate) throw refusal("it needs a client certificate", "missing");
    if (error instanceof client.AuthorizationError || error instanceof client.UserAuthenticationExpiredError) {
      const isAnonymous = !(user || password || token || creds);
      throw isAnonymous
        ? refusal("it needs credentials", "missing")
        : refusal("it needs other credentials than it was given");
    }
    const { message, code = "" } = error as NodeJS.ErrnoException;
    if (/ALERT_(BAD_CERTIFICATE|CERTIFICATE_|UNKNOWN_CA)/.test(code))
      throw refusal("it does not trust the client certificate");
    throw new ConnectionError(`${failed}: ${message || code}`, {
      cause: error,
      unsent: true,
      lasting: isBadCertificate(message) || message.includes("'tls'"),
    });
  }
}
