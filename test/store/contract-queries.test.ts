import { expect, it } from "vitest";
import { describeStores } from "../support/stores.ts";
import {
  ASKING,
  ada,
  COMPLETED,
  created,
  dueHooks,
  existing,
  FAILED,
  finished,
  HOUR,
  id,
  never,
  numbers,
  open,
  progress,
  range,
  receipt,
  WORKING,
  webhook,
} from "./fixtures.ts";

describeStores("a list", (fresh) => {
  it("holds one owner's tasks, filtered, and agrees with the count", async () => {
    const store = await open(fresh());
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
      expect(numbers(await store.list({ ...ada, ...filter, limit: 9 })), JSON.stringify(filter)).toEqual(expected);
      expect(await store.count({ ...ada, ...filter }), JSON.stringify(filter)).toBe(expected.length);
    }
  });

  it("counts from any instant on, over seconds and over months, as tasks change and go", async () => {
    const store = await open(fresh());
    // On and around the powers of two, where a store that counts by periods has its seams.
    const instants = range(34).flatMap((n) => [-1, 0, 1].map((off) => 2 ** 40 + 2 ** n + off));
    const tasks = instants.map((at, n) => ({ n: n + 1, at, state: [COMPLETED, FAILED, ASKING, COMPLETED][n % 4] }));
    await store.commit(tasks.map(({ n, ...status }) => finished(n, { status })));
    const moved = tasks.filter(({ n }) => n % 5 === 0);
    for (const task of moved) Object.assign(task, { state: COMPLETED, at: task.at + 2 ** 21 });
    const changes = moved.map(({ n, ...status }) => ({ taskId: id(n), status }));
    // SQLite brings its tallies up to date when it deletes, so they have half of these changes and lack the others.
    await store.commit(changes.filter((_, index) => index % 2));
    await store.remove({ agent: ada.agent, finishedBefore: 2 ** 40 + 2 ** 6 }, 99);
    await store.commit(changes.filter((_, index) => index % 2 === 0));

    const kept = await store.list({ ...ada, limit: 999 });
    expect(kept.length).toBeLessThan(tasks.length);
    for (const since of [Date.parse("0001-01-01"), ...instants, Date.parse("9999-01-01")]) {
      for (const state of [undefined, COMPLETED, FAILED, ASKING]) {
        const expected = kept.filter((task) => task.statusAt >= since && (!state || task.state === state));
        expect(await store.count({ ...ada, state, since }), `${state} since ${since}`).toBe(expected.length);
      }
    }
  });

  it.for([{}, { contextId: "context" }])("pages through ties, also past a deleted task, with %j", async (filter) => {
    const store = await open(fresh());
    const at = (n: number) => (n * 7) % 10;
    await store.commit(
      range(1000).map((n) => finished(n, { status: { state: [COMPLETED, FAILED, WORKING][n % 3], at: at(n) } })),
    );
    const seen = await store.list({ ...ada, ...filter, limit: 70 });
    while (seen.length < 1000) seen.push(...(await store.list({ ...ada, ...filter, after: seen.at(-1), limit: 70 })));
    expect(numbers(seen)).toEqual(range(1000).sort((a, b) => at(b) - at(a) || b - a));
    expect(await store.count({ ...ada, ...filter, since: 3 })).toBe(700);
    const after = { statusAt: 5, id: id(5000) };
    expect(numbers(await store.list({ ...ada, ...filter, after, limit: 2 }))).toEqual([995, 985]);
  });
});

describeStores("the schedule", (fresh) => {
  it("gives an agent's due tasks, earliest first", async () => {
    const store = await open(fresh());
    const at = (leased: boolean, dueIn: number | null) => ({ assign: { leased, dueIn } });
    await store.commit([
      created(1, at(false, HOUR)),
      created(2, at(false, 0)),
      created(3, at(false, -HOUR)),
      created(4, at(false, null)),
      created(5, at(true, 0)),
      created(6, at(false, 0), { agent: "bank" }),
      finished(7, {}, { agent: "idle" }),
    ]);
    const due = (leased: boolean, horizon: number, limit = 9) => store.due({ agent: "shop", leased, horizon, limit });
    expect(numbers(await due(true, HOUR))).toEqual([5]);
    expect(numbers(await due(false, 0))).toEqual([3, 2]);
    expect(numbers(await due(false, HOUR, 1))).toEqual([3]);
    const hours = (await due(false, HOUR)).map(({ dueIn }) => Math.ceil(dueIn / HOUR) + 0);
    expect(hours).toEqual([-1, 0, 1]);
    expect(await Promise.all([store.backlog("shop", 9), store.backlog("shop", 1), store.backlog("x", 9)])).toEqual([
      2, 1, 0,
    ]);
    expect(Object.fromEntries(await store.unfinished())).toEqual({ shop: 5, bank: 1 });
    await store.commit([{ taskId: id(6), status: { state: FAILED, at: 9 }, assign: never }]);
    expect(Object.fromEntries(await store.unfinished())).toEqual({ shop: 5 });
  });
});

