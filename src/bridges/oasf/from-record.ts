import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { A2AError, type AgentCard, parseCard } from "../../client/index.ts";
import { checkNesting, isObject } from "../../protocol/index.ts";
import { canonicalCard, parseJsonFile } from "../../toolkit/index.ts";
import { A2A_MODULE } from "./record.ts";

/** The second is its name in OASF 0.7. */
const MODULES = [A2A_MODULE, "runtime/a2a"];

/** The Agent Card that an OASF record holds. */
export interface RecordedCard {
  /** In the form of A2A 1.0. It has no signatures if that form is not what they cover. */
  readonly card: AgentCard;
  /** The card as the record holds it, which is what its signatures cover. */
  readonly json: Record<string, unknown>;
  /** Its first address. */
  readonly url: URL;
}

const stringOr = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const invalid = (problem: string): A2AError => new A2AError("INVALID_AGENT_RESPONSE", problem);

/**
 * The Agent Card in an OASF record of 0.7 or later.
 * @throws A2AError if there is none, or it does not match its digest.
 */
export async function cardFromRecord(record: unknown): Promise<RecordedCard> {
  const { data, artifact } = a2aModuleOf(record);
  const inline: unknown = Object(data).card_data;
  const copy = isObject(inline) && Object.keys(inline).length > 0 ? inline : undefined;
  const json = isObject(artifact) && artifact.data ? unpack(artifact) : copy;
  if (!isObject(json)) throw invalid("The record's A2A module holds no card, in card_data or in its artifact's data");
  // A record carries its card whole, with the fields that a reader of cards passes over.
  checkNesting(json);
  // A Directory shows the one, and AGNTCY's translator gives the other.
  if (copy && !isDeepStrictEqual(copy, json))
    throw invalid("The record's card_data differs from the card in its artifact. Make the record again from the card.");
  const { card, url } = await parseCard(json);
  if (card.signatures && !(await signsAlike(card, json))) delete card.signatures;
  return { card, json, url };
}

/** A card with no canonical form, as with a lone surrogate in it, has no signature that could hold. */
function signsAlike(card: AgentCard, json: unknown): Promise<boolean> {
  return Promise.all([card, json].map(canonicalCard)).then(
    ([ours, theirs]) => ours === theirs,
    () => false,
  );
}

function a2aModuleOf(record: unknown): Record<string, unknown> {
  if (!isObject(record) || !("schema_version" in record || "modules" in record))
    throw invalid("This is not an OASF record, which is a JSON object with schema_version and modules");
  const modules = Array.isArray(record.modules) ? record.modules.filter(isObject) : [];
  const found = MODULES.flatMap((wanted) => modules.filter(({ name }) => name === wanted))[0];
  if (found) return found;
  const others = modules.slice(0, 5).map(({ name }) => JSON.stringify(stringOr(name)?.slice(0, 100) ?? ""));
  const instead = others.length > 0 ? `, only ${others.join(", ")}` : "";
  throw invalid(`The record describes no A2A agent: it has no module ${A2A_MODULE}${instead}`);
}

function unpack({ data, digest, size }: Record<string, unknown>): unknown {
  const [, algorithm, sum] = /^(sha256|sha512):([\da-f]+)$/.exec(stringOr(digest)?.toLowerCase() ?? "") ?? [];
  if (!algorithm) throw invalid("The record's artifact has no digest of the form sha256:HEX or sha512:HEX");
  const bytes = Buffer.from(stringOr(data) ?? "", "base64");
  // ProtoJSON writes a size as a string.
  const isWhole = size == null || size === bytes.length || size === String(bytes.length);
  if (createHash(algorithm).update(bytes).digest("hex") !== sum || !isWhole)
    throw invalid("The record's artifact does not match its digest and size, so it was changed or damaged");
  try {
    return parseJsonFile(bytes);
  } catch (error) {
    throw invalid(`The record's artifact is not an Agent Card: ${Object(error).message}`);
  }
}
