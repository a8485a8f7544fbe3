import { fetchClient } from "../bindings/http-client-fetch.ts";
import { guardedByName } from "../bindings/peers.ts";
import { HTTP_BINDINGS, type PlatformFor } from "./connect.ts";

/** Any runtime that has `fetch`. */
export const onFetch: PlatformFor = (places, options) => {
  if (options.tls) throw new TypeError("`tls` needs Node: import `connect` from holdfast-a2a");
  return { ...guardedByName(fetchClient(options.fetch ?? fetch), places), bindings: HTTP_BINDINGS, cutsSilence: true };
};
