import type { InboundCall } from "../../bindings/endpoint.ts";
import type { OasfRecord } from "../../bridges/oasf/record.ts";
import { recordFromCard } from "../../bridges/oasf/to-record.ts";
import type { AgentCard, AgentInterface } from "../../protocol/schema-card.ts";
import type { HubContext } from "../context.ts";
import { addressHider, rewriteCard } from "../gateway/card.ts";
import { cardsAt } from "../gateway/mounts.ts";
import { cardIn, type View } from "../registry/views.ts";

/** The record of the card that the gateway gives this caller. @param author For a card that names no provider. */
export async function recordOf(hub: HubContext, view: View, inbound: InboundCall, author: string): Promise<OasfRecord> {
  const { agent } = view.stored;
  const { slug, catalog, updatedAt } = agent;
  const hide = addressHider(hub, agent);
  const describe = (interfaces: AgentInterface[]): AgentCard => rewriteCard(hub, cardIn(view), interfaces, hide);
  const card = await cardsAt(hub, slug, describe).servedCard(inbound, describe);
  return recordFromCard(card, {
    draft: true,
    authors: [card.provider?.organization || author],
    createdAt: new Date(updatedAt),
    annotations: { "holdfast.slug": slug, ...(catalog !== undefined && { "holdfast.imported": "true" }) },
  });
}
