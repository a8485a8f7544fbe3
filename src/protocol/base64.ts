import { fromBase64, toBase64 } from "#base64";

export { fromBase64, toBase64 };

/** A multiple of four, and small enough that its copies stay in the processor's cache. */
const SLICE = 32 * 1024;

/** Decoding and encoding again is many times faster than matching a pattern. */
function isCanonical(text: string): boolean {
  for (let at = 0; at < text.length; at += SLICE) {
    const slice = text.slice(at, at + SLICE);
    if (toBase64(fromBase64(slice)) !== slice || (slice.endsWith("=") && at + SLICE < text.length)) return false;
  }
  return true;
}

/** `text` in the standard alphabet and padded, or `undefined` if it is not base64 in any spelling that ProtoJSON allows. */
export function canonicalBase64(text: string): string | undefined {
  try {
    if (isCanonical(text)) return text;
    const isBase64 = /^[\w+/-]*={0,2}$/.test(text) && text.replace(/==?$/, "").length % 4 !== 1;
    return isBase64 ? toBase64(fromBase64(text)) : undefined;
  } catch {
    return undefined;
  }
}
