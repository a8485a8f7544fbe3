import { runtime } from "#runtime";
import type { HttpRequest, HttpResponse } from "../bindings/http/server.ts";
import { serveJsonRpc } from "../bindings/jsonrpc/server.ts";
import { toMilliseconds } from "../protocol/duration.ts";
import { policyOf } from "../security/policy.ts";
import { signingKeys } from "../security/signatures/sign-card.ts";
import type { Control } from "../server/control.ts";
import { AdmissionControl } from "../server/guards/admission-control.ts";
import { below } from "../server/http/addresses.ts";
import { type Route, withBrowserChecks } from "../server/http/browsers.ts";
import { cachedByAddress } from "../server/http/forwarded.ts";
import { health, readiness } from "../server/http/health.ts";
import { notFound } from "../server/http/routes.ts";
import { defaultStore, programFolder } from "../server/node/default-store.ts";
import { keepStoreOutOfGit } from "../server/node/gitignore.ts";
import { planListener } from "../server/node/listen-plan.ts";
import { configureHost } from "../server/options.ts";
import { holdStore } from "../store/given.ts";
import { openHubStore } from "../store/open.ts";
import { loggingProgress } from "../store/progress.ts";
import { systemClock as clock } from "../system/clock.ts";
import { loadTelemetry } from "../telemetry/switch.ts";
import { AGENTS_PATH } from "./agents.ts";
import { checkHubOptions } from "./check-options.ts";
import type { Gateway, HubContext } from "./context.ts";
import { openGateway } from "./gateway/gateway.ts";
import type { HubOptions } from "./options.ts";
import { Registry } from "./registry/registry.ts";
import { type Routes, registryRoutes } from "./registry/routes.ts";
import { Upkeep } from "./registry/upkeep.ts";
import { upstreamsOf } from "./upstreams.ts";

/** A hub that is running. */
export interface Hub extends Pick<Control, "forget" | "rotateWebhookKeys"> {
  /** Where it listens. */
  readonly url: string;
  /** Where its registry is kept. */
  readonly store: string;
  /** Removes an agent, whoever registered it, and says whether there was one. One that the options name comes back. */
  remove(slug: string): Promise<boolean>;
  close(): Promise<void>;
}

/**
 * Serves a registry of agents, and a gateway to them, on one port.
 * @example const hub = await serveHub({ agents: ["https://billing.example.com"] });
 */
export async function serveHub(options: HubOptions = {}): Promise<Hub> {
  checkHubOptions(options);
  const config = configureHost(options);
  const policy = policyOf(options);
  const publishers = policyOf({ auth: options.publishers });
  const refresh = Math.ceil(toMilliseconds(options.refresh ?? "1m", "refresh"));
  if (refresh < 10) throw new RangeError("refresh must be at least 10ms");
  const services = [{ title: "The hub", policy }, ...(publishers ? [{ title: "The hub", policy: publishers }] : [])];
  const plan = planListener(config, options, services);
  if (config.cardKeys) await signingKeys(config.cardKeys);
  await loadTelemetry();
  const upstreams = upstreamsOf(options);
  await upstreams.checkBroker();
  const logger = options.logger ?? (await runtime.logger());
  const chosen = options.store ?? defaultStore(programFolder(), "hub.db");
  const { store, release } = await holdStore(chosen, (url) => openHubStore(url, loggingProgress(logger)));
  await keepStoreOutOfGit(store);
  /** Undone from the last to the first. */
  const opened: { close(): Promise<void> }[] = [{ close: release }];
  async function close(): Promise<void> {
    for (const each of opened.reverse()) await each.close();
  }

  try {
    const needs = { options, upstreams, store, clock, logger, refresh };
    const directory = new Registry(needs);
    const upkeep = new Upkeep(directory, needs);
    opened.push(upkeep);
    await upkeep.start();
    const { url, origin, isOwnName, listener } = await plan.open(4200);
    opened.push(listener);
    const base: HubContext["base"] = (inbound) => config.url ?? origin(inbound);
    const admission = new AdmissionControl(config, clock, logger);
    const context: HubContext = {
      options,
      config,
      policy,
      admission,
      directory,
      upstreams,
      store,
      clock,
      logger,
      base,
    };
    const gateway = await openGateway(context);
    opened.push(gateway);
    const routes = router(context, gateway, registryRoutes(context, directory, publishers));
    const route = withBrowserChecks(
      { isOwnName, url: config.url, cors: config.cors },
      config.url ? routes : cachedByAddress(routes),
    );
    listener.serve({ endpoint: gateway.endpoint, route }, { logger, tls: plan.tls });
    let closing: Promise<void> | undefined;
    return {
      ...gateway.control,
      url,
      store: store.location,
      remove: (slug) => directory.removeSlug(slug),
      close: () => (closing ??= close()),
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function router({ config, store, clock }: HubContext, gateway: Gateway, registry: Routes): Route {
  const prefix = config.url && new URL(config.url).pathname.replace(/\/$/, "");
  return (request: HttpRequest, whole: string): HttpResponse | Promise<HttpResponse> => {
    // A proxy may strip the public path or pass it on.
    const path = (prefix && below(prefix, whole)) || whole;
    const [, slug, rest = "/"] = /^\/([^/]+)(\/.*)?$/.exec(below(AGENTS_PATH, path) ?? "") ?? [];
    if (slug !== undefined) return gateway.route(request, slug, rest);
    if (path === "/" && request.method === "POST" && config.bindings.includes("JSONRPC"))
      return serveJsonRpc(request, gateway.endpoint);
    if (path === "/healthz") return health(true);
    if (path === "/readyz") return readiness(store, clock);
    return registry(request, path) ?? notFound(`This is a hub of A2A agents. ${AGENTS_PATH} lists them.`);
  };
}
