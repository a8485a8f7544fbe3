/** `CATALOG#NAME`: an agent's entry in an AI Catalog, by its display name, its identifier or the end of that. */
import { namedUrl, namesFile } from "../client/addresses.ts";
import { type AgentSource, ConnectionError } from "../client/index.ts";
import { readCard } from "../client/node.ts";
import { isObject } from "../protocol/decode.ts";
import type { AgentFlags } from "./connection.ts";
import { Failure, messageOf } from "./failure.ts";
import { readJson } from "./input.ts";

const CATALOG_BYTES = 16 * 1024 * 1024;

async function download(url: URL, signal?: AbortSignal): Promise<unknown> {
  const signals = [AbortSignal.timeout(30_000), signal ?? []].flat();
  const response = await fetch(url, { redirect: "error", signal: AbortSignal.any(signals) }).catch((cause: Error) => {
    throw new ConnectionError(`Cannot read the catalog at ${url.href}: ${messageOf(cause.cause ?? cause)}`, { cause });
  });
  if (!response.ok) throw new Failure("CARD_NOT_FOUND", `${url.href} answered with HTTP ${response.status}`);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > CATALOG_BYTES) throw new Failure("CARD_INVALID", `${url.href} is larger than ${CATALOG_BYTES} bytes`);
    chunks.push(chunk);
  }
  return new Response(Buffer.concat(chunks)).json().catch(() => undefined);
}

export async function entryOf({ agentCard, allowHost = [] }: AgentFlags, signal?: AbortSignal): Promise<AgentSource> {
  const [, place = "", name = ""] = /^(.*?\.json)#(.*)$/is.exec(agentCard) ?? [];
  const url = namesFile(place) ? undefined : namedUrl(place);
  const catalog = url ? await download(url, signal) : await readJson(place);
  if (!isObject(catalog) || !Array.isArray(catalog.entries))
    throw new Failure("CARD_INVALID", `${place} is not a catalog`);
  const matches = catalog.entries
    .filter(isObject)
    .filter(({ type }) => type === "application/a2a-agent-card+json")
    .filter(({ displayName, identifier }) =>
      [displayName, identifier, String(identifier).split(":").at(-1)].includes(name),
    );
  const [entry] = matches;
  if (!entry || matches.length > 1)
    throw new Failure("CARD_NOT_FOUND", `${place} has ${matches.length} agents named ${name}`);
  const card = isObject(entry.data) ? entry.data : undefined;
  const address = card ? (await readCard(card)).url : namedUrl(new URL(String(entry.url), url));
  // The agent will count as one that the user named, so a catalog on the web vouches for its own origin alone.
  if (
    url &&
    address.origin !== url.origin &&
    ![address.hostname, address.host].some((host) => allowHost.includes(host))
  ) {
    throw new Failure("USAGE", `The catalog of ${url.origin} points to ${address.origin}`, {
      hint: `If you trust it, add --allow-host ${address.host}.`,
    });
  }
  return card ?? address;
}
