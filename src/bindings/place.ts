/** What a URL says about its host, without a look-up. */

export type Place = Pick<URL, "hostname" | "port" | "protocol">;

export const unbracketed = (hostname: string): string => hostname.replace(/^\[|\]$/g, "");

/** `text` as an http or https URL, if it is one. */
export function httpUrl(text: string, base?: string | URL): URL | undefined {
  const url = URL.canParse(text, base?.toString()) ? new URL(text, base) : undefined;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

export function portOf({ port, protocol }: Place): string {
  return port || (protocol === "https:" ? "443" : "80");
}

/** `URL` has brought every spelling of an address to one form. */
export function isThisMachine({ hostname }: Place): boolean {
  return /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::(1?|ffff:7f\w\w:\w+)\])$/.test(hostname);
}
