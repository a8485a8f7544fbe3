import { slugOf } from "../../agent/card.ts";
import { namedUrl } from "../../client/addresses.ts";
import type { Directory, RegisteredAgent } from "../agents.ts";
import type { HubContext } from "../context.ts";

/** The agents that the options name. */
export async function openRegistry({
  options,
  upstreams,
}: Pick<HubContext, "options" | "upstreams">): Promise<Directory> {
  const agents = new Map<string, RegisteredAgent>();
  for (const each of options.agents ?? []) {
    const listed = typeof each === "string" ? { url: each } : each;
    const place = { url: namedUrl(listed.url).href, publisher: undefined, catalog: undefined };
    const { card, signature } = await upstreams.readCard(place, AbortSignal.timeout(10_000));
    const slug = listed.slug ?? slugOf(card.name);
    agents.set(slug, {
      ...place,
      slug,
      id: slug,
      card,
      signature: signature.status,
      alive: true,
      updatedAt: Date.now(),
    });
  }
  const { allow = () => true } = options;
  return {
    get: (slug) => agents.get(slug),
    mayUse: (use) => allow({ ...use, skill: undefined }) === true && (use.skill === undefined || allow(use) === true),
    watch: () => () => {},
  };
}
