/** The entries of an AI Catalog, as Agentic Resource Discovery defines them. */

import { portOf } from "../../bindings/network/urls.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { CredentialOptions } from "../auth/credentials.ts";
import { hasCredentials } from "../auth/secrets.ts";
import type { HeaderOptions } from "../calls/headers.ts";
import type { Destinations } from "./addresses.ts";

export const CARD_TYPE = "application/a2a-agent-card+json";
export const CATALOG_PATHS = ["/.well-known/ai-catalog.json", "/.well-known/ard.json"] as const;

/** One thing in a catalog. `connect` takes it, if it is an agent. */
export interface CatalogEntry {
  /** `urn:air:DOMAIN:NAME`. */
  identifier: string;
  displayName: string;
  /** `application/a2a-agent-card+json` for an agent. */
  type: string;
  /** Where its card is. An entry has either this or `data`. */
  url?: string;
  /** The card itself. */
  data?: Record<string, unknown>;
  description?: string;
  tags?: string[];
  /** The ids of its skills. */
  capabilities?: string[];
  representativeQueries?: string[];
  version?: string;
  updatedAt?: string;
  metadata?: Record<string, string | number | boolean | null>;
  /** The origin of the catalog that it was read from, unless the entry's `url` is there too. Holdfast sets it. */
  listedBy?: string;
}

export function isAgentType(type: unknown): boolean {
  return typeof type === "string" && type.split(";")[0]?.trim().toLowerCase() === CARD_TYPE;
}

/** The card that an entry holds, or its URL: never a file's path. Anything but an entry is given back. */
export function sourceOf<Source>(source: Source): Source | string | Record<string, unknown> {
  const { identifier, type, url, data }: Record<string, unknown> = Object(source);
  if (type === undefined) return source;
  const entry = `The entry ${JSON.stringify(identifier)}`;
  if (!isAgentType(type)) throw new TypeError(`${entry} is not an A2A agent, but ${JSON.stringify(type)}`);
  if (typeof url === "string" && /^(https?|nats|tls):\/\//i.test(url)) return url;
  if (typeof data === "object" && data !== null && url === undefined) return { ...data };
  throw new TypeError(`${entry} needs an http or https url, or its card as data`);
}

/** The user named a catalog, and not the address that its entry leads to. */
export function checkListed(
  catalog: string,
  { named, isAllowed }: Destinations,
  options: CredentialOptions & Pick<HeaderOptions, "headers">,
): void {
  if (!hasCredentials(options) || named.origin === catalog || isAllowed(named)) return;
  throw new A2AError(
    "PERMISSION_DENIED",
    `The catalog of ${catalog} points to ${named.origin}, so your credentials were not sent. ` +
      `If you trust it with them, allow the host "${named.hostname}:${portOf(named)}" (allowHosts).`,
  );
}
