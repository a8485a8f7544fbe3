import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { connect, defineAgent, textOf } from "holdfast-a2a";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Hints } from "../../dist/store/postgres/hints.js";
import { startPostgres } from "../support/postgres.ts";
import { serveCli } from "../support/process.ts";
import { DISK_STORES, describeStores, freshStoreUrl, hasPostgres } from "../support/stores.ts";
import { gate, reaches, replica, subscribed } from "./replicas.ts";
import stalling from "./stalling-agent.ts";

const about = { name: "shop", description: "Runs on several replicas" };
const soon = { returnImmediately: true };

/** A process that is in the middle of a task's second step. */
async function stalled(store: string) {
  const file = fileURLToPath(new URL("stalling-agent.ts", import.meta.url));
  const running = await serveCli([file, "--store", store, "--lease", "1s"], { env: { STALL: "1" } });
  onTestFinished(async () => void (await running.kill()));
  const { id } = await (await connect(running.url)).send("go", soon);
  await running.printed(/stalled/);
  return { ...running, id };
}

describeStores(
  "A replica",
  (freshUrl) => {
    test("takes over from one that was killed, at the step where it stopped", async () => {
      const store = await freshUrl();
      const a = await stalled(store);
      const b = await replica(stalling, store);
      const { rest } = await subscribed(b, a.id);
      await a.kill();
      expect(textOf((await rest).at(-2)?.artifactUpdate?.artifact)).toBe(`${a.child.pid} ${process.pid}`);
    });
  },
  DISK_STORES,
);

describe.skipIf(!hasPostgres)("Replicas on PostgreSQL", () => {
  test("fence out one that was paused past its lease", async () => {
    const store = await freshStoreUrl("postgres");
    const a = await stalled(store);
    const b = await replica(stalling, store);
    a.child.kill("SIGSTOP");
    await reaches(b, a.id, "TASK_STATE_COMPLETED");
    a.child.kill("SIGCONT");
    await a.printed(/aborted/);
    await a.kill("SIGTERM");
    expect(textOf(await b.getTask({ id: a.id }))).toBe(`${a.child.pid} ${process.pid}`);
  });

  test("keep a running task and its followers through a crash of the database", async () => {
    const postgres = await startPostgres({ fsync: "off" });
    onTestFinished(() => postgres.close());
    const finish = gate();
    const agent = defineAgent({ ...about, run: (task) => finish.opened.then(() => task.text) });
    const [a, b] = await Promise.all([1, 2].map(() => replica(agent, postgres.url, { lease: "1m" })));
    const { id } = await a.send("before", soon);
    const { rest } = await subscribed(b, id);

    await postgres.stop({ crash: true });
    finish.open();
    await expect(b.send("during")).rejects.toMatchObject({ code: "UNAVAILABLE" });
    await postgres.restart();
    expect((await rest).at(-1)?.statusUpdate?.status.state).toBe("TASK_STATE_COMPLETED");
    expect(textOf(await b.getTask({ id }))).toBe("before");
    expect(textOf(await b.send("after"))).toBe("after");
  });

  test("follow, signal and cancel when no notification arrives", async () => {
    const dropped = vi.spyOn(Hints.prototype, "changed").mockImplementation(() => {});
    onTestFinished(() => dropped.mockRestore());
    const [signalled, aborted] = [gate(), gate()];
    const agent = defineAgent({
      ...about,
      durable: true,
      async run(task) {
        const busy = task.step("work", ({ signal }) => once(signal, "abort").then(aborted.open));
        await task.waitFor("paid");
        signalled.open();
        await busy;
      },
    });
    const store = await freshStoreUrl("postgres");
    // A renewal would also bring the news, so none falls within the test.
    const [a, b] = await Promise.all([1, 2].map(() => replica(agent, store, { lease: "1h" })));
    const { id } = await a.send("go", soon);
    const { rest } = await subscribed(a, id);
    await b.server.signal(id, "paid");
    await signalled.opened;
    await b.cancelTask({ id });
    await aborted.opened;
    expect((await rest).at(-1)?.statusUpdate?.status.state).toBe("TASK_STATE_CANCELED");
    expect(dropped).toHaveBeenCalled();
  });
});
