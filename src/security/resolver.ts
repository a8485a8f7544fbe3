/** Looking names up for the outbound guards. It is handed `node:dns`, so it also loads where there is none. */
import type { promises } from "node:dns";

export type Resolve = (hostname: string) => Promise<string[]>;

/** RFC 6761 §6.4: such a name never resolves, and no name server is to be asked. */
export const neverResolves = (hostname: string): boolean => /\.invalid\.?$/i.test(hostname);

export function resolverOn(dns: typeof promises): Resolve {
  return async (hostname) => {
    if (neverResolves(hostname))
      throw Object.assign(new Error(`The name ${hostname} does not exist`), {
        code: "ENOTFOUND",
        syscall: "getaddrinfo",
      });
    return (await dns.lookup(hostname, { all: true })).map(({ address }) => address);
  };
}
