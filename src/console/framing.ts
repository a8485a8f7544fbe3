import { A2AError } from "../index.ts";

/** These would send a request to another site on the same address, or break its framing. */
const FRAMING = /^(host|content-length|transfer-encoding|connection|upgrade)$/i;

/** Refuses the headers that the page may not set. */
export function checkHeaders(headers: Readonly<Record<string, string>> = {}): void {
  const framing = Object.keys(headers).find((name) => FRAMING.test(name));
  if (framing) throw new A2AError("INVALID_PARAMS", `The header ${framing} cannot be set`);
}
