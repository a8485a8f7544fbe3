import { once } from "node:events";
import { defineAgent, textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { DISK_STORES, describeStores } from "../support/stores.ts";
import { gate, reaches, replica, subscribed } from "./replicas.ts";

const about = { name: "shop", description: "Runs on several replicas" };
const soon = { returnImmediately: true };

describeStores(
  "Replicas on one store",
  (freshUrl) => {
    test("take the turns of one task on A, B and A", async () => {
      const at = (name: string) =>
        defineAgent({
          ...about,
          run: (task) =>
            task.text === "done" ? task.history.map((each) => textOf(each)).join() : task.needInput(name),
        });
      const store = await freshUrl();
      const [a, b] = await Promise.all([replica(at("A"), store), replica(at("B"), store)]);
      const task = await b.send("two", { task: await a.send("one") });
      expect(textOf(await a.send("done", { task }))).toBe("one,A,two,B,done");
    });

    test("cancel each other's tasks: the signal aborts, no step follows, and every stream hears it", async () => {
      const [begun, aborted] = [gate(), gate()];
      let orders = 0;
      const agent = defineAgent({
        ...about,
        durable: true,
        async run(task) {
          await task.step("quote", async ({ signal }) => {
            begun.open();
            await once(signal, "abort");
            aborted.open();
          });
          await task.step("order", () => orders++);
        },
      });
      const store = await freshUrl();
      const [a, b, c] = await Promise.all([1, 2, 3].map(() => replica(agent, store)));
      const { id } = await a.send("go", soon);
      await begun.opened;
      const streams = await Promise.all([a, b, c].map((each) => subscribed(each, id)));
      expect((await b.cancelTask({ id })).status.state).toBe("TASK_STATE_CANCELED");
      await aborted.opened;
      for (const { rest } of streams)
        expect((await rest).at(-1)?.statusUpdate?.status.state).toBe("TASK_STATE_CANCELED");
      await a.server.close();
      expect(orders).toBe(0);
    });

    test("start no step after a cancel that the runner has not heard of yet", async () => {
      const [begun, canceled, stopped] = [gate(), gate(), gate()];
      let orders = 0;
      const agent = defineAgent({
        ...about,
        durable: true,
        async run(task) {
          task.signal.addEventListener("abort", stopped.open);
          await task.step("quote", () => 1);
          begun.open();
          await canceled.opened;
          await task.step("order", () => orders++);
        },
      });
      const store = await freshUrl();
      const [a, b] = await Promise.all([replica(agent, store), replica(agent, store)]);
      const { id } = await a.send("go", soon);
      await begun.opened;
      await b.cancelTask({ id });
      canceled.open();
      await stopped.opened;
      expect(orders).toBe(0);
    });

    test.each([
      ["the same message", () => "0199c0de-0000-7000-8000-000000000001", "TASK_STATE_COMPLETED"],
      ["two messages", () => crypto.randomUUID(), "UNSUPPORTED_OPERATION"],
    ])("place one order for an approval sent to two of them at once as %s", async (_, messageId, second) => {
      const orders: string[] = [];
      const agent = defineAgent({
        ...about,
        durable: true,
        async run(task) {
          await task.ask("Approve?");
          await task.step("order", () => orders.push(task.id));
        },
      });
      const store = await freshUrl();
      const both = await Promise.all([replica(agent, store), replica(agent, store)]);
      const tasks = await Promise.all(Array.from({ length: 20 }, () => both[0].send("go")));
      const approve = async (task: (typeof tasks)[number]) => {
        const sends = both.map((each) => each.send("yes", { task, messageId: messageId() }));
        const results = await Promise.all(
          sends.map((send) =>
            send.then(
              ({ status }) => status?.state,
              ({ code }) => code,
            ),
          ),
        );
        expect(results.sort()).toEqual(["TASK_STATE_COMPLETED", second]);
      };
      await Promise.all(tasks.map(approve));
      expect(orders.sort()).toEqual(tasks.map(({ id }) => id).sort());
    });

    test("give a follower on another replica every chunk, once and in order", async () => {
      const joined = gate();
      const chunks = Array.from({ length: 300 }, (_, index) => `${index} `);
      const agent = defineAgent({
        ...about,
        async *run() {
          await joined.opened;
          for (const chunk of chunks) yield await new Promise((resolve) => setImmediate(resolve, chunk));
        },
      });
      const store = await freshUrl();
      const [a, b] = await Promise.all([replica(agent, store), replica(agent, store)]);
      const { rest } = await subscribed(b, (await a.send("go", soon)).id);
      joined.open();
      expect((await rest).map((event) => textOf(event.artifactUpdate?.artifact)).join("")).toBe(chunks.join(""));
    });

    test("share one queue, and run each task in it once", async () => {
      const finish = gate();
      const runs: string[] = [];
      const at = (name: string) =>
        defineAgent({
          ...about,
          async run(task) {
            runs.push(task.id);
            if (name === "A") await finish.opened;
            return name;
          },
        });
      const store = await freshUrl();
      const limits = { running: 1 };
      const a = await replica(at("A"), store, { limits });
      const first = await a.send("go", soon);
      const queued = await Promise.all(Array.from({ length: 12 }, () => a.send("go", soon)));
      expect(new Set(queued.map(({ status }) => status?.state))).toEqual(new Set(["TASK_STATE_SUBMITTED"]));
      await Promise.all(["B", "C"].map((name) => replica(at(name), store, { limits })));
      for (const { id } of queued) await reaches(a, id, "TASK_STATE_COMPLETED");
      finish.open();
      expect(runs.sort()).toEqual([first, ...queued].map(({ id }) => id).sort());
    });

    test("hand a durable task over when one drains, without waiting for its lease", async () => {
      const begun = gate();
      const at = (name: string) =>
        defineAgent({
          ...about,
          durable: true,
          async run(task) {
            const quoted = await task.step("quote", () => name);
            const ordered = await task.step("order", async ({ signal }) => {
              begun.open();
              if (name === "A") await once(signal, "abort");
              return name;
            });
            return quoted + ordered;
          },
        });
      const store = await freshUrl();
      const [a, b] = await Promise.all(["A", "B"].map((name) => replica(at(name), store, { lease: "1h", drain: 50 })));
      const { id } = await a.send("go", soon);
      await begun.opened;
      await a.server.close();
      await reaches(b, id, "TASK_STATE_COMPLETED");
      expect(textOf(await b.getTask({ id }))).toBe("AB");
    });
  },
  DISK_STORES,
);
