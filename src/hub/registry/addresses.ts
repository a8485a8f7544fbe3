import type { AgentCard } from "../../client/index.ts";
import { invalidField } from "../../protocol/index.ts";
import { namedUrl } from "../../toolkit/index.ts";

const MAX_URL_LENGTH = 2048;

/**
 * The address of an agent whose card a catalog holds. Tenants share a URL, so theirs is in a fragment, which is never
 * sent.
 */
export function inlineCardAddress({ card, url }: { readonly card: AgentCard; readonly url: URL }): string {
  const tenant = card.supportedInterfaces.find((entry) => entry.tenant)?.tenant;
  return tenant ? `${url.href.replace(/#.*/, "")}#${new URLSearchParams({ tenant })}` : url.href;
}

export const namesTenant = (address: string): boolean => address.includes("#tenant=");

/** The host and port that an endpoint starts with. */
export const siteIn = (endpoint: string): string => endpoint.slice(0, endpoint.search(/[/ ]/));

/** Only this becomes an agent's address, so nothing that a stranger writes is read as a file or a bare host. */
export function checkAddress(text: string): string {
  try {
    if (text.length <= MAX_URL_LENGTH && /^\s*(https?|nats|tls):\/\//i.test(text)) return namedUrl(text).href;
  } catch {
    // Its message is for someone who typed the address, and is replaced below.
  }
  throw invalidField("url", "must be an http or https URL, or one on a NATS broker, without a password");
}
