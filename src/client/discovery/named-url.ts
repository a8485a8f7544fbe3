/** Apart from `addresses.ts`, which bundlers would split into a chunk if the lazily loaded files imported it. */
import { brokerUrl, httpUrl, isBroker, isThisMachine } from "../../bindings/network/urls.ts";

export const SCHEME = /^[a-z][a-z\d+.-]*:\/\/\/?/i;

/** The URL that a user means. A bare host is https, unless it is this machine. In a page, a path is the page's own. */
export function namedUrl(given: string | URL): URL {
  const text = String(given).trim();
  let url: URL | undefined;
  if (SCHEME.test(text) || /^[./]/.test(text)) {
    url = brokerUrl(text) ?? httpUrl(text, (globalThis as { location?: { href: string } }).location?.href);
  } else {
    url = httpUrl(`http://${text}`);
    if (url && !isThisMachine(url)) url = httpUrl(`https://${text}`);
  }
  if (url === undefined) {
    throw new TypeError(`${JSON.stringify(text)} is not an agent's address. Give a host, or an http or https URL.`);
  }
  if (url.username || url.password) {
    const remedy = isBroker(url) ? "Give the broker and its login in `nats` (--nats)" : "Pass `token` or `headers`";
    throw new TypeError(`An agent's address must not hold a user or a password. ${remedy}.`);
  }
  return url;
}
