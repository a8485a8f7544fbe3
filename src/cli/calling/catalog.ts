/** `CATALOG#NAME`: an agent's entry in an AI Catalog, by its display name, its identifier or the end of that. */

import { A2AError, type AgentSource, readCard, readCatalog } from "../../client/node.ts";
import { accepts, isObject } from "../../protocol/index.ts";
import { CARD_TYPE, namedUrl, namesFile } from "../../toolkit/index.ts";
import { CliError, messageOf } from "../errors.ts";
import { readJson } from "../input.ts";
import { type AgentFlags, connectOptions, registryOptions } from "./connection.ts";
import { logRequest } from "./debug-log.ts";

/** Like a card, a catalog gets the bearer token only once it has asked for credentials. */
async function download(url: URL, flags: AgentFlags, signal?: AbortSignal): Promise<unknown> {
  // `--insecure` has taken effect already, and has warned.
  const { token, ...anonymous } = registryOptions(await connectOptions({ ...flags, insecure: false }));
  const options = { ...anonymous, signal, onRequest: flags.debug ? logRequest : undefined };
  const entries = await readCatalog(url, options).catch((error: unknown) => {
    const code = error instanceof A2AError ? error.code : undefined;
    if (token && code === "UNAUTHENTICATED") return readCatalog(url, { ...options, token });
    throw code === "METHOD_NOT_FOUND" ? new CliError("CARD_NOT_FOUND", messageOf(error)) : error;
  });
  return { entries };
}

export async function entryOf(flags: AgentFlags, signal?: AbortSignal): Promise<AgentSource> {
  const { agentCard, allowHost = [] } = flags;
  const [, location = "", name = ""] = /^(.*?\.json)#(.*)$/is.exec(agentCard) ?? [];
  const url = namesFile(location) ? undefined : namedUrl(location);
  const catalog = url ? await download(url, flags, signal) : await readJson(location);
  if (!isObject(catalog) || !Array.isArray(catalog.entries))
    throw new CliError("CARD_INVALID", `${location} is not a catalog`);
  const matches = catalog.entries
    .filter(isObject)
    .filter(({ type }) => typeof type === "string" && accepts([CARD_TYPE], type))
    .filter(({ displayName, identifier }) =>
      [displayName, identifier, String(identifier).split(":").at(-1)].includes(name),
    );
  const [entry] = matches;
  if (!entry || matches.length > 1)
    throw new CliError("CARD_NOT_FOUND", `${location} has ${matches.length} agents named ${name}`);
  const card = isObject(entry.data) ? entry.data : undefined;
  const address = card ? (await readCard(card)).url : namedUrl(new URL(String(entry.url), url));
  // The agent will count as one that the user named, so a catalog on the web vouches for its own origin alone.
  const isAllowed = allowHost.includes(address.hostname) || allowHost.includes(address.host);
  if (url && address.origin !== url.origin && !isAllowed) {
    throw new CliError("USAGE", `The catalog of ${url.origin} points to ${address.origin}`, {
      hint: `If you trust it, add --allow-host ${address.host}.`,
    });
  }
  return card ?? address;
}
