/** From a card to a client: choosing an interface, and signing in to it. */

import { boundedFetch } from "../bindings/http/bounded-fetch.ts";
import { clientClosed } from "../bindings/http/client.ts";
import { A2AError } from "../protocol/errors.ts";
import { VERSIONS } from "../protocol/operations.ts";
import { declaredRepeats } from "../protocol/repeats.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import { authorize } from "./auth/authorize.ts";
import { Breaker } from "./calls/breaker.ts";
import { Failover, type OpenInterface } from "./calls/failover.ts";
import { holdsCredentials, withHeaders } from "./calls/headers.ts";
import type { Client } from "./client.ts";
import { type ConnectOptions, clientLimits } from "./connect-options.ts";
import { clientOf } from "./create-client.ts";
import { addressOf } from "./discovery/addresses.ts";
import { discover, type Platform, type PlatformFor } from "./discovery/discover.ts";
import type { AgentSource } from "./discovery/find-card.ts";
import { type OpenTransport, openInterface, versionOf } from "./discovery/versions.ts";

/** Finds the card, chooses an interface and makes the client. */
export function connectOn(platformFor: PlatformFor, source: AgentSource, given: ConnectOptions): Promise<Client> {
  return discover(platformFor, source, given, async ({ platform, destinations, trust, found, findAgain }, options) => {
    const { http, hasResponseTimeout } = platform;
    const { card } = found;
    const limits = clientLimits(options.limits);
    const breaker = options.breaker === false ? undefined : new Breaker(options.breaker);
    const fetch = boundedFetch(http);
    const closing = new AbortController();
    const shared = { card, destinations, fetch, signal: closing.signal, session: {} };

    async function openAt({ entry, open }: Choice, address: URL, signal?: AbortSignal): Promise<OpenInterface> {
      const isGrpc = entry.protocolBinding.toUpperCase() === "GRPC";
      const credentials = await authorize({ ...options, signal }, { ...shared, address, isGrpc });
      const headers = withHeaders({ headers: credentials.headers, extensions: options.extensions });
      const checkCredentials = (): void => destinations.checkCredentials(address);
      if (holdsCredentials(headers)) checkCredentials();
      return {
        entry,
        headers,
        checkCredentials,
        transport: credentials.wrap(await openInterface(entry, open, address, { http, limits })),
      };
    }

    const [first, ...others] = choose(card, platform, options);
    const address = addressOf(first.entry, card, found.url);
    const signature = await trust.admit(found, first.entry, address);
    const opened = await openAt(first, address, options.signal).catch((error: unknown) => {
      closing.abort(clientClosed());
      throw error;
    });
    const origins = new Set([address.origin]);
    const fallbacks = others.map((choice) => async (): Promise<OpenInterface | undefined> => {
      const other = addressOf(choice.entry, card, found.url);
      // What is out of reach is a host and port, whichever binding it speaks.
      if (origins.has(other.origin) || origins.size >= MAX_ORIGINS || !trust.permits(signature, choice.entry, other))
        return undefined;
      origins.add(other.origin);
      return openAt(choice, other);
    });
    const client = clientOf({
      card,
      signature,
      limits,
      breaker,
      fetch,
      hasResponseTimeout,
      failover: new Failover(opened, fallbacks),
      url: String(typeof source === "string" || source instanceof URL ? source : found.url),
      defaults: options,
      interceptors: options.interceptors,
      repeatsNow: async () => declaredRepeats((await findAgain()).card),
    });
    const { getExtendedAgentCard, close } = client;
    client.getExtendedAgentCard = async (request, call) =>
      trust.admitExtended(await getExtendedAgentCard(request, call), call?.signal);
    client.close = () => {
      close();
      closing.abort(clientClosed());
      http.close?.();
    };
    return client;
  });
}

/** The most origins of one card that are tried. */
const MAX_ORIGINS = 8;

interface Choice {
  readonly entry: AgentInterface;
  readonly open: OpenTransport;
}

/** Spec §8.3.2: the interfaces that the client can use, in the order of the card, in the newest version that has any. */
function choose(card: AgentCard, { bindings }: Platform, { binding, version }: ConnectOptions): [Choice, ...Choice[]] {
  const reachable = card.supportedInterfaces.flatMap((entry) => {
    const name = entry.protocolBinding.toUpperCase();
    const open = bindings.get(name);
    return open && name === (binding?.toUpperCase() ?? name) ? { entry, open } : [];
  });
  for (const each of version ? [version] : VERSIONS) {
    const offers = reachable.filter(({ entry }) => versionOf(entry) === each);
    // The official SDKs lose or garble parts over the other bindings of 0.3.
    const rank = ({ entry }: Choice): number =>
      Number(each === "0.3" && entry.protocolBinding.toUpperCase() !== "JSONRPC");
    const [first, ...others] = offers.sort((a, b) => rank(a) - rank(b));
    if (first) return [first, ...others];
  }
  const offered = card.supportedInterfaces.map((entry) => `${entry.protocolBinding} ${entry.protocolVersion}`);
  const asked = [binding, version].filter(Boolean).join(" ");
  throw new A2AError(
    reachable.length > 0 ? "VERSION_NOT_SUPPORTED" : "UNSUPPORTED_OPERATION",
    `${JSON.stringify(card.name)} offers ${JSON.stringify(offered)}. This client speaks versions 1.0, 0.3 and 0.2 ` +
      `over ${[...bindings.keys()].join(", ")}${asked && `, and was asked for ${asked}`}.`,
  );
}
