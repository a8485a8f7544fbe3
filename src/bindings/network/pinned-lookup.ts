import { isIP, type LookupFunction } from "node:net";

/** The options that make a socket connect to one of these addresses, and never look its host up again. */
export function pinnedTo(addresses: readonly string[]): { lookup: LookupFunction; autoSelectFamily: true } {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  // It is `autoSelectFamily` that makes Node ask for a list.
  return { lookup: (_name, _options, found) => found(null, all), autoSelectFamily: true };
}
