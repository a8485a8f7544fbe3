import { readFileSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { AgentCard } from "../client/index.ts";
import { decodeReply } from "../protocol/decode.ts";
import { AgentCard as CardShape } from "../protocol/schema-card.ts";
import { Failure, given, messageOf } from "./failure.ts";
import { utf8 } from "./input.ts";

/**
 * The card in the file that an `--agent-card` reference names, or `undefined` if it names an address. Only its form
 * decides, so a file that happens to be called `localhost` cannot stand in for that host.
 */
export function readCardFile(reference: string): AgentCard | undefined {
  const isFileUrl = /^file:/i.test(reference);
  const looksLikePath = /^([./\\]|[a-z]:\\)|^[^./\\:]+[/\\].*\.json$|^[^/\\:]+\.json$/i.test(reference);
  if (!isFileUrl && !looksLikePath) return undefined;
  const path = isFileUrl ? given("--agent-card", () => fileURLToPath(reference)) : reference;
  if (!statSync(path, { throwIfNoEntry: false })) throw new Failure("CARD_NOT_FOUND", `There is no file ${path}`);
  try {
    return decodeReply(CardShape, JSON.parse(utf8(readFileSync(path))));
  } catch (cause) {
    throw new Failure("CARD_INVALID", `${path} is not an Agent Card in UTF-8: ${messageOf(cause)}`, { cause });
  }
}

/** What makes `connect` use a card that is already at hand: an address, and a `fetch` that finds the card there. */
export function servedLocally(card: AgentCard): { address: string; fetch: typeof fetch } {
  const address = card.supportedInterfaces[0]?.url.replace(/^grpc(s?):/i, "http$1:");
  if (!address) throw new Failure("CARD_INVALID", `The card of ${JSON.stringify(card.name)} lists no interface`);
  return {
    address,
    fetch: async (url, init) =>
      String(url).includes("/.well-known/agent-card.json") ? Response.json(card) : fetch(url, init),
  };
}
