import { setMaxListeners } from "node:events";
import { runtime } from "#runtime";
import type { HttpRequest, HttpResponse } from "../bindings/http/server.ts";
import { serveJsonRpc } from "../bindings/jsonrpc/server.ts";
import { checkBrokerOptions } from "../client/connect-options.ts";
import { A2AError } from "../protocol/errors.ts";
import { checkOptions } from "../protocol/options.ts";
import { policyOf } from "../security/policy.ts";
import { signingKeys } from "../security/signatures/sign-card.ts";
import type { Control } from "../server/control.ts";
import { AdmissionControl } from "../server/guards/admission-control.ts";
import { below } from "../server/http/addresses.ts";
import { type Route, withBrowserChecks } from "../server/http/browsers.ts";
import { cachedByAddress } from "../server/http/forwarded.ts";
import { health, isReady } from "../server/http/health.ts";
import { notFound } from "../server/http/routes.ts";
import { defaultStore, programFolder } from "../server/node/default-store.ts";
import { keepStoreOutOfGit } from "../server/node/gitignore.ts";
import { type OpenListener, planListener } from "../server/node/listen-plan.ts";
import { configureHost } from "../server/options.ts";
import { checkHubStore, holdStore } from "../store/given.ts";
import { openHubStore } from "../store/open.ts";
import { loggingProgress } from "../store/progress.ts";
import { systemClock as clock } from "../system/clock.ts";
import { Loop } from "../system/loop.ts";
import { loadTelemetry } from "../telemetry/switch.ts";
import { type AgentRoutes, openAgentRoutes } from "./agent-routes.ts";
import type { GatewayContext } from "./context.ts";
import { AGENTS_PATH, type Directory, type DirectoryContext, type GatewayAgent } from "./directory.ts";
import { routeToDirectory } from "./directory-routes.ts";
import { GATEWAY_HINTS, GATEWAY_OPTIONS, type GatewayOptions } from "./options.ts";
import { upstreamsOf } from "./upstreams.ts";

/** A gateway that is running. */
export interface Gateway extends Pick<Control, "forget" | "rotateWebhookKeys"> {
  /** Where it listens. */
  readonly url: string;
  /** Where its records are kept. */
  readonly store: string;
  close(): Promise<void>;
}

/**
 * Serves remote agents on one port, each at `/agents/SLUG`, behind one sign-in.
 * @param openDirectory Gives the agents. It runs once the store is open, and before the port is.
 */
export async function serveGateway<Agent extends GatewayAgent = GatewayAgent>(
  options: GatewayOptions<Agent>,
  openDirectory: (context: DirectoryContext) => Directory<Agent> | Promise<Directory<Agent>>,
): Promise<Gateway> {
  checkOptions("serveGateway", options, GATEWAY_OPTIONS, GATEWAY_HINTS);
  if (!options || typeof openDirectory !== "function")
    throw new TypeError("serveGateway takes options, and a function that gives its agents");
  checkBrokerOptions(options.nats);
  checkHubStore(options.store);
  const config = configureHost(options);
  const policy = policyOf(options);
  const publishers = policyOf({ auth: options.publishers });
  const services = [{ title: "The hub", policy }, ...(publishers ? [{ title: "The hub", policy: publishers }] : [])];
  const plan = planListener(config, options, services);
  if (config.cardKeys) await signingKeys(config.cardKeys);
  await loadTelemetry();
  const stopping = new AbortController();
  const { signal } = stopping;
  setMaxListeners(0, signal);
  const upstreams = upstreamsOf(options, signal);
  await upstreams.checkBroker();
  const logger = options.logger ?? (await runtime.logger());
  const chosen = options.store ?? defaultStore(programFolder(), "hub.db");
  const { store, release } = await holdStore(chosen, (url) => openHubStore(url, loggingProgress(logger)));

  const loops: Loop[] = [];
  function repeat(name: string, delay: number, round: () => Promise<number>): void {
    if (signal.aborted) return;
    const loop = new Loop({ clock, logger }, name, round);
    loops.push(loop);
    loop.within(delay);
  }

  let directory: Directory | undefined;
  let open: OpenListener | undefined;
  let agents: AgentRoutes | undefined;
  let closing: Promise<void> | undefined;
  async function close(): Promise<void> {
    await agents?.close();
    await open?.listener.close();
    stopping.abort(new A2AError("UNAVAILABLE", "The hub is closing"));
    await Promise.all(loops.map((loop) => loop.stop()));
    try {
      await directory?.close?.();
    } finally {
      await release();
    }
  }

  // Until the port is open, a directory that waits for one of its loops has nothing else that keeps the process alive.
  const keepAlive = setInterval(() => {}, 60_000);
  try {
    await keepStoreOutOfGit(store);
    directory = await openDirectory({ upstreams, store, logger, signal, repeat });
    if (typeof directory?.get !== "function")
      throw new TypeError(
        "The function given to serveGateway must give a Map of agents by slug, or an object with get",
      );
    open = await plan.open(4200);
    const { url, origin, isOwnName, listener } = open;
    const base: GatewayContext["base"] = (inbound) => config.url ?? origin(inbound);
    const admission = new AdmissionControl(config, clock, logger);
    const context = {
      options,
      config,
      policy,
      publishers,
      admission,
      directory,
      upstreams,
      store,
      clock,
      logger,
      base,
    };
    agents = await openAgentRoutes(context);
    const routes = router(context, agents);
    const route = withBrowserChecks(
      { isOwnName, url: config.url, cors: config.cors },
      config.url ? routes : cachedByAddress(routes),
    );
    listener.serve(
      { endpoint: agents.endpoint, route, isReady: () => isReady(store, clock) },
      { logger, tls: plan.tls },
    );
    return { ...agents.control, url, store: store.location, close: () => (closing ??= close()) };
  } catch (error) {
    await close();
    throw error;
  } finally {
    clearInterval(keepAlive);
  }
}

function router(gateway: GatewayContext, agents: AgentRoutes): Route {
  const { config, store, clock, directory } = gateway;
  const prefix = config.url && new URL(config.url).pathname.replace(/\/$/, "");
  const hasList = directory.routes?.some(({ path }) => path === AGENTS_PATH);
  const hint = hasList ? `${AGENTS_PATH} lists them` : `Each is at ${AGENTS_PATH}/SLUG`;
  return (request: HttpRequest, whole: string): HttpResponse | Promise<HttpResponse> => {
    // A proxy may strip the public path or pass it on.
    const path = (prefix && below(prefix, whole)) || whole;
    const [, slug, rest = "/"] = /^\/([^/]+)(\/.*)?$/.exec(below(AGENTS_PATH, path) ?? "") ?? [];
    if (slug !== undefined) return agents.route(request, slug, rest);
    if (path === "/" && request.method === "POST" && config.bindings.includes("JSONRPC"))
      return serveJsonRpc(request, agents.endpoint);
    if (path === "/healthz") return health(true);
    if (path === "/readyz") return isReady(store, clock).then(health);
    return routeToDirectory(gateway, request, path) ?? notFound(`This is a hub of A2A agents. ${hint}.`);
  };
}
