/** Discovery: an agent's name in ACP, and its card as a manifest. */
import { invalidField } from "../../protocol/errors.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";

const LABEL = /^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/;
const MAX_LISTED = 1000;

/** A name is a DNS label. A slug that is none gets a digest, so that no other agent's presence can change its name. */
export async function nameOf(slug: string): Promise<string> {
  if (LABEL.test(slug)) return slug;
  const words = slug
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .match(/[a-z\d]+/g) ?? ["agent"];
  const digest = new DataView(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(slug)));
  return `${words.join("-").slice(0, 54).replace(/-$/, "")}-${digest.getUint32(0).toString(16).padStart(8, "0")}`;
}

/** It shows no more than the card does, which is public. */
export function manifestOf(name: string, card: AgentCard): object {
  const { skills, provider, documentationUrl = "" } = card;
  const unique = (items: (string | undefined)[]): string[] => [...new Set(items.flatMap((item) => item ?? []))];
  return {
    name,
    description: card.description,
    input_content_types: unique([...card.defaultInputModes, ...skills.flatMap((skill) => skill.inputModes)]),
    output_content_types: unique([...card.defaultOutputModes, ...skills.flatMap((skill) => skill.outputModes)]),
    metadata: {
      capabilities: skills.map((skill) => ({ name: skill.name, description: skill.description })),
      tags: unique(skills.flatMap((skill) => skill.tags)),
      author: provider && { name: provider.organization, url: URL.parse(provider.url)?.href },
      links: URL.canParse(documentationUrl) ? [{ type: "documentation", url: documentationUrl }] : undefined,
    },
  };
}

/** The specification's default limit is 10, but its clients cannot ask for a second page, and its server lists all. */
export function pageOf<T>(all: readonly T[], query: URLSearchParams | undefined): T[] {
  function read(name: string, least: number, most: number): number | undefined {
    const text = query?.get(name) ?? undefined;
    if (text === undefined) return undefined;
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw invalidField(name, `must be a whole number from ${least}${most < Infinity ? ` to ${most}` : ""}`);
  }
  const offset = read("offset", 0, Infinity) ?? 0;
  return all.slice(offset, offset + (read("limit", 1, MAX_LISTED) ?? MAX_LISTED));
}
