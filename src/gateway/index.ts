/** `holdfast-a2a/gateway`: one address and one sign-in for remote agents that your own code finds. */

export { ForbiddenAddressError } from "../bindings/network/address-policy.ts";
export { asciiSlug, catalogIdentifier, slugWithDigest } from "../server/http/catalog.ts";
export type {
  AgentLocation,
  Directory,
  DirectoryContext,
  DirectoryRequest,
  DirectoryRoute,
  GatewayAgent,
  Publisher,
  UpstreamReader,
} from "./directory.ts";
export {
  GATEWAY_HINTS,
  GATEWAY_OPTIONS,
  type GatewayOptions,
  UPSTREAM_OPTIONS,
  type Upstream,
  type Use,
} from "./options.ts";
export { type Gateway, serveGateway } from "./serve.ts";
export { siteOf } from "./upstreams.ts";