describeStores("removal", (fresh) => {
  it("takes old finished tasks to which nothing is owed, and leaves their receipts", async () => {
    const store = await open(fresh());
    await store.commit([
      finished(0, { receipt: receipt("k") }),
      finished(1, { webhook: webhook() }),
      finished(2, { webhook: webhook() }),
      finished(3, { assign: { leased: false, dueIn: 0 } }),
      finished(4, { assign: { leased: true, dueIn: HOUR } }),
      created(5, { assign: never }),
      finished(6, {}, { agent: "bank" }),
      finished(7),
    ]);
    await store.updateWebhooks([progress(1), progress(2, { dueIn: HOUR })]);
    const remove = (limit: number) => store.remove({ agent: "shop", finishedBefore: 7 }, limit);
    expect([await remove(1), await remove(9), await remove(9)]).toEqual([1, 1, 0]);
    expect(await existing(store, 8)).toEqual([2, 3, 4, 5, 6, 7]);
    expect(await store.count(ada)).toBe(5);
    expect(await store.webhooks(id(1))).toEqual([]);
    expect(await store.receipt("k")).toBe("value of k");
    await store.commit([created(0, { append: undefined })]);
    expect((await store.read(id(0)))?.rows).toEqual([]);
  });

  it("can first name a caller's tasks that are open or due", async () => {
    const store = await open(fresh());
    await store.commit([
      created(0),
      created(1, { status: { state: ASKING, at: 1 }, assign: never }, { tenant: "acme" }),
      finished(2, { assign: { leased: false, dueIn: HOUR } }),
      finished(3),
      created(4, {}, { caller: "bob" }),
      created(5, {}, { agent: "bank" }),
    ]);
    expect((await store.outstanding({ agent: "shop", caller: "ada" })).sort()).toEqual(range(3).map(id));
  });

  it("takes everything of one caller, and nothing of another", async () => {
    const store = await open(fresh());
    await store.commit([
      created(0, { webhook: webhook(), receipt: receipt("ada") }),
      finished(1, {}, { tenant: "acme" }),
      finished(2, { receipt: receipt("bob", HOUR, { ...ada, caller: "bob" }) }, { caller: "bob" }),
      finished(3, { receipt: receipt("bank", HOUR, { ...ada, agent: "bank" }) }, { agent: "bank" }),
      ...range(1100).map((n) => ({ receipt: receipt(`reply ${n}`, HOUR, { ...ada, tenant: "acme" }) })),
    ]);
    const remove = (limit: number) => store.remove({ agent: "shop", caller: "ada" }, limit);
    expect([await remove(1), await remove(9)]).toEqual([1, 1]);
    expect(await existing(store, 4)).toEqual([2, 3]);
    const values = await Promise.all(
      ["ada", "bob", "bank", ...range(1100).map((n) => `reply ${n}`)].map(store.receipt),
    );
    expect(values.filter(Boolean)).toEqual(["value of bob", "value of bank"]);
    expect(await store.count({ ...ada, tenant: "acme" })).toBe(0);
    expect(await store.due({ agent: "shop", leased: true, horizon: HOUR, limit: 9 })).toEqual([]);
    expect(await dueHooks(store)).toEqual([]);
    expect(await store.unfinished()).toEqual(new Map());
  });

  it("takes a caller's receipts that name their tasks, whether or not those went before", async () => {
    const store = await open(fresh());
    const named = (n: number, scope = ada) => ({ receipt: { ...receipt(`${n}`, HOUR, scope), value: id(n) } });
    const bob = { ...ada, caller: "bob" };
    await store.commit([
      finished(0, named(0)),
      finished(1, named(1, bob), bob),
      finished(2, named(2)),
      created(3, named(3)),
    ]);
    const values = () => Promise.all(range(4).map((n) => store.receipt(`${n}`)));
    expect(await store.remove({ agent: "shop", finishedBefore: 2 }, 9)).toBe(2);
    expect(await values()).toEqual(range(4).map(id));
    expect(await store.remove({ agent: "shop", caller: "ada" }, 9)).toBe(2);
    expect(await values()).toEqual([undefined, id(1), undefined, undefined]);
  });

  it("sweeps expired receipts, up to a limit", async () => {
    const store = await open(fresh());
    await store.commit([{ receipt: receipt("live") }, ...range(3).map((n) => ({ receipt: receipt(`${n}`, 0) }))]);
    expect([await store.sweepReceipts(2), await store.sweepReceipts(2)]).toEqual([2, 1]);
    expect(await store.receipt("live")).toBe("value of live");
  });
});
