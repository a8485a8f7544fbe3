import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { StreamResponse } from "holdfast-a2a";
import { fold, type TaskFold } from "../../dist/protocol/fold.js";

/** A webhook receiver that drops repeats by their id, and folds the rest into a task for each path. */
export async function startReceiver() {
  const tasks = new Map<string, TaskFold | undefined>();
  const ids = new Set<unknown>();
  const counts = { deliveries: 0, repeats: 0 };
  const server = createServer(async (request, response) => {
    // A sender may be killed in the middle of its request.
    const event = await json(request).catch(() => undefined);
    if (!event) return void response.destroy();
    const url = origin + request.url;
    counts.deliveries++;
    if (ids.has(request.headers["webhook-id"])) counts.repeats++;
    else tasks.set(url, fold(tasks.get(url), event as StreamResponse));
    ids.add(request.headers["webhook-id"]);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    counts,
    taskAt: (url: string) => tasks.get(url)?.snapshot(),
    close: () => server.close().closeAllConnections(),
  };
}
