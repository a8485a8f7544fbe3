/** The AI Catalog that a hub, or a server of several agents, publishes. */

import { slugOf } from "../../agent/card.ts";
import type { HttpRequest, HttpResponse } from "../../bindings/http/server.ts";
import { CARD_TYPE, CATALOG_PATHS, type CatalogEntry } from "../../client/discovery/catalog-entry.ts";
import { decomposed } from "../../protocol/characters.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";
import { uuidFrom } from "../../system/ids.ts";

const SLUG_LENGTH = 64;

/** A name as an identifier can hold it. Where letters are lost, a digest keeps names apart. */
export function asciiSlug(name: string): string {
  const slug = slugOf(decomposed(name).replace(/\p{M}/gu, ""));
  if (/^[a-z\d-]+$/.test(slug) && slug.length <= SLUG_LENGTH) return slug;
  return slugWithDigest(slug.match(/[a-z\d]+/g)?.join("-") ?? "agent", name);
}

/** `slug` with a digest of `of` at its end, which tells it from an equal one. It has at most 64 characters. */
export function slugWithDigest(slug: string, of: string): string {
  return `${slug.slice(0, SLUG_LENGTH - 9)}-${uuidFrom(of).slice(0, 8)}`;
}

function publisherAt(base: string): string {
  return new URL(base).hostname.replace(/[^a-z\d.-]/g, "-");
}

/** `urn:air:HOST:SLUG`, an agent's identifier in the catalog of the server at `base`. */
export function catalogIdentifier(base: string, slug: string): string {
  return `urn:air:${publisherAt(base)}:${/^[\w.-]+$/.test(slug) ? slug : slugWithDigest(asciiSlug(slug), slug)}`;
}

/** A card's entry, but for its address. */
export function summaryOf({ name, description, version, skills }: AgentCard, identifier: string): CatalogEntry {
  const examples = skills.flatMap((skill) => skill.examples ?? []);
  return {
    identifier,
    displayName: name,
    type: CARD_TYPE,
    description,
    version,
    tags: [...new Set(skills.flatMap((skill) => skill.tags))],
    capabilities: skills.map((skill) => skill.id),
    // The format takes from two to five.
    representativeQueries: examples.length < 2 ? undefined : examples.slice(0, 5),
  };
}

export function isCatalogRoute({ method }: HttpRequest, path: string): boolean {
  return (method === "GET" || method === "HEAD") && CATALOG_PATHS.some((each) => each === path);
}

export function catalogResponse(displayName: string, entries: readonly CatalogEntry[], cache: string): HttpResponse {
  const body = JSON.stringify({ specVersion: "1.0", host: { displayName }, entries });
  return { status: 200, headers: { "content-type": "application/json", "cache-control": cache }, body };
}
