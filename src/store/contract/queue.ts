import type { Store } from "../ports/index.ts";
import { casesOf, check } from "./case.ts";
import { created, HOUR, id, numbers, row } from "./fixtures.ts";

const at = (leased: boolean, dueIn: number | null) => ({ assign: { leased, dueIn } });
const due = (store: Store, leased: boolean, horizon: number, limit = 9) =>
  store.due({ agent: "shop", leased, horizon, limit });

export const queueCases = casesOf<Store>("queue", {
  async "gives an agent's due tasks, earliest first"(store) {
    await store.commit([
      created(1, at(false, HOUR)),
      created(2, at(false, 0)),
      created(3, at(false, -HOUR)),
      created(4, at(false, null)),
      created(5, at(true, 0)),
      created(6, at(false, 0), { agent: "bank" }),
    ]);
    check("the leased tasks", numbers(await due(store, true, HOUR)), [5]);
    check("the tasks that are due now", numbers(await due(store, false, 0)), [3, 2]);
    check("the first task that is due", numbers(await due(store, false, HOUR, 1)), [3]);
    const hours = (await due(store, false, HOUR)).map(({ dueIn }) => Math.ceil(dueIn / HOUR) + 0);
    check("`dueIn`, in hours rounded up", hours, [-1, 0, 1]);
  },

  async "keeps each queue apart, and counts it"(store) {
    const inQueue = (queue: string, dueIn: number | null) => ({ assign: { leased: false, dueIn, queue } });
    const queues = async (horizon: number, limit: number, agent = "shop") =>
      (await store.queues({ agent, horizon, limit }))
        .map(({ name, dueIn, length }) => [name, Math.ceil(dueIn / HOUR) + 0, length])
        .sort();
    await store.commit([
      created(1, inQueue("a", 0)),
      created(2, inQueue("a", -HOUR)),
      created(3, inQueue("a", HOUR)),
      created(4, inQueue('["B"]', HOUR)),
      created(5, inQueue("never", null)),
      created(6, at(false, 0)),
      created(7, at(true, 0)),
    ]);
    const dueIn = async (queue: string) =>
      numbers(await store.due({ agent: "shop", leased: false, queue, horizon: HOUR, limit: 9 }));
    check("the tasks of one queue", await dueIn("a"), [2, 1, 3]);
    check("the tasks that name no queue", numbers(await due(store, false, HOUR)), [6]);
    check("each queue, its first task's hours, and how many are due", await queues(0, 9), [
      ["", 0, 1],
      ['["B"]', 1, 0],
      ["a", -1, 2],
    ]);
    check("a queue counted further ahead", (await queues(HOUR, 9)).at(-1), ["a", -1, 3]);
    check("a queue counted up to 1", (await queues(0, 1)).at(-1), ["a", -1, 1]);
    check("the queues of an unknown agent", await queues(0, 9, "nobody"), []);

    await store.commit([
      { taskId: id(1), renew: -2 * HOUR },
      { taskId: id(2), append: row("x") },
      { taskId: id(3), ...at(false, HOUR) },
      { taskId: id(4), ...at(true, HOUR) },
    ]);
    check("a queue after a renewal, an append and an assignment", await dueIn("a"), [1, 2]);
    check("the tasks that name no queue afterwards", numbers(await due(store, false, HOUR)), [6, 3]);
    check("the queues that are left", (await queues(0, 9)).length, 2);
  },

  async "moves a task that is assigned or renewed"(store) {
    await store.commit([created(1, at(false, 0)), created(2, at(true, 0)), created(3, at(true, 0))]);
    await store.commit([
      { taskId: id(1), ...at(true, HOUR) },
      { taskId: id(2), renew: 2 * HOUR },
      { taskId: id(3), ...at(false, null) },
    ]);
    check("the unleased tasks", await due(store, false, 9 * HOUR), []);
    check("the leases that have run out", await due(store, true, 0), []);
    check("the leased tasks", numbers(await due(store, true, 9 * HOUR)), [1, 2]);
  },

  async "gives each task's size"(store) {
    await store.commit([created(1, { append: row("12345") })]);
    await store.commit([{ taskId: id(1), append: row("678") }]);
    check("the size of a due task", await due(store, true, HOUR), [{ id: id(1), size: 8 }]);
    await store.commit([{ taskId: id(1), restart: { size: 1 }, append: row("9") }]);
    check("its size after a restart", await due(store, true, HOUR), [{ id: id(1), size: 2 }]);
  },

  async "lets a lease run out as time passes"(store) {
    await store.commit([created(1, at(true, 20))]);
    const deadline = Date.now() + 4000;
    while (Date.now() < deadline && (await due(store, true, 0)).length === 0) {
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    check("a lease of 20 ms after 4 s", await store.commit([{ taskId: id(1), ifDue: true }]), [{ fence: 1 }]);
  },
});
