import { slugOf } from "../agent/card.ts";
import { idOf } from "../agent/profile.ts";
import type { Endpoint, InboundCall } from "../bindings/endpoint.ts";
import type { HttpRequest, HttpResponse } from "../bindings/http/server.ts";
import { serveJsonRpc } from "../bindings/jsonrpc/server.ts";
import { NATS_BINDING } from "../bindings/nats/broker.ts";
import type { Settings } from "../engine/settings.ts";
import { Suspects } from "../engine/suspects.ts";
import { PROTOCOL_VERSION } from "../protocol/operations.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import { type Control, controlOf, type Hosted } from "./control.ts";
import { AdmissionControl } from "./guards/admission-control.ts";
import { expose } from "./guards/guards.ts";
import { byTenant } from "./guards/tenants.ts";
import { acpOf } from "./http/acp.ts";
import { agentUrl, below, interfacesAt } from "./http/addresses.ts";
import { type BrowserRules, withBrowserChecks } from "./http/browsers.ts";
import { catalogIdentifier, catalogResponse, isCatalogRoute, summaryOf } from "./http/catalog.ts";
import { cachedByAddress } from "./http/forwarded.ts";
import { health, isReady } from "./http/health.ts";
import { CARD_PATH, isAgentRoute, notFound, routeAgent } from "./http/routes.ts";
import { type EngineMount, type Mount, mount } from "./mount.ts";
import type { Config } from "./options.ts";
import { reportingFailures } from "./store-failures.ts";

/** What a host is given by the runtime that it runs in. */
export interface HostEnvironment
  extends Pick<Settings, "store" | "vault" | "clock" | "logger" | "outbound" | "connect" | "poll">,
    Pick<BrowserRules, "isOwnName"> {
  /** The server's address as this caller reached it or, without one, as it knows itself. */
  readonly origin: (inbound?: InboundCall) => string;
  /** The address on a NATS broker of the agent with this slug. With no `bindings`, it is the agent's only one. */
  readonly onBroker?: (slug: string) => string;
}

/** Agents, ready to be served by any runtime. */
export interface Host {
  /** For bindings that have no paths. */
  readonly endpoint: Endpoint;
  readonly agents: readonly { readonly name: string; readonly url: string; card(): AgentCard }[];
  readonly mounts: readonly EngineMount[];
  readonly control: Control;
  /** @param path Still percent-encoded, and without the query. */
  route(request: HttpRequest, path: string): HttpResponse | Promise<HttpResponse>;
  /** The same, for a path from which the public one has been taken off. */
  routeBelow(request: HttpRequest, path: string): HttpResponse | Promise<HttpResponse>;
  /** Whether an agent has a route at such a path. The health checks are left to whoever owns the server. */
  owns(request: HttpRequest, path: string): boolean;
  /** What `/readyz` and `grpc.health.v1` report. */
  isReady(): Promise<boolean>;
  /** What its user is given. */
  readonly hosted: Omit<Hosted, "close">;
  /** Does what is due, and resolves once this process has nothing left to do. */
  settle(): Promise<void>;
  /** One round of deleting what has expired. */
  tidy(): Promise<void>;
  /** Drains for `grace` or, without it, stops as a crash would. The store stays open. */
  close(grace?: number, hasCrashed?: boolean): Promise<void>;
}

