/** An agent as one caller may see it. Everything that the registry answers is made from these. */

import type { AgentCard, CatalogEntry } from "../../client/index.ts";
import type { DirectoryRequest } from "../../gateway/index.ts";
import type { Caller } from "../../index.ts";
import type { HubOptions } from "../options.ts";
import type { CachedAgent } from "../registry/cache.ts";

export interface AgentView {
  readonly stored: CachedAgent;
  /** The indexes, in the card, of the skills that the caller may not use. */
  readonly hidden?: ReadonlySet<number>;
}

/** `undefined` if the caller may not use the agent, or any of its skills. */
export function viewOf(
  stored: CachedAgent,
  caller: Caller | undefined,
  allow: HubOptions["allow"],
): AgentView | undefined {
  if (!allow) return { stored };
  const { agent, skills } = stored;
  if (allow({ caller, agent }) !== true) return undefined;
  let hidden: Set<number> | undefined;
  skills.forEach((skill, index) => {
    if (allow({ caller, agent, skill }) === true) return;
    hidden ??= new Set();
    hidden.add(index);
  });
  return hidden?.size === skills.length ? undefined : { stored, hidden };
}

export function cardIn({ stored: { agent }, hidden }: AgentView): AgentCard {
  return hidden ? { ...agent.card, skills: agent.card.skills.filter((_, index) => !hidden.has(index)) } : agent.card;
}

export function entryOf(view: AgentView, request: DirectoryRequest): CatalogEntry {
  const { slug, alive, signature, catalog, updatedAt } = view.stored.agent;
  return {
    ...request.entryOf(slug, cardIn(view)),
    updatedAt: new Date(updatedAt).toISOString(),
    metadata: { slug, alive, signature, imported: catalog !== undefined },
  };
}
