import type { AgentCard } from "../protocol/schema-card.ts";

/** What tells one held card's agent from another's. Tenants share a URL, so theirs is in a fragment, which is never sent. */
export function heldAddress({ card, url }: { readonly card: AgentCard; readonly url: URL }): string {
  const tenant = card.supportedInterfaces.find((entry) => entry.tenant)?.tenant;
  return tenant ? `${url.href.replace(/#.*/, "")}#${new URLSearchParams({ tenant })}` : url.href;
}

export const namesTenant = (address: string): boolean => address.includes("#tenant=");
