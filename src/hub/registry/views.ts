/** An agent as one caller may see it. Everything that the registry answers is made from these. */
import type { CatalogEntry } from "../../client/discovery/catalog-entry.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";
import type { Caller } from "../../security/scheme.ts";
import { identifierOf, summaryOf } from "../../server/http/catalog.ts";
import { CARD_PATH } from "../../server/http/routes.ts";
import { AGENTS_PATH } from "../agents.ts";
import type { HubOptions } from "../options.ts";
import type { Stored } from "./mirror.ts";

export interface View {
  readonly stored: Stored;
  /** The places, in the card, of the skills that the caller may not use. */
  readonly hidden?: ReadonlySet<number>;
}

/** `undefined` if the caller may not use the agent, or any of its skills. */
export function viewOf(stored: Stored, caller: Caller | undefined, allow: HubOptions["allow"]): View | undefined {
  if (!allow) return { stored };
  const { agent, skills } = stored;
  if (allow({ caller, agent }) !== true) return undefined;
  let hidden: Set<number> | undefined;
  skills.forEach((skill, place) => {
    if (allow({ caller, agent, skill }) !== true) hidden = (hidden ?? new Set()).add(place);
  });
  return hidden?.size === skills.length ? undefined : { stored, hidden };
}

export function cardIn({ stored: { agent }, hidden }: View): AgentCard {
  return hidden ? { ...agent.card, skills: agent.card.skills.filter((_, place) => !hidden.has(place)) } : agent.card;
}

/**
 * @param home The hub's own address, which identifiers are made from.
 * @param base Its address as the caller reached it.
 */
export function entryOf(view: View, home: string, base: string): CatalogEntry {
  const { slug, alive, signature, catalog, updatedAt } = view.stored.agent;
  return {
    ...summaryOf(cardIn(view), identifierOf(home, slug)),
    url: `${base}${AGENTS_PATH}/${slug}${CARD_PATH}`,
    updatedAt: new Date(updatedAt).toISOString(),
    metadata: { slug, alive, signature, imported: catalog !== undefined },
  };
}
