/** Chooses the connection for each call. grpc-js is given only addresses that have passed the outbound guard. */
import { isIP } from "node:net";
import { checkServerIdentity, createSecureContext, type SecureContext } from "node:tls";
import { type ChannelCredentials, Client, connectivityState, credentials } from "@grpc/grpc-js";
import type { WireLimits } from "../../protocol/limits.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import { failureOf } from "../http/client.ts";
import { unbracketed } from "../network/urls.ts";
import { channelOptions } from "./service.ts";

export interface ChannelOptions {
  /** `true` trusts the usual authorities, and shows no certificate. */
  readonly tls: boolean | SecureContext;
  /** Gives the addresses to connect to, each time that a connection is needed. */
  readonly resolve: () => Promise<string[]>;
  readonly limits: WireLimits;
}

const CONNECT_MS = 10_000;
/** gRPC servers by default hang up on a client that pings more often than every five minutes. */
const PING_MS = 310_000;
/** A server on Node fails a connection, with all its calls, at about 1,000 cancels in a burst. */
const CANCELS_PER_CONNECTION = 400;

/** A client of grpc-js, which is closed once it has been replaced and its last call has ended. */
export class ClientConnection {
  readonly client: Client;
  #calls = 0;
  #cancels = 0;
  #isRetired = false;

  constructor(client: Client) {
    this.client = client;
  }

  /** Once it is not, grpc-js would connect again to the same addresses, and fail calls until its back-off had passed. */
  get isUsable(): boolean {
    const state = this.client.getChannel().getConnectivityState(false);
    return state === connectivityState.READY && !this.#isRetired;
  }

  acquire(): this {
    this.#calls++;
    return this;
  }

  release({ cancelled }: { cancelled: boolean }): void {
    this.#calls--;
    if (cancelled) this.#cancels++;
    if (this.#isRetired || this.#cancels >= CANCELS_PER_CONNECTION) this.retire();
  }

  retire(): void {
    this.#isRetired = true;
    if (this.#calls === 0) this.client.close();
  }
}

export class Channel {
  readonly #address: string;
  readonly #options: ChannelOptions;
  readonly #host: string;
  readonly #port: string;
  #current: ClientConnection | undefined;
  #opening: Promise<ClientConnection> | undefined;

  /** @param address `host:port` */
  constructor(address: string, options: ChannelOptions) {
    const colon = address.lastIndexOf(":");
    this.#address = address;
    this.#options = options;
    this.#host = unbracketed(address.slice(0, colon));
    this.#port = address.slice(colon + 1);
  }

  /** Gives a connection that has to be released. If none could be opened, a call on it fails at once with the reason. */
  async acquire(signal: AbortSignal | undefined): Promise<ClientConnection> {
    if (this.#current?.isUsable) return this.#current.acquire();
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined;
    });
    const acquired = this.#opening.then((connection) => connection.acquire());
    return unlessAborted(acquired, signal).catch((error: unknown) => {
      acquired.then((connection) => connection.release({ cancelled: false }), ignore);
      throw error;
    });
  }

  /** Calls under way are finished, and so are those that wait for a connection. */
  close(): void {
    this.#current?.retire();
    this.#opening?.then((connection) => connection.retire(), ignore);
  }

  async #open(): Promise<ClientConnection> {
    this.#current?.retire();
    try {
      const targets = targetsOf(await this.#options.resolve(), this.#port);
      this.#current = new ClientConnection(await firstReady(targets.map((target) => this.#clientFor(target))));
      return this.#current;
    } catch (cause) {
      throw failureOf({ origin: this.#address }, cause, true);
    }
  }

  #clientFor(target: string): Client {
    return new Client(target, this.#credentials(), {
      ...channelOptions(this.#options.limits),
      "grpc.default_authority": this.#address,
      // The name that TLS asks the server for, which may not be an IP address.
      "grpc.ssl_target_name_override": isIP(this.#host) ? "unnamed.invalid" : this.#host,
      "grpc.keepalive_time_ms": PING_MS,
      "grpc.use_local_subchannel_pool": 1,
      // A proxy from the environment would connect to addresses that the guard has not seen.
      "grpc.enable_http_proxy": 0,
    });
  }

  #credentials(): ChannelCredentials {
    const { tls } = this.#options;
    if (!tls) return credentials.createInsecure();
    return credentials.createFromSecureContext(tls === true ? createSecureContext() : tls, {
      checkServerIdentity: (_name, certificate) => checkServerIdentity(this.#host, certificate),
    });
  }
}

const ignore = (): void => {};

/** A target of grpc-js lists addresses of one family. */
function targetsOf(addresses: readonly string[], port: string): string[] {
  const v4 = addresses.filter((ip) => isIP(ip) === 4).map((ip) => `${ip}:${port}`);
  const v6 = addresses.filter((ip) => isIP(ip) === 6).map((ip) => `[${ip}]:${port}`);
  return [v4.length > 0 && `ipv4:${v4.join(",")}`, v6.length > 0 && `ipv6:${v6.join(",")}`].filter(
    (it) => it !== false,
  );
}

/** The first client to connect or else the last to fail, which has come furthest. The others are closed. */
async function firstReady(clients: readonly Client[]): Promise<Client> {
  const deadline = Date.now() + CONNECT_MS;
  const pending = new Map(clients.map((client) => [client, connect(client, deadline)]));
  let chosen: Client | undefined;
  while (pending.size > 0) {
    const { client, outcome } = await Promise.race(pending.values());
    pending.delete(client);
    if (outcome !== "late") chosen = client;
    if (outcome === "ready") break;
  }
  for (const client of clients) if (client !== chosen) client.close();
  if (!chosen) throw new Error(clients.length > 0 ? "it did not answer in time" : "its name has no address");
  return chosen;
}

/** Unlike the client's `waitForReady`, it stops at the first failure. */
async function connect(
  client: Client,
  deadline: number,
): Promise<{ client: Client; outcome: "ready" | "failed" | "late" }> {
  const channel = client.getChannel();
  for (;;) {
    const state = channel.getConnectivityState(true);
    if (state === connectivityState.READY) return { client, outcome: "ready" };
    if (state === connectivityState.TRANSIENT_FAILURE || state === connectivityState.SHUTDOWN)
      return { client, outcome: "failed" };
    const isLate = await new Promise((resolve) => channel.watchConnectivityState(state, deadline, resolve));
    if (isLate) return { client, outcome: "late" };
  }
}
