import { boundedFetch } from "../../bindings/http/bounded-fetch.ts";
import { fetchClient } from "../../bindings/http/fetch-client.ts";
import { AddressPolicy, ForbiddenAddressError } from "../../bindings/network/address-policy.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import type { OutboundOptions } from "../../security/outbound.ts";
import type { Outbound } from "../../tasks/context.ts";

const LOOKUP_TIMEOUT = 10_000;

/** Calls webhooks and reads files through `fetch`. Their URLs come from any caller, so a name that cannot be looked up is not called. */
export function fetchOutbound({ allowHosts, resolve }: OutboundOptions): Outbound {
  const addressPolicy = new AddressPolicy(allowHosts);

  const permit = (url: URL, signal?: AbortSignal): Promise<void> =>
    addressPolicy.permit(url, async (host) => {
      if (!resolve)
        throw new ForbiddenAddressError(
          `this host cannot tell where a name leads. The operator can allow ${host} with allowHosts.`,
        );
      const addresses = await unlessAborted(resolve(host), signal);
      if (addresses.length === 0) throw new Error(`The name ${host} has no address`);
      return addresses;
    });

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
    fetch: boundedFetch(
      fetchClient(async (url, init) => {
        await permit(new URL(url), init.signal);
        return fetch(url, init);
      }),
    ),
  };
}
