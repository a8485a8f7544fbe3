/** A host inside someone else's server. The Node and the fetch handler add only their request and response. */

import type { Agent } from "../agent/define.ts";
import type { HttpRequest, HttpResponse } from "../bindings/http/server.ts";
import { restError } from "../bindings/rest/server.ts";
import { Uploads } from "../bindings/uploads.ts";
import { shuttingDown } from "../engine/queue/capacity.ts";
import type { Limits } from "../engine/settings.ts";
import { type Duration, toMilliseconds } from "../protocol/duration.ts";
import { checkOptions, hintFor, type KnownOptions } from "../protocol/options.ts";
import type { OutboundOptions } from "../security/outbound.ts";
import type { Caller } from "../security/scheme.ts";
import { checkStore } from "../store/given.ts";
import type { Store } from "../store/ports/index.ts";
import type { Logger } from "../system/logger.ts";
import type { Hosted } from "./control.ts";
import { checkExposure, type ExposureOptions } from "./exposure.ts";
import { createHost } from "./host.ts";
import { below, checkMountPath } from "./http/addresses.ts";
import { notFound } from "./http/routes.ts";
import { AGENT_HINTS, type ConnectionLimits, configure, HOST_OPTIONS, type HostOptions } from "./options.ts";
import { openResources } from "./resources.ts";

type WaitUntil = (work: Promise<unknown>) => void;

/** The options of `nodeHandler` and `fetchHandler`. Those that `serve` has too mean the same. */
export interface HandlerOptions
  extends Omit<HostOptions, "patience" | "singleUser" | "limits" | "bindings">,
    ExposureOptions,
    OutboundOptions {
  /** The public address, with its path. The card, callback URLs and webhooks name it. */
  url: string;
  /** `postgresql://…`, `sqlite:PATH` on Node or, for tasks that may be lost, `memory:`. Or a store that you close. */
  store: string | Store;
  /** Where requests arrive in this server, if a proxy changes the path of `url`. */
  path?: string;
  /** Both by default. */
  bindings?: readonly ("JSONRPC" | "HTTP+JSON")[];
  limits?: Partial<Limits & Pick<ConnectionLimits, "bufferedBytes">>;
  /** A serverless platform's way to keep an instance going after its answer. */
  waitUntil?: WaitUntil;
}

const { patience, singleUser, ...SHARED } = HOST_OPTIONS;
const OPTIONS: KnownOptions<HandlerOptions> = { ...SHARED, store: true, path: true, waitUntil: "function" };
const HINTS = {
  ...AGENT_HINTS,
  ...hintFor(["port", "host", "tls", "nats", "patience", "singleUser"], "That takes serve."),
};

/** What the application knows about one request. */
export interface RequestContext {
  /** Whom its middleware has authenticated, for an agent with `auth: fromMiddleware()`. */
  caller?: Caller;
  /** The body, if a parser has read it: bytes, text or parsed JSON. */
  body?: unknown;
  /** For platforms that have one for each request. */
  waitUntil?: WaitUntil;
}

/** What both handlers can do beside answering. */
export interface Handler extends Hosted {
  /**
   * For a scheduled invocation: runs what is due (sleeps, retries, recovery, webhooks, retention), and waits for it.
   * Gives false if work was still going on after `within`, which is `"1m"` by default.
   */
  runDue(options?: { within?: Duration }): Promise<boolean>;
}

/** A request, with its path as the server received it and, if a router has cut its own part off, as that left it. */
export type RoutedRequest = HttpRequest & { readonly path: string; readonly routedPath?: string };

export interface Embedded {
  readonly handler: Handler;
  readonly uploads: Uploads;
  readonly logger: Logger;
  /** Whether a request is for the agents. Any other is the application's, and none of our checks apply to it. */
  owns(request: RoutedRequest): boolean;
  answer(request: RoutedRequest, context: RequestContext): Promise<HttpResponse>;
}

export async function embed(agents: Agent | readonly Agent[], options: HandlerOptions): Promise<Embedded> {
  checkOptions("a handler", options, OPTIONS, HINTS);
  const config = configure(agents, { ...options, bindings: options?.bindings ?? ["JSONRPC", "HTTP+JSON"] });
  const { url } = config;
  if (url === undefined)
    throw new TypeError("A handler needs url, its public address, such as https://example.com/a2a");
  if (!options.store)
    throw new TypeError("A handler needs a store: sqlite:PATH, postgresql://… or, if tasks may be lost, memory:");
  checkStore(options.store);
  const limits: HostOptions["limits"] = options.limits ?? {};
  if ((limits.connections ?? limits.grpcStreams) !== undefined)
    throw new TypeError(
      "A handler holds no connections, so it cannot limit connections or grpcStreams. That takes serve.",
    );
  if (config.bindings.includes("GRPC")) throw new TypeError("A handler cannot offer GRPC. That takes serve.");
  const base = checkMountPath(options.path ?? new URL(url).pathname);
  const isOwnName = checkExposure(config, options, undefined);
  const resources = await openResources(config, options, () => options.store);
  const host = createHost(config, { ...resources, isOwnName, origin: () => url });
  let closing: Promise<void> | undefined;
  let closed = false;

  /** A router that has cut off something other than the start of the public path has put us there itself. */
  function pathOf({ path, routedPath }: RoutedRequest): string | undefined {
    if (routedPath === undefined || options.path !== undefined) return below(base, path);
    const cut = path.endsWith(routedPath) ? path.slice(0, -routedPath.length) : path;
    return below(cut, base) === undefined ? routedPath : below(base, path);
  }

  async function route(request: RoutedRequest): Promise<HttpResponse> {
    if (closed) return restError(shuttingDown());
    const path = pathOf(request);
    return path === undefined ? notFound("No agent is served at this path") : host.routeBelow(request, path);
  }

  async function close(hasCrashed?: boolean): Promise<void> {
    await host.close(config.drain, hasCrashed);
    closed = true;
    await resources.release();
  }

  return {
    uploads: new Uploads(config.limits.bufferedBytes),
    logger: resources.logger,
    owns(request) {
      const path = pathOf(request);
      return path !== undefined && host.owns(request, path);
    },
    answer(request, { waitUntil = options.waitUntil }) {
      const response = route(request);
      // Asked for at once, since the caller may leave before the answer. A failure is logged where it happens.
      waitUntil?.(response.then(host.settle).catch(() => {}));
      return response;
    },
    handler: {
      ...host.hosted,
      close: (how) => (closing ??= close(how?.crashed)),
      async runDue(options = {}) {
        checkOptions("runDue", options, { within: true } satisfies KnownOptions<typeof options>);
        const ms = Math.min(toMilliseconds(options.within ?? "1m", "within"), 2 ** 31 - 1);
        if (closing) throw shuttingDown();
        let timer: ReturnType<typeof setTimeout>;
        // Unlike the engine's timers, this one keeps the process alive.
        const late = new Promise<false>((resolve) => {
          timer = setTimeout(resolve, ms, false);
        });
        const done = Promise.all([host.settle(), host.tidy()]).then(() => true);
        return Promise.race([done, late]).finally(() => clearTimeout(timer));
      },
    },
  };
}
