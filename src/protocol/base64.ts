import { fromBase64, toBase64 } from "#base64";

export { fromBase64, toBase64 };

/** `text` in the standard alphabet and padded, or `undefined` if it is not base64 in any spelling that ProtoJSON allows. */
export function canonicalBase64(text: string): string | undefined {
  try {
    const canonical = toBase64(fromBase64(text));
    // Decoding and encoding again is many times faster than matching a pattern, and nearly all input is canonical.
    if (canonical === text) return text;
    return /^[\w+/-]*={0,2}$/.test(text) && text.replace(/==?$/, "").length % 4 !== 1 ? canonical : undefined;
  } catch {
    return undefined;
  }
}
