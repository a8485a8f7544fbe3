/** Whether tasks that wait for an answer hold memory. */
import { format } from "../report.ts";
import type { Finding, Trial } from "../trials.ts";
import { ask, type Keeper, reply, withKeeper } from "./keeper.ts";

const WAITING = 100_000;
const TARGET = 1.1;

/** Both servers take as many messages. Here every second one is the answer that ends a task. */
async function leaveNone(keeper: Keeper, messages: number): Promise<NodeJS.MemoryUsage> {
  await keeper.times(messages / 2, async (caller) => reply(caller, await ask(caller)));
  return keeper.process.call("memory");
}

async function leaveAll(keeper: Keeper, messages: number): Promise<NodeJS.MemoryUsage> {
  const ids = await keeper.times(messages, (caller) => ask(caller));
  const memory = await keeper.process.call("memory");
  await keeper.times(messages, (caller, index) => reply(caller, ids[index] ?? ""));
  return memory;
}

export const waiting: Trial[] = [false, true].map((durable) => {
  const name = `100,000 waiting tasks, ${durable ? "durable ask" : "needInput"}`;
  return {
    name,
    extra: true,
    async run({ stores, scale }): Promise<Finding[]> {
      const messages = Math.ceil(WAITING * scale);
      const after = async (work: typeof leaveAll): Promise<NodeJS.MemoryUsage> =>
        withKeeper({ store: await stores.create("sqlite"), durable }, (keeper) => work(keeper, messages));
      const [none, all] = [await after(leaveNone), await after(leaveAll)];
      const both = (kind: "rss" | "heapUsed"): string => `${format(all[kind] / 1e6)} / ${format(none[kind] / 1e6)} MB`;
      const ratio = all.rss / none.rss;
      const measured = `${format(ratio)}x of none waiting: resident ${both("rss")}, heap ${both("heapUsed")}`;
      return [{ name, measured, target: `≤ ${TARGET}x`, met: ratio <= TARGET }];
    },
  };
});
