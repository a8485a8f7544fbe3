import type { HttpResponse } from "../../bindings/http/server.ts";
import type { Store } from "../../store/ports/index.ts";
import { atMost, type Clock } from "../../system/clock.ts";

const READY_WITHIN = 2000;

export async function readiness(store: Store, clock: Clock, isClosing?: () => boolean): Promise<HttpResponse> {
  let ready = false;
  const probe = store.setting("ready").then(() => (ready = !isClosing?.()));
  await atMost(clock, READY_WITHIN, probe).catch(() => {});
  return health(ready);
}

export function health(ok: boolean): HttpResponse {
  const headers = { "content-type": "application/json", "cache-control": "no-store" };
  return { status: ok ? 200 : 503, headers, body: JSON.stringify({ ok }) };
}
