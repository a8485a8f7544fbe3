import { toBase64 } from "../protocol/base64.ts";
import { isObject } from "../protocol/decode.ts";
import type { JsonObject } from "../protocol/shape.ts";
import { parseUrl } from "../protocol/url.ts";
import { boundedSchema, SCHEMA_LIMITS, SchemaError } from "./json-schema.ts";
import { rebaseReferences, resolvePointer } from "./references.ts";

/** A card's entry for a media type. */
export interface PublishedSchema {
  readonly schema?: unknown;
  readonly url?: string;
  /** In the format of Subresource Integrity. */
  readonly digest?: string;
  readonly dialect?: string;
}

/** Reads a URL behind the outbound guard. */
type Download = (url: string, options: { maxBytes: number }) => Promise<Uint8Array>;

/** As in Subresource Integrity, only the strongest algorithm counts. Unlike there, an unknown one is no pass. */
async function matchesDigest(digest: string, bytes: Uint8Array): Promise<boolean> {
  const given = digest.split(/\s+/).map((each) => each.replace(/[=?].*/, ""));
  const bits = [512, 384, 256].find((size) => given.some((each) => each.startsWith(`sha${size}-`)));
  if (!bits) return false;
  const hash = new Uint8Array(await crypto.subtle.digest(`SHA-${bits}`, new Uint8Array(bytes)));
  return given.includes(`sha${bits}-${toBase64(hash).replaceAll("=", "")}`);
}

async function downloadSchema({ url = "", digest }: PublishedSchema, download: Download): Promise<JsonObject> {
  if (!/^https:\/\//i.test(url) || !parseUrl(url)) throw new SchemaError("its url is not an https URL");
  const { href, hash, origin } = new URL(url);
  const bytes = await download(href.replace(/#.*/, ""), { maxBytes: 4 * SCHEMA_LIMITS.characters });
  if (digest !== undefined && !(await matchesDigest(digest, bytes)))
    throw new SchemaError(`what ${origin} gave does not match the card's digest`);
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder().decode(bytes));
  } catch (cause) {
    throw new SchemaError(`what ${origin} gave is not JSON`, { cause });
  }
  const whole = boundedSchema(json);
  if (!hash) return whole;
  const document = rebaseReferences("/$defs/document", whole);
  const selected = resolvePointer(document, hash);
  if (!isObject(selected)) throw new SchemaError("the fragment of its url points at no schema");
  const refers = JSON.stringify(selected).includes('"$ref"');
  return { ...(whole.$schema ? { $schema: whole.$schema } : {}), ...selected, ...(refers && { $defs: { document } }) };
}

/** The schema of an entry, fetched if it has to be, and within the limits. */
export async function publishedSchema(entry: PublishedSchema, download: Download): Promise<JsonObject> {
  const schema = entry.schema === undefined ? await downloadSchema(entry, download) : boundedSchema(entry.schema);
  return entry.dialect ? { $schema: entry.dialect, ...schema } : schema;
}
