import type { AgentCard } from "../../client/index.ts";
import type { Profile } from "../../server/fetch/index.ts";

/**
 * What a card says of its agent. Its input modes are left out: the SDK lets any part in by default, and cards written
 * for it name modes such as "text", which no part has.
 */
export function profileOf(card: AgentCard, { auth, scopes }: { auth?: unknown; scopes?: readonly string[] }): Profile {
  const requirements = [card, ...card.skills].flatMap((each) => each.securityRequirements ?? []);
  if (auth === undefined && (requirements.length > 0 || Object.keys(card.securitySchemes ?? {}).length > 0))
    throw new TypeError("The card asks for credentials, so fromExecutor needs auth. Without it anyone could call.");
  const asked = new Set(
    requirements.flatMap(({ schemes = {} }) => Object.values(schemes).flatMap(({ list = [] }) => list)),
  );
  if (asked.size > 0 && scopes === undefined)
    throw new TypeError(
      `The card asks for scopes (${[...asked].join(", ")}), so fromExecutor needs scopes: those that every call must have.`,
    );
  const { name, description, provider, documentationUrl, iconUrl } = card;
  return {
    name,
    description,
    provider,
    documentationUrl,
    iconUrl,
    version: card.version || undefined,
    skills: card.skills.map(({ securityRequirements: _, ...skill }) => skill),
    outputModes: card.defaultOutputModes.length > 0 ? card.defaultOutputModes : undefined,
    extensions: card.capabilities.extensions?.flatMap(({ uri, ...rest }) => (uri ? { uri, ...rest } : [])),
  };
}
