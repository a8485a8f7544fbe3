import type { InboundCall } from "../bindings/endpoint.ts";
import type { AuthPolicy } from "../security/policy.ts";
import type { AdmissionControl } from "../server/guards/admission-control.ts";
import type { Config } from "../server/options.ts";
import type { HubStore } from "../store/ports/index.ts";
import type { Clock } from "../system/clock.ts";
import type { Logger } from "../system/logger.ts";
import type { Directory } from "./directory.ts";
import type { GatewayOptions } from "./options.ts";
import type { Upstreams } from "./upstreams.ts";

/** What the parts of a gateway share. */
export interface GatewayContext {
  readonly options: GatewayOptions;
  /** The options that any host has, checked. */
  readonly config: Config;
  /** What `auth` and `scopes` ask of callers. */
  readonly policy: AuthPolicy | undefined;
  /** The same for those who register agents. */
  readonly publishers: AuthPolicy | undefined;
  readonly admission: AdmissionControl;
  readonly directory: Directory;
  readonly upstreams: Upstreams;
  readonly store: HubStore;
  readonly clock: Clock;
  readonly logger: Logger;
  /** The gateway's address as this caller reached it or, without one, as it knows itself. It has no trailing slash. */
  base(inbound?: InboundCall): string;
}
