import { defineAgent, textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { DISK_STORES, describeStores } from "../support/stores.ts";
import { gate, replica } from "./replicas.ts";

const about = { name: "chat", description: "Runs on several replicas", conversational: true };
const numbers = (length) => Array.from({ length }, (_, n) => String(n));

describeStores(
  "A conversation on two replicas",
  (freshUrl) => {
    async function pair(agent) {
      const store = await freshUrl();
      return Promise.all([replica(agent, store), replica(agent, store)]);
    }

    test("makes one task of messages that arrive together", async () => {
      const { open, opened } = gate();
      const replicas = await pair(defineAgent({ ...about, run: () => opened }));
      const tasksOfOneContext = async () => {
        const options = { contextId: crypto.randomUUID(), returnImmediately: true };
        const tasks = await Promise.all(numbers(4).map((text, n) => replicas[n % 2].send(text, options)));
        return new Set(tasks.map(({ id }) => id)).size;
      };
      expect(await Promise.all(numbers(20).map(tasksOfOneContext))).toEqual(numbers(20).map(() => 1));
      open();
    });

    test.each([true, false])("acts once on each message that races the end of a task, durable: %s", async (durable) => {
      async function run(task) {
        const heard = [task.message, ...(await task.messages())].map((message) => textOf(message));
        await task.memory.set("heard", [...((await task.memory.get("heard")) ?? []), ...heard]);
        return (await task.memory.get("heard")).join();
      }
      const replicas = await pair(defineAgent({ ...about, durable, run }));
      const contextId = crypto.randomUUID();
      const chatter = async (client, side) => {
        for (const n of numbers(25)) await client.send(`${side}-${n}`, { contextId, returnImmediately: n % 5 !== 4 });
      };
      await Promise.all(replicas.map(chatter));
      const heard = textOf((await replicas[0].send("end", { contextId })).artifacts.at(-1)).split(",");
      for (const side of [0, 1])
        expect(heard.filter((text) => text.startsWith(`${side}-`))).toEqual(numbers(25).map((n) => `${side}-${n}`));
    });
  },
  DISK_STORES,
);
