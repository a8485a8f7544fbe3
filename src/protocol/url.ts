/** A name in DNS has at most 253 characters. This leaves room for a user and for percent-encoding. */
const LONGEST_AUTHORITY = 4096;
const AUTHORITY = /^(?:[^:/\\?#]*:)?[\s\p{Cc}/\\]*([^/\\?#]*)/u;

/** A URL that someone else wrote, if it is one. `URL` alone takes quadratic time over a long host outside ASCII. */
export function parseUrl(text: string, base?: string | URL): URL | undefined {
  if (!/^data:/i.test(text) && (AUTHORITY.exec(text)?.[1]?.length ?? 0) > LONGEST_AUTHORITY) return undefined;
  try {
    return new URL(text, base);
  } catch {
    return undefined;
  }
}
