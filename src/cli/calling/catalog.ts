/** `CATALOG#NAME`: an agent's entry in an AI Catalog, by its display name, its identifier or the end of that. */
import { namedUrl, namesFile } from "../../client/discovery/addresses.ts";
import { isAgentType } from "../../client/discovery/catalog-entry.ts";
import { A2AError, type AgentSource } from "../../client/index.ts";
import { readCard } from "../../client/platforms/node.ts";
import { readCatalog } from "../../client/registry/node-unchecked.ts";
import { isObject } from "../../protocol/decode.ts";
import { Failure, messageOf } from "../failure.ts";
import { readJson } from "../input.ts";
import { type AgentFlags, connectOptions } from "./connection.ts";

/** Like a card, a catalog gets the bearer token only once it has asked for credentials. */
async function download(url: URL, flags: AgentFlags, signal?: AbortSignal): Promise<unknown> {
  const { token, ...options } = { ...(await connectOptions({ ...flags, insecure: false })), signal };
  const entries = await readCatalog(url, options).catch((error: unknown) => {
    const code = error instanceof A2AError ? error.code : undefined;
    if (token && code === "UNAUTHENTICATED") return readCatalog(url, { ...options, token });
    throw code === "METHOD_NOT_FOUND" ? new Failure("CARD_NOT_FOUND", messageOf(error)) : error;
  });
  return { entries };
}

export async function entryOf(flags: AgentFlags, signal?: AbortSignal): Promise<AgentSource> {
  const { agentCard, allowHost = [] } = flags;
  const [, place = "", name = ""] = /^(.*?\.json)#(.*)$/is.exec(agentCard) ?? [];
  const url = namesFile(place) ? undefined : namedUrl(place);
  const catalog = url ? await download(url, flags, signal) : await readJson(place);
  if (!isObject(catalog) || !Array.isArray(catalog.entries))
    throw new Failure("CARD_INVALID", `${place} is not a catalog`);
  const matches = catalog.entries
    .filter(isObject)
    .filter(({ type }) => isAgentType(type))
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
