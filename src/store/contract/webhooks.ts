import type { Store } from "../ports/index.ts";
import { casesOf, check } from "./case.ts";
import { created, dueHooks, HOUR, id, progress, row, webhook } from "./fixtures.ts";

export const webhookCases = casesOf<Store>("webhooks", {
  async "start where the log ended before their change, and are due once the log grows"(store) {
    await store.commit([created(1), created(2, { webhook: webhook() })]);
    const added = await store.commit([{ taskId: id(1), webhook: webhook() }]);
    check("a change that adds a webhook", added, [{ position: 1, fence: 1, hooked: true }]);
    const stored = { ...webhook(), taskId: id(1), position: 1, fence: 1, failures: 0, failingSince: 0 };
    check("a new webhook", await store.webhooks(id(1)), [stored]);
    check("the webhook of a change that appends", await dueHooks(store, HOUR), [{ taskId: id(2), position: 0 }]);
    await store.deleteWebhook(id(2), "hook");
    await store.commit([{ taskId: id(1), append: row() }]);
    const due = await dueHooks(store);
    check("an idle webhook after an append", due, [stored]);
    check(
      "whether its `dueIn` is 0 or less",
      due.every(({ dueIn }) => dueIn <= 0),
      true,
    );
  },

  async "keep their place when they are set again, and forget their failures"(store) {
    await store.commit([created(1, { webhook: webhook() })]);
    const failing = { position: 0, failures: 3, failingSince: 1_800_000_000_000 };
    await store.updateWebhooks([progress(1, { ...failing, dueIn: HOUR })]);
    check("an updated webhook", await store.webhooks(id(1)), [failing]);
    const replacement = { id: "hook", receiver: "https://b.example", config: "new" };
    await store.commit([{ taskId: id(1), webhook: replacement }]);
    const expected = { ...replacement, taskId: id(1), position: 0, fence: 2, failures: 0, failingSince: 0 };
    check("a webhook that was set again", await store.webhooks(id(1)), [expected]);
  },

  async "are updated only at their fence, and are not hurried by an append while they wait"(store) {
    await store.commit([created(1, { webhook: webhook() }), created(2, { webhook: webhook() })]);
    const updates = [progress(2, { ifFence: 2 }), progress(1, { dueIn: HOUR }), progress(1, { id: "x" }), progress(3)];
    const results = await store.updateWebhooks(updates);
    check("a wrong fence, a right one, an unknown id and an unknown task", results, [false, true, false, false]);
    check("a second update at the same fence", await store.updateWebhooks([progress(1)]), [false]);
    await store.commit([{ taskId: id(1), append: row() }]);
    check("the webhooks that are due now", await dueHooks(store), [{ taskId: id(2), fence: 1 }]);
    check("those due in an hour", await dueHooks(store, HOUR), [{ taskId: id(2) }, { taskId: id(1), fence: 2 }]);
  },

  async "go idle only at the end of the log"(store) {
    await store.commit([created(1, { webhook: webhook(), append: row("data", 2) })]);
    await store.updateWebhooks([progress(1, { position: 1 })]);
    check('"idle" before the end of the log', await dueHooks(store), [{ position: 1 }]);
    await store.updateWebhooks([progress(1, { ifFence: 2, position: 2 })]);
    check('"idle" at the end of the log', await dueHooks(store, HOUR), []);
  },

  async "are found by agent, except for some receivers, up to a limit"(store) {
    await store.commit([
      created(1, { webhook: webhook("dead", "https://dead.example") }),
      created(2, { webhook: webhook("live") }),
      created(3, { webhook: webhook("foreign") }, { agent: "bank" }),
    ]);
    const due = (except: string[]) => store.dueWebhooks({ agent: "shop", horizon: 0, limit: 1, except });
    check("the first webhook of another receiver", await due(["https://dead.example"]), [{ id: "live" }]);
    check("how many come with a limit of 1", (await due([])).length, 1);
  },

  async "are found in order of time among receivers that are excepted"(store) {
    const receivers = ["b", "c", "b", "a", "d", "c"].map((name) => `https://${name}.example`);
    await store.commit(receivers.map((receiver, n) => created(n, { webhook: webhook("hook", receiver) })));
    await store.updateWebhooks(receivers.map((_, n) => progress(n, { dueIn: n * HOUR })));
    const due = async (except: string[]) =>
      (await store.dueWebhooks({ agent: "shop", horizon: 9 * HOUR, limit: 9, except })).map(({ taskId }) => taskId);
    check("excepting two receivers", await due(["https://b.example", "https://d.example"]), [id(1), id(3), id(5)]);
    check("excepting all receivers", await due(receivers), []);
  },

  async "are deleted alone, and their task remembers having had one"(store) {
    await store.commit([created(1, { webhook: webhook("a") })]);
    await store.commit([{ taskId: id(1), webhook: webhook("b") }]);
    await Promise.all([
      store.deleteWebhook(id(1), "a"),
      store.deleteWebhook(id(1), "x"),
      store.deleteWebhook(id(2), "b"),
    ]);
    check("which webhooks are left", await store.webhooks(id(1)), [{ id: "b" }]);
    await store.deleteWebhook(id(1), "b");
    check("`hooked` after the last has gone", await store.commit([{ taskId: id(1), append: row() }]), [
      { hooked: true },
    ]);
    check("the due webhooks after that", await dueHooks(store), []);
  },
});
