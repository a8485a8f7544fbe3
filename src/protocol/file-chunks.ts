/**
 * A stored artifact is a flat list of parts, which does not say whether two of them are two files or two chunks of
 * one. A Holdfast agent says so in a part's metadata. For other agents the names and types have to tell.
 */
import type { Part } from "./schema.ts";

/** True on a part that was appended as a chunk. False on one that was given together with the part before it. */
const APPEND_KEY = "urn:holdfast:append";
const PROSE = /^text\/(plain|markdown)/i;

function isFile({ raw, text, filename, mediaType = "text/plain", metadata }: Part): boolean {
  if (raw !== undefined || metadata?.[APPEND_KEY] === true) return true;
  return text !== undefined && (filename !== undefined || !PROSE.test(mediaType));
}

function haveSameKind(a: Part, b: Part): boolean {
  return (a.raw !== undefined && b.raw !== undefined) || (a.text !== undefined && b.text !== undefined);
}

/** A part that has its mark keeps it, so that an agent can pass on the artifact of another. */
function marked(part: Part, append: boolean): Part {
  return { ...part, metadata: { [APPEND_KEY]: append, ...part.metadata } };
}

/** Parts that were given together, with a mark on each that could be taken for the rest of the file before it. */
export function markSeparateFiles(parts: Part[]): Part[] {
  if (parts.length === 1) return parts;
  return parts.map((part, index) => {
    const before = parts[index - 1];
    if (!before || !haveSameKind(before, part) || !(isFile(before) || isFile(part))) return part;
    const namesTell = part.filename && before.filename && part.filename !== before.filename;
    return namesTell ? part : marked(part, false);
  });
}

/** The parts of an appended chunk, with a mark on the first that says whether it belongs to the file before. */
export function markAppended(parts: Part[], before?: Part): Part[] {
  const [first, second] = parts;
  if (!first) return parts;
  // Each of several files that are given together is one of its own, unless its name says otherwise.
  if (second && isFile(first) && isFile(second) && !first.filename) return parts.with(0, marked(first, false));
  const inFile = before && haveSameKind(before, first) && isFile(before);
  return inFile || isFile(first) ? parts.with(0, marked(first, true)) : parts;
}

/** An empty chunk that ends an artifact after this part. An event needs a part. */
export function lastChunkAfter(part: Part): Part[] {
  if (part.raw !== undefined) return markAppended([{ raw: "", filename: part.filename, mediaType: part.mediaType }]);
  return markAppended([{ text: "" }], part);
}

/** Whether it has metadata, beside the mark of an appended chunk. */
export function hasOwnMetadata({ metadata = {} }: Part): boolean {
  return Object.entries(metadata).some(([key, value]) => key !== APPEND_KEY || value !== true);
}

/** Whether `part` is a further chunk of the file or text that `first` began. */
function continues(part: Part, first: Part): boolean {
  if (!haveSameKind(part, first) || part.metadata?.[APPEND_KEY] === false) return false;
  // Pictures and PDFs begin with a signature, so one that comes again starts another.
  const hasSignature = part.raw && /^(image\/|application\/pdf)/.test(part.mediaType ?? "");
  if (hasSignature && part.raw?.slice(0, 4) === first.raw?.slice(0, 4)) return false;
  const agrees = (key: "filename" | "mediaType"): boolean => (part[key] ?? first[key]) === first[key];
  return agrees("filename") && (agrees("mediaType") || part.mediaType === "application/octet-stream");
}

/** The parts of an artifact, with the chunks of each file or text in one group. */
export function groupChunks(parts: readonly Part[]): [Part, ...Part[]][] {
  const groups: [Part, ...Part[]][] = [];
  for (const part of parts) {
    const group = groups.at(-1);
    if (group && continues(part, group[0])) group.push(part);
    else groups.push([part]);
  }
  return groups;
}
