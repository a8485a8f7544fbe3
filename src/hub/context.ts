import type { Endpoint, InboundCall } from "../bindings/endpoint.ts";
import type { HttpRequest, HttpResponse } from "../bindings/http/server.ts";
import type { AuthPolicy } from "../security/policy.ts";
import type { Control } from "../server/control.ts";
import type { AdmissionControl } from "../server/guards/admission-control.ts";
import type { Config } from "../server/options.ts";
import type { HubStore } from "../store/ports/index.ts";
import type { Clock } from "../system/clock.ts";
import type { Logger } from "../system/logger.ts";
import type { Directory } from "./agents.ts";
import type { HubOptions } from "./options.ts";
import type { Upstreams } from "./upstreams.ts";

/** What the parts of a hub stand on. */
export interface HubContext {
  readonly options: HubOptions;
  /** The options that any host has, checked. */
  readonly config: Config;
  /** What `auth` and `scopes` ask of callers. */
  readonly policy: AuthPolicy | undefined;
  readonly admission: AdmissionControl;
  readonly directory: Directory;
  readonly upstreams: Upstreams;
  readonly store: HubStore;
  readonly clock: Clock;
  readonly logger: Logger;
  /** The hub's address as this caller reached it or, without one, as it knows itself. It has no trailing slash. */
  base(inbound?: InboundCall): string;
}

/** The part of a hub that carries calls. */
export interface Gateway {
  readonly control: Pick<Control, "forget" | "rotateWebhookKeys">;
  /** For gRPC and for JSON-RPC at the root, where `tenant` is the slug. */
  readonly endpoint: Endpoint;
  /** A request to `/agents/SLUG`, or below. @param path What follows the slug: at least `/`. */
  route(request: HttpRequest, slug: string, path: string): HttpResponse | Promise<HttpResponse>;
  close(): Promise<void>;
}
