import type { Part } from "./schema.ts";

/** A part's media type: the one that it states, or the one that its kind implies. */
export function mediaTypeOf(part: Part): string {
  if (part.mediaType) return part.mediaType;
  if (part.text !== undefined) return "text/plain";
  return part.data === undefined ? "application/octet-stream" : "application/json";
}

/** The lower-case type and subtype, without parameters. A bare "text", as many cards have it, is any text. */
function split(mediaType: string): [string, string] {
  const [type = "", subtype = "*"] = mediaType.replace(/;.*/s, "").trim().toLowerCase().split("/");
  return [type, subtype];
}

/** Whether any of `modes`, which may have wildcards, accepts `mediaType`. JSON accepts any `+json` type. */
export function accepts(modes: readonly string[], mediaType: string): boolean {
  const [type, subtype] = split(mediaType);
  const matchesSubtype = (s: string): boolean =>
    s === "*" || s === subtype || (s === "json" && subtype.endsWith("+json"));
  return modes.map(split).some(([t, s]) => t === "*" || (t === type && matchesSubtype(s)));
}

/** Whether some media type is both `offered` and `wanted`. Either may have wildcards. */
export function overlaps(offered: readonly string[], wanted: readonly string[]): boolean {
  return offered.some(
    (mode) => accepts(wanted, mode) || (split(mode)[1] === "*" && wanted.some((each) => accepts([mode], each))),
  );
}
