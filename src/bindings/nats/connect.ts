/**
 * Opens one connection with the official NATS client. That client looks names up by itself and reads whatever a broker
 * sends, so `AddressPolicy.checkBroker` keeps it from brokers that strangers choose.
 */
import type { Authenticator, NatsConnection, NodeConnectionOptions } from "@nats-io/transport-node";
import { optional } from "../../protocol/optional.ts";
import { isBadCertificate } from "../http/client.ts";
import { pemsOf } from "../network/certificates.ts";
import { isLoopback, unbracketed } from "../network/urls.ts";
import { ConnectionError } from "../transport.ts";
import { type Broker, HEARTBEAT_INTERVAL, MISSED_HEARTBEATS } from "./broker.ts";

type NatsModule = typeof import("@nats-io/transport-node");

const CONNECT_TIMEOUT = 10_000;

/** @throws if the NATS client is not installed. */
export function loadClient(): Promise<NatsModule> {
  return optional("NATS", import("@nats-io/transport-node"));
}

/** The connection closes when it breaks, and never moves to another address that the broker announces. */
export async function connectNats(broker: Broker): Promise<NatsConnection> {
  const client = await loadClient();
  const options: NodeConnectionOptions = {
    name: "holdfast",
    servers: serverOf(broker.url),
    tls: tlsOf(broker),
    user: broker.user,
    pass: broker.password,
    token: broker.token,
    authenticator: broker.creds === undefined ? undefined : credsAuthenticator(client, broker.creds),
    timeout: CONNECT_TIMEOUT,
    pingInterval: HEARTBEAT_INTERVAL,
    maxPingOut: MISSED_HEARTBEATS,
    reconnect: false,
    ignoreClusterUpdates: true,
    noAsyncTraces: true,
    noEcho: true,
  };
  try {
    return await client.connect(options);
  } catch (error) {
    throw connectionError(client, broker, error);
  }
}

/** Credentials may go unencrypted to a name under `localhost`, and some resolvers would ask the network about it. */
function serverOf(url: URL): string {
  const isUnderLocalhost = isLoopback(url) && url.hostname.includes(".localhost");
  return isUnderLocalhost && url.protocol === "nats:" ? `localhost:${url.port}` : url.host;
}

function tlsOf({ url, tls = {} }: Broker): NodeConnectionOptions["tls"] {
  if (url.protocol !== "tls:") return undefined;
  // Without Node's `host`, version 3.4 of the client expects a broker at an IP address to be certified as "localhost".
  const options = { ...pemsOf(tls, "nats.tls"), host: unbracketed(url.hostname) };
  return options;
}

function credsAuthenticator(client: NatsModule, creds: string | Uint8Array): Authenticator {
  // The client takes only lines that end in LF.
  const lines = `${Buffer.from(creds).toString().replaceAll("\r", "")}\n`;
  const authenticator = client.credsAuthenticator(Buffer.from(lines));
  try {
    authenticator("nonce");
  } catch {
    throw new TypeError("nats.creds takes the contents of a .creds file, with a JWT and a seed");
  }
  return authenticator;
}

function connectionError(client: NatsModule, broker: Broker, error: unknown): ConnectionError {
  const { url, user, password, token, creds, tls } = broker;
  const failed = `The connection to the broker ${url.origin} failed`;
  const refusal = (why: string, credentials: "missing" | "refused"): ConnectionError =>
    new ConnectionError(`${failed}: ${why}`, { unsent: true, credentials });

  if (error instanceof client.AuthorizationError || error instanceof client.UserAuthenticationExpiredError) {
    return user || password || token || creds
      ? refusal("it needs other credentials than it was given", "refused")
      : refusal("it needs credentials", "missing");
  }
  const { message = "", code = "" }: Partial<NodeJS.ErrnoException> = error instanceof Error ? error : {};
  if (/ALERT_(BAD_CERTIFICATE|CERTIFICATE_|UNKNOWN_CA)/.test(code)) {
    return tls?.cert
      ? refusal("it does not trust the client certificate", "refused")
      : refusal("it needs a client certificate", "missing");
  }
  // Under TLS 1.3 a broker refuses after the handshake, and its alert is sometimes lost as it hangs up.
  const mayLackCertificate = url.protocol === "tls:" && !tls?.cert && code === "ECONNRESET";
  const hint = mayLackCertificate ? ". It may need a client certificate" : "";
  return new ConnectionError(`${failed}: ${message || code}${hint}`, {
    cause: error,
    unsent: true,
    lasting: isBadCertificate(message) || message.includes("'tls'"),
  });
}
