import type { HttpResponse } from "../../bindings/http/server.ts";
import type { Store } from "../../store/ports/index.ts";
import { atMost, type Clock } from "../../system/clock.ts";

const READY_WITHIN = 2000;

/** Whether the store answers, and the host is not closing. */
export async function isReady(store: Store, clock: Clock, isClosing?: () => boolean): Promise<boolean> {
  let ready = false;
  const probe = store.setting("ready").then(() => (ready = !isClosing?.()));
  await atMost(clock, READY_WITHIN, probe).catch(() => {});
  return ready;
}

export function health(ok: boolean): HttpResponse {
  const headers = { "content-type": "application/json", "cache-control": "no-store" };
  return { status: ok ? 200 : 503, headers, body: JSON.stringify({ ok }) };
}
