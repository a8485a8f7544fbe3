import type { HttpClient } from "../../bindings/http/client.ts";
import { fetchClient } from "../../bindings/http/fetch-client.ts";
import { HTTP_BINDINGS, type PlatformFor } from "../discovery/discover.ts";

/** Any runtime that has `fetch`. */
export const onFetch: PlatformFor = (destinations, options) => {
  if (options.tls) throw new TypeError("`tls` needs Node: import `connect` from holdfast-a2a");
  const bare = fetchClient(options.fetch ?? fetch);
  let hasCard = false;
  let guarded: Promise<HttpClient> | undefined;
  return {
    bindings: HTTP_BINDINGS,
    hasResponseTimeout: true,
    cardFound() {
      hasCard = true;
    },
    http: {
      async send(call) {
        // The guard also checks the form of `allowHosts`.
        if (call.origin === destinations.named.origin && destinations.reachable.length === 0) return bare.send(call);
        guarded ??= import("./fetch-guard.ts").then(({ guardedFetch }) =>
          guardedFetch(bare, { destinations, resolve: options.resolve, hasCard: () => hasCard }),
        );
        return (await guarded).send(call);
      },
    },
  };
};
