/** What a stream costs while nothing happens on it. */
import { setTimeout as sleep } from "node:timers/promises";
import { overGrpc, overSse, type Subscribe } from "../load/subscriptions.ts";
import { format } from "../report.ts";
import type { Finding, Trial } from "../trials.ts";
import { ask, type Keeper, reply, withKeeper } from "./keeper.ts";

const STREAMS = 10_000;
/** Opened before the first reading, so that the code is loaded. */
const WARM_UP = 100;
/** Long enough for a heartbeat on every stream. */
const IDLE_MS = 15_000;
const TARGET_KB = 20;

async function hold(keeper: Keeper, subscribe: Subscribe, ids: string[], scale: number): Promise<[number, string]> {
  const { process: server } = keeper;
  const open = (index: number): ReturnType<Subscribe> => subscribe(ids[index] ?? "");
  for (const { stream } of await keeper.times(Math.min(WARM_UP, ids.length), (_, index) => open(index)))
    stream.destroy();
  // The store's own cache fills as tasks are read, streams or no streams.
  await keeper.times(ids.length, (caller, index) => caller.call("GetTask", `{"id":"${ids[index]}"}`));
  const before = await server.call("memory");
  const streams = await keeper.times(ids.length, (_, index) => open(index));
  await server.call("memory");
  const cpu = await server.call("cpu");
  await sleep(IDLE_MS * scale);
  const share = ((await server.call("cpu")) - cpu) / (IDLE_MS * scale * 10);
  const after = await server.call("memory");

  await keeper.times(ids.length, (caller, index) => reply(caller, ids[index] ?? ""));
  // The answer comes back in the artifact.
  await Promise.all(streams.map((stream) => stream.hears("echo ")));
  const each = (kind: "rss" | "heapUsed"): number => (after[kind] - before[kind]) / ids.length / 1000;
  const memory = `${format(each("rss"))} kB resident each, ${format(each("heapUsed"))} kB of heap`;
  return [each("rss"), `${memory}; ${format(share)}% of a core for all`];
}

export const idleStreams: Trial[] = Object.entries({ SSE: overSse, gRPC: overGrpc }).map(([binding, over]) => {
  const name = `10,000 idle streams, ${binding}`;
  return {
    name,
    async run({ stores, scale }): Promise<Finding[]> {
      const store = await stores.create("sqlite");
      // Another process makes the tasks, or the streams would move into memory that the sends had left free.
      const ids = await withKeeper({ store }, (keeper) =>
        keeper.times(Math.ceil(STREAMS * scale), (caller) => ask(caller)),
      );
      const [kB, measured] = await withKeeper({ store }, (keeper) => hold(keeper, over(keeper.url), ids, scale));
      return [{ name, measured, ...(binding === "SSE" && { target: `≤ ${TARGET_KB} kB`, met: kB <= TARGET_KB }) }];
    },
  };
});
