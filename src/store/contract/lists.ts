import type { ListFilter, Store } from "../ports/index.ts";
import { casesOf, check } from "./case.ts";
import {
  ASKING,
  ada,
  COMPLETED,
  created,
  FAILED,
  finished,
  HOUR,
  id,
  never,
  numbers,
  progress,
  range,
  WORKING,
  webhook,
} from "./fixtures.ts";

function paging(filter: ListFilter) {
  return async (store: Store) => {
    const at = (n: number) => (n * 7) % 10;
    const stateOf = (n: number) => (n % 3 === 0 ? COMPLETED : n % 3 === 1 ? FAILED : WORKING);
    await store.commit(range(1000).map((n) => finished(n, { status: { state: stateOf(n), at: at(n) } })));
    const sorted = range(1000).sort((a, b) => at(b) - at(a) || b - a);
    let page = await store.list({ ...filter, limit: 70 });
    for (let start = 0; start < 1000; start += 70) {
      check(`the page from task ${start} on`, numbers(page), sorted.slice(start, start + 70));
      page = await store.list({ ...filter, after: page.at(-1), limit: 70 });
    }
    check("the page after the last", page, []);
    check("a count with `since`", await store.count({ ...filter, since: 3 }), 700);
    const after = { statusAt: 5, id: id(5000) };
    check("a page after an unknown task", numbers(await store.list({ ...filter, after, limit: 2 })), [995, 985]);
  };
}

export const listCases = casesOf<Store>("lists", {
  async "give a context's tasks oldest first, if asked to"(store) {
    const at = (n: number) => (n * 7) % 3;
    await store.commit(range(5).map((n) => finished(n, { status: { state: COMPLETED, at: at(n) } })));
    const query = { ...ada, contextId: "context", oldestFirst: true, limit: 3 };
    const page = await store.list(query);
    check("the first page", numbers(page), [0, 3, 1]);
    check("the second page", numbers(await store.list({ ...query, after: page.at(-1) })), [4, 2]);
  },

  async "hold one owner's tasks, filtered, and agree with the count"(store) {
    await store.commit([
      created(1),
      finished(2),
      finished(3, {}, { contextId: "other" }),
      finished(4, { status: { state: FAILED, at: 2 } }),
      finished(5, {}, { caller: "bob" }),
      finished(6, {}, { tenant: "acme" }),
      finished(7, {}, { agent: "bank" }),
      finished(8, {}, { caller: "" }),
    ]);
    await store.commit([{ taskId: id(1), status: { state: ASKING, at: 1_800_000_000_000 } }]);
    for (const [filter, expected] of [
      [{}, [1, 3, 4, 2]],
      [{ contextId: "context" }, [1, 4, 2]],
      [{ contextId: "context", state: COMPLETED }, [2]],
      [{ contextId: "context", caller: "" }, [8]],
      [{ contextId: "" }, []],
      [{ state: COMPLETED }, [3, 2]],
      [{ state: FAILED }, [4]],
      [{ state: ASKING }, [1]],
      [{ state: WORKING }, []],
      [{ since: 3 }, [1, 3]],
      [{ tenant: "acme" }, [6]],
      [{ caller: "nobody" }, []],
    ] as const) {
      const what = JSON.stringify({ ...ada, ...filter });
      check(`the list for ${what}`, numbers(await store.list({ ...ada, ...filter, limit: 9 })), expected);
      check(`the count for ${what}`, await store.count({ ...ada, ...filter }), expected.length);
    }
  },

  async "give whole heads"(store) {
    await store.commit([created(1)]);
    const append = [{ count: 2, key: 0, data: "asked" }];
    await store.commit([{ taskId: id(1), restart: { size: 9 }, append, status: { state: ASKING, at: 7, row: 0 } }]);
    const status = { state: ASKING, statusAt: 7, statusRow: 3 };
    const head = { ...ada, id: id(1), contextId: "context", ...status, position: 3, start: 1, size: 14 };
    check("a listed head", await store.list({ ...ada, limit: 9 }), [{ ...head, fence: 1, leased: true }]);
  },

  async "count from any instant on, over seconds and over months, as tasks change and go"(store) {
    // On and around the powers of two, where a store that counts by periods has its seams.
    const instants = range(34).flatMap((n) => [-1, 0, 1].map((off) => 2 ** 40 + 2 ** n + off));
    const stateOf = (n: number) => (n % 4 === 1 ? FAILED : n % 4 === 2 ? ASKING : COMPLETED);
    await store.commit(instants.map((at, n) => finished(n, { status: { state: stateOf(n), at } })));
    const changes = instants
      .map((at, n) => ({ taskId: id(n), status: { state: COMPLETED, at: at + 2 ** 21 } }) as const)
      .filter((_, n) => n % 5 === 4);
    // A store that brings its counts up to date when it deletes then has half of these changes, and lacks the others.
    await store.commit(changes.filter((_, index) => index % 2));
    await store.remove({ agent: ada.agent, finishedBefore: 2 ** 40 + 2 ** 6 }, 99);
    await store.commit(changes.filter((_, index) => index % 2 === 0));

    const kept = await store.list({ ...ada, limit: 999 });
    check("whether some tasks, not all, were removed", kept.length > 0 && kept.length < instants.length, true);
    for (const since of [Date.parse("0001-01-01"), ...instants, Date.parse("9999-01-01")]) {
      for (const state of [undefined, COMPLETED, FAILED, ASKING] as const) {
        const { length } = kept.filter((task) => task.statusAt >= since && (!state || task.state === state));
        check(`the count of ${state ?? "all"} since ${since}`, await store.count({ ...ada, state, since }), length);
      }
    }
  },

  "page through a caller's tasks with the same `statusAt`": paging(ada),
  "page through a context's tasks with the same `statusAt`": paging({ ...ada, contextId: "context" }),

  async "count each agent's unfinished tasks and pending webhooks"(store) {
    await store.commit([
      created(1, { webhook: webhook() }),
      created(2, { webhook: webhook() }, { caller: "" }),
      created(3, { webhook: webhook(), status: { state: ASKING, at: 3 } }),
      created(4, { webhook: webhook() }, { agent: "bank" }),
      finished(5, {}, { agent: "idle" }),
    ]);
    await store.updateWebhooks([progress(1), progress(2, { dueIn: HOUR })]);
    const unfinished = async () => [...(await store.unfinished())].sort().flat();
    const census = async (agent: string) => {
      const { states, webhooks } = await store.census(agent);
      return { states: [...states].sort().flat(), webhooks };
    };
    check("`unfinished`", await unfinished(), ["bank", 1, "shop", 3]);
    check("a census", await census("shop"), { states: [ASKING, 1, WORKING, 2], webhooks: 2 });
    check("the census of an unknown agent", await census("nobody"), { states: [], webhooks: 0 });
    await store.commit([3, 4].map((n) => ({ taskId: id(n), status: { state: FAILED, at: 9 }, assign: never })));
    check("`unfinished` after two tasks failed", await unfinished(), ["shop", 2]);
    check("a census after that", await census("shop"), { states: [WORKING, 2], webhooks: 2 });
  },
});
