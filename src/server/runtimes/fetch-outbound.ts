import ipaddr from "ipaddr.js";
import { unbracketed } from "../../bindings/place.ts";
import { ForbiddenAddressError, Reach } from "../../bindings/reach.ts";
import { unlessAborted } from "../../client/waiting.ts";
import type { Outbound } from "../../engine/settings.ts";
import type { OutboundOptions } from "../../security/outbound.ts";

const LOOKUP_TIMEOUT = 10_000;

/**
 * Calls webhooks through `fetch`, which looks a name up by itself and hides where it connected. So a name must have no
 * forbidden address when it is looked up here, and must use https: if its answer then changes, the private server
 * that it leads to has no certificate for it.
 */
export function fetchOutbound({ allowHosts, resolve }: OutboundOptions): Outbound {
  const reach = new Reach(allowHosts);

  async function permit(url: URL, signal: AbortSignal): Promise<void> {
    const host = unbracketed(url.hostname);
    if (reach.allows(host, url)) return;
    reach.usable(url, [host]);
    if (ipaddr.isValid(host)) return;
    const refusal = (why: string): Error =>
      new ForbiddenAddressError(`${why}. The operator can allow ${host} with allowHosts.`);
    if (!resolve) throw refusal("this host cannot tell where a name leads");
    if (url.protocol !== "https:") throw refusal("this host calls a name only over https");
    const addresses = await unlessAborted(resolve(host), signal);
    if (addresses.length === 0) throw new Error(`The name ${host} has no address`);
    for (const address of addresses) reach.usable(url, [address]);
  }

  return {
    // A name that does not resolve now passes: it may later.
    check: (url) =>
      permit(url, AbortSignal.timeout(LOOKUP_TIMEOUT)).catch((error: unknown) => {
        if (error instanceof ForbiddenAddressError) throw error;
      }),
    async post(url, headers, body, signal) {
      await permit(url, signal);
      const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
      await response.body?.cancel().catch(() => {});
      return response.status;
    },
  };
}
