/** Holdfast with its defaults, and one durable agent for every kind of work in the soak. */
import { setTimeout as sleep, setImmediate as tick } from "node:timers/promises";
import { defineAgent, serve } from "holdfast-a2a";
import { answer } from "../child.ts";
import { chunkText, commandOf } from "../script.ts";

const calls = {
  /** @param pause Milliseconds that each turn holds its place, as one that waits for a model does. */
  async start({ store, pause }: { store: string; pause: number }): Promise<string> {
    const agent = defineAgent({
      name: "bench",
      description: "Does what the soak asks",
      durable: true,
      async run(task) {
        const { verb, count } = commandOf(task.text);
        if (pause > 0) await task.step("think", () => sleep(pause));
        if (verb === "ask") return task.needInput(task.text);
        if (verb === "wait") await task.sleep("1h");
        if (verb === "steps") for (let step = 0; step < count; step++) await task.step("count", () => step);
        if (verb !== "stream") return task.message.parts;
        await task.stream(async function* () {
          for (let index = 0; index < count; index++) yield await tick(chunkText(index));
        });
        return undefined;
      },
    });
    // Each task that the kill cuts off would get a warning.
    const logger = { info() {}, warn() {}, error: console.error };
    return (await serve(agent, { port: 0, store, allowHosts: ["127.0.0.1"], logger })).url;
  },
  pid: (): number => process.pid,
  resident: (): number => process.memoryUsage.rss(),
};

export type MixedCalls = typeof calls;
answer(calls);
