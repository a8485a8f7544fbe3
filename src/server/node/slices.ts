/** Writing a long answer at its reader's pace. */
import { once } from "node:events";
import type { ServerResponse } from "node:http";

/** Under TLS, Node sees no progress within one write. Unsliced, a long answer to a slow reader would look stalled. */
export const SLICE = 256 * 1024;

export async function writeSliced(response: ServerResponse, bytes: Buffer, signal: AbortSignal): Promise<void> {
  for (let at = 0; at < bytes.length && !signal.aborted; at += SLICE) {
    if (!response.write(bytes.subarray(at, at + SLICE))) await drained(response, signal);
  }
}

/** It also resolves when the caller leaves. */
export function drained(response: ServerResponse, signal: AbortSignal): Promise<unknown> {
  return once(response, "drain", { signal }).catch(() => {});
}