/** One agent is served at the root. Several are served each under its slug, and at the root by `tenant`. */
export function createHost(config: Config, environment: HostEnvironment): Host {
  const { agents, bindings, limits } = config;
  const { clock, logger, origin } = environment;
  const store = reportingFailures(environment.store, logger);
  const base = (inbound?: InboundCall): string => config.url ?? origin(inbound);
  const admission = new AdmissionControl(config, clock, logger);
  const suspects = new Suspects();
  const served = agents.map((agent) => {
    const slug = agents.length > 1 ? slugOf(idOf(agent)) : undefined;
    const onBroker = environment.onBroker?.(slugOf(idOf(agent)));
    const url = (): string => (bindings.length === 0 && onBroker) || agentUrl(base(), slug);
    const interfaces = (inbound?: InboundCall): AgentInterface[] => [
      ...interfacesAt(base(inbound), bindings, slug),
      ...(onBroker ? [{ url: onBroker, protocolBinding: NATS_BINDING, protocolVersion: PROTOCOL_VERSION }] : []),
    ];
    return {
      agent,
      url,
      mount: mount({ ...config, ...environment, agent, admission, store, suspects, url, interfaces }),
    };
  });
  const mounts = served.map((each) => each.mount);
  const only = mounts.length === 1 ? mounts[0] : undefined;
  const byPath = new Map(mounts.map((each) => [encodeURIComponent(each.slug), each]));
  const endpoint =
    only?.endpoint ??
    byTenant(new Map(mounts.map((each) => [each.slug, each.endpoint])), admission, {
      limits,
      expose: (error) => expose(error, logger),
    });
  const prefix = config.url && new URL(config.url).pathname.replace(/\/$/, "");
  const acp = config.acp ? acpOf(mounts, endpoint, store, base) : undefined;
  let closing = false;
  const isHostReady = (): Promise<boolean> => isReady(store, clock, () => closing);

  function mountAt(path: string): Mount | undefined {
    const [, slug = ""] = path.split("/", 2);
    return byPath.get(slug.replace(/%../g, (octet) => octet.toUpperCase()));
  }

  /** A proxy may strip the public path or pass it on. Both work, even where that path is also an agent's. */
  function innerPath(path: string): string {
    const rest = prefix && below(prefix, path);
    if (!rest) return path;
    return !only && mountAt(path) && !mountAt(rest) ? path : rest;
  }

  /** It shows no more than the cards do, which are public. */
  function catalog(request: HttpRequest): HttpResponse {
    const entries = mounts.map(({ slug, card }) => ({
      ...summaryOf(card(request), catalogIdentifier(base(), slug)),
      url: agentUrl(base(request), slug) + CARD_PATH,
    }));
    return catalogResponse(new URL(base()).host, entries, "public, max-age=300");
  }

  function route(request: HttpRequest, path: string): HttpResponse | Promise<HttpResponse> {
    if (path === "/healthz" && request.method !== "POST") return health(true);
    if (path === "/readyz" && request.method !== "POST") return isHostReady().then(health);
    if (acp?.owns(path)) return acp.route(request, path);
    if (only) return routeAgent(only, bindings, request, path);
    if (path === "/" && request.method === "POST" && bindings.includes("JSONRPC"))
      return serveJsonRpc(request, endpoint);
    if (isCatalogRoute(request, path)) return catalog(request);
    const named = mountAt(path);
    if (named) return routeAgent(named, bindings, request, withoutSlug(path));
    return notFound(
      `This server has several agents: ${mounts.map((each) => agentUrl(base(request), each.slug)).join(", ")}`,
    );
  }

  function owns(request: HttpRequest, path: string): boolean {
    if (acp?.owns(path)) return true;
    if (only || path === "/") return isAgentRoute(bindings, request, path);
    if (isCatalogRoute(request, path)) return true;
    return mountAt(path) !== undefined && isAgentRoute(bindings, request, withoutSlug(path));
  }

  const routeBelow = withBrowserChecks(
    { isOwnName: environment.isOwnName, url: config.url, cors: config.cors },
    config.url ? route : cachedByAddress(route),
  );
  const control = controlOf(store, new Map(served.map((each) => [each.agent, each.mount.engine])));

  return {
    endpoint,
    mounts,
    get agents() {
      return served.map((each) => ({ name: each.agent.name, url: each.url(), card: each.mount.card }));
    },
    control,
    get hosted() {
      const agents = served.map((each) => ({ name: each.agent.name, url: each.url() }));
      return { ...control, agents, store: store.location, ...(acp && { acp: acp.url() }) };
    },
    routeBelow,
    route: (request, path) => routeBelow(request, innerPath(path)),
    owns,
    isReady: isHostReady,
    async settle() {
      await Promise.all(mounts.map(({ engine }) => engine.settle()));
    },
    async tidy() {
      await Promise.all(mounts.map(({ engine }) => engine.tidy()));
    },
    async close(grace, hasCrashed) {
      closing = true;
      await Promise.all(mounts.map(({ engine }) => engine.close(grace, hasCrashed)));
    },
  };
}

function withoutSlug(path: string): string {
  return path.replace(/^\/[^/]*/, "") || "/";
}
