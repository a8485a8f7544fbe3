import { expect, it } from "vitest";
import { describeStores } from "../support/stores.ts";
import { created, dueHooks, HOUR, id, open, progress, row, webhook } from "./fixtures.ts";

describeStores("a webhook", (fresh) => {
  it("starts where the log ended before its change, and is due once the log grows", async () => {
    const store = await open(fresh());
    await store.commit([created(1), created(2, { webhook: webhook() })]);
    expect(await store.commit([{ taskId: id(1), webhook: webhook() }])).toEqual([
      { position: 1, fence: 1, hooked: true },
    ]);
    const stored = { ...webhook(), taskId: id(1), position: 1, fence: 1, failures: 0, failingSince: 0 };
    expect(await store.webhooks(id(1))).toEqual([stored]);
    expect(await dueHooks(store, HOUR)).toMatchObject([{ taskId: id(2), position: 0 }]);
    await store.deleteWebhook(id(2), "hook");
    await store.commit([{ taskId: id(1), append: row() }]);
    expect(await dueHooks(store)).toEqual([{ ...stored, dueIn: expect.toSatisfy((dueIn) => dueIn <= 0) }]);
  });

  it("keeps its place when it is set again, and forgets its failures", async () => {
    const store = await open(fresh());
    await store.commit([created(1, { webhook: webhook() })]);
    const failing = { position: 0, failures: 3, failingSince: 1_800_000_000_000 };
    await store.updateWebhooks([progress(1, { ...failing, dueIn: HOUR })]);
    expect(await store.webhooks(id(1))).toMatchObject([failing]);
    const replacement = { id: "hook", origin: "https://b.example", config: "new" };
    await store.commit([{ taskId: id(1), webhook: replacement }]);
    expect(await store.webhooks(id(1))).toEqual([
      { ...replacement, taskId: id(1), position: 0, fence: 2, failures: 0, failingSince: 0 },
    ]);
  });

  it("is updated only at its fence, and is not hurried by an append while it waits", async () => {
    const store = await open(fresh());
    await store.commit([created(1, { webhook: webhook() }), created(2, { webhook: webhook() })]);
    const updates = [progress(2, { ifFence: 2 }), progress(1, { dueIn: HOUR }), progress(1, { id: "x" }), progress(3)];
    expect(await store.updateWebhooks(updates)).toEqual([false, true, false, false]);
    expect(await store.updateWebhooks([progress(1)])).toEqual([false]);
    await store.commit([{ taskId: id(1), append: row() }]);
    expect(await dueHooks(store)).toMatchObject([{ taskId: id(2), fence: 1 }]);
    expect(await dueHooks(store, HOUR)).toMatchObject([{ taskId: id(2) }, { taskId: id(1), fence: 2 }]);
  });

  it("goes idle only at the end of the log", async () => {
    const store = await open(fresh());
    await store.commit([created(1, { webhook: webhook(), append: row("o", 2) })]);
    await store.updateWebhooks([progress(1, { position: 1 })]);
    expect(await dueHooks(store)).toMatchObject([{ position: 1 }]);
    await store.updateWebhooks([progress(1, { ifFence: 2, position: 2 })]);
    expect(await dueHooks(store, HOUR)).toEqual([]);
  });

  it("is found by agent, except for some origins, up to a limit", async () => {
    const store = await open(fresh());
    await store.commit([
      created(1, { webhook: webhook("dead", "https://dead.example") }),
      created(2, { webhook: webhook("live") }),
      created(3, { webhook: webhook("foreign") }, { agent: "bank" }),
    ]);
    const due = (except: string[]) => store.dueWebhooks({ agent: "shop", horizon: 0, limit: 1, except });
    expect(await due(["https://dead.example"])).toMatchObject([{ id: "live" }]);
    expect(await due([])).toHaveLength(1);
  });

  it("is found in order of time among origins that are excepted", async () => {
    const store = await open(fresh());
    const origins = ["b", "c", "b", "a", "d", "c"].map((name) => `https://${name}.example`);
    await store.commit(origins.map((origin, n) => created(n, { webhook: webhook("hook", origin) })));
    await store.updateWebhooks(origins.map((_, n) => progress(n, { dueIn: n * HOUR })));
    const due = async (except: string[]) =>
      (await store.dueWebhooks({ agent: "shop", horizon: 9 * HOUR, limit: 9, except })).map(({ taskId }) => taskId);
    expect(await due(["https://b.example", "https://d.example"])).toEqual([id(1), id(3), id(5)]);
    expect(await due(origins)).toEqual([]);
  });

  it("is deleted alone, and its task remembers having had one", async () => {
    const store = await open(fresh());
    await store.commit([created(1, { webhook: webhook("a") })]);
    await store.commit([{ taskId: id(1), webhook: webhook("b") }]);
    await Promise.all([
      store.deleteWebhook(id(1), "a"),
      store.deleteWebhook(id(1), "x"),
      store.deleteWebhook(id(2), "b"),
    ]);
    expect(await store.webhooks(id(1))).toMatchObject([{ id: "b" }]);
    await store.deleteWebhook(id(1), "b");
    expect(await store.commit([{ taskId: id(1), append: row() }])).toMatchObject([{ hooked: true }]);
    expect(await dueHooks(store)).toEqual([]);
  });
});
