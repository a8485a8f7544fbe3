import { randomBytes } from "node:crypto";
import { expect, it } from "vitest";
import { describeStores } from "../support/stores.ts";
import {
  ada,
  COMPLETED,
  created,
  dueHooks,
  existing,
  finished,
  HOUR,
  id,
  never,
  open,
  progress,
  range,
  receipt,
  row,
  WORKING,
  webhook,
} from "./fixtures.ts";

describeStores("a commit", (fresh) => {
  it("makes a task at fence 1, once", async () => {
    const store = await open(fresh());
    const first = await store.commit([created(1, { append: row("o", 2, "b") })]);
    expect(first).toEqual([{ position: 2, fence: 1, hooked: false }]);
    expect(await store.commit([created(1, {}, { caller: "bob" })])).toEqual([undefined]);
    const head = {
      ...ada,
      id: id(1),
      contextId: "context",
      state: WORKING,
      statusAt: 1,
      position: 2,
      fence: 1,
      leased: true,
    };
    expect(await store.read(id(1))).toEqual({ head, rows: [{ position: 2, outline: "o", bulk: "b" }] });
    expect(await store.heads([id(1), id(2), "no uuid"])).toEqual([head]);
  });

  it("changes no task that does not exist, and takes empty batches", async () => {
    const store = await open(fresh());
    expect(await store.commit([{ taskId: id(1), append: row(), receipt: receipt("k") }])).toEqual([undefined]);
    expect(await Promise.all([store.read(id(1)), store.receipt("k")])).toEqual([undefined, undefined]);
    expect(await Promise.all([store.commit([]), store.heads([]), store.updateWebhooks([])])).toEqual([[], [], []]);
  });

  it.for([
    ["fence", { ifFence: 1 }, { ifFence: 2 }, created(0)],
    ["position", { ifPosition: 1 }, { ifPosition: 0 }, created(0)],
    ["a lease that has run out", { ifDue: true }, { ifDue: true }, created(0)],
    ["being due at all", { ifDue: true }, { ifDue: true }, created(0, { assign: never })],
    ["being open", { ifOpen: true }, { ifOpen: true }, finished(0)],
  ] as const)("guards on %s, and skips a change wholly", async ([, holding, failing, task]) => {
    const store = await open(fresh());
    await store.commit([task, created(1, { assign: { leased: true, dueIn: 0 } })]);
    const before = await store.read(id(0));
    const all = { append: row(), status: { state: COMPLETED, at: 9 }, assign: never, webhook: webhook() } as const;
    const results = await store.commit([
      { taskId: id(0), ...failing, ...all, receipt: receipt("skipped") },
      { taskId: id(1), ...holding, ...all, receipt: receipt("filed") },
    ]);
    expect(results).toEqual([undefined, { position: 2, fence: 2, hooked: true }]);
    expect(await store.read(id(0))).toEqual(before);
    expect(await store.webhooks(id(0))).toEqual([]);
    expect(await store.receipt("skipped")).toBeUndefined();
    expect(await store.receipt("filed")).toBe("value of filed");
  });

  it("raises the fence on assignment, and keeps it on renewal", async () => {
    const store = await open(fresh());
    await store.commit([created(1, { assign: { leased: true, dueIn: 0 } })]);
    expect(await store.commit([{ taskId: id(1), renew: HOUR }])).toMatchObject([{ fence: 1, position: 1 }]);
    expect(await store.commit([{ taskId: id(1), ifDue: true }])).toEqual([undefined]);
    expect(await store.commit([{ taskId: id(1), assign: never }])).toMatchObject([{ fence: 2 }]);
    expect(await store.heads([id(1)])).toMatchObject([{ leased: false, state: WORKING, statusAt: 1 }]);
  });

  it("files a receipt and its task together or not at all", async () => {
    const store = await open(fresh());
    expect(await store.commit([{ receipt: receipt("k") }])).toEqual([{ position: 0, fence: 0, hooked: false }]);
    await store.commit([created(1, { receipt: { ...receipt("k"), value: "other" } }), created(2)]);
    expect(await existing(store, 3)).toEqual([2]);
    expect(await store.commit([{ taskId: id(2), append: row(), receipt: receipt("k") }])).toEqual([undefined]);
    expect(await store.commit([created(2, { receipt: receipt("new") })])).toEqual([undefined]);
    expect(await Promise.all([store.receipt("k"), store.receipt("new")])).toEqual(["value of k", undefined]);
  });

  it("lets an expired receipt be filed again", async () => {
    const store = await open(fresh());
    await store.commit([{ receipt: receipt("k", 20) }]);
    await expect.poll(() => store.receipt("k"), { timeout: 10_000 }).toBeUndefined();
    await store.commit([created(1, { receipt: { ...receipt("k"), value: "again" } })]);
    expect(await store.sweepReceipts(10)).toBe(0);
    expect(await store.receipt("k")).toBe("again");
  });

  it("gives every string back as it went in, and keeps similar ones apart", async () => {
    const store = await open(fresh());
    const long = randomBytes(9000).toString("base64");
    const names = [
      "",
      "a",
      "A",
      "a ",
      "a\0",
      "a\0b",
      "\ud800",
      "\udfff",
      "\ufffd",
      "#a",
      "NULL",
      "é",
      "e\u0301",
      long,
      `${long}.`,
    ];
    const text = `\ufeff'"\\u0000 {a,b} $1 %_ \r\n\t\u0001 😀 \uffff `;
    const owner = { agent: text, tenant: long, caller: text + long };
    await store.commit(
      names.map((name, n) => {
        const filed = { key: long + n, value: text, ttl: HOUR, scope: owner };
        const hook = { id: name, origin: text, config: text };
        return created(n, { append: row(text, 1, text), receipt: filed, webhook: hook }, { ...owner, contextId: name });
      }),
    );
    for (const [n, contextId] of names.entries()) {
      expect(await store.list({ ...owner, contextId, limit: 9 })).toMatchObject([{ ...owner, id: id(n), contextId }]);
      expect((await store.read(id(n)))?.rows).toEqual([{ position: 1, outline: text, bulk: text }]);
      expect(await store.receipt(long + n)).toBe(text);
      expect(await store.webhooks(id(n))).toMatchObject([{ id: contextId, origin: text, config: text }]);
      expect(await store.updateWebhooks([progress(n, { id: contextId, dueIn: 0 })])).toEqual([true]);
    }
    const heads = names.map((contextId, n) => ({ ...owner, id: id(n), contextId })).reverse();
    expect(await store.list({ ...owner, limit: 99 })).toMatchObject(heads);
    for (const head of heads) expect(await store.heads([head.id])).toMatchObject([head]);
    expect(await store.dueWebhooks({ agent: text, horizon: 0, limit: 9, except: [text] })).toEqual([]);
    expect(await store.unfinished()).toEqual(new Map([[text, names.length]]));
    expect(await store.remove(owner, 99)).toBe(names.length);
    expect(await store.receipt(`${long}0`)).toBeUndefined();
    expect(await dueHooks(store)).toEqual([]);
  });

  it("takes rows of 32 MiB, several in a batch", async () => {
    const store = await open(fresh());
    const bulk = "x".repeat(32 * 2 ** 20);
    const results = await store.commit([created(0), ...[1, 2].map((n) => created(n, { append: row("o", n, bulk) }))]);
    expect(results.map((result) => result?.position)).toEqual([1, 1, 2]);
    expect((await store.read(id(2)))?.rows[0]?.bulk === bulk).toBe(true);
  });

  it("is read in ranges, and a result stays as it was", async () => {
    const store = await open(fresh());
    await store.commit([created(1, { append: undefined })]);
    const empty = await store.read(id(1));
    for (const n of range(6)) await store.commit([{ taskId: id(1), append: row(`o${n}`, 2, `b${n}`) }]);
    const positions = async (part = {}) => (await store.read(id(1), part))?.rows.map(({ position }) => position);
    expect(await positions()).toEqual([2, 4, 6, 8, 10, 12]);
    expect(await positions({ after: 7 })).toEqual([8, 10, 12]);
    expect(await positions({ after: 8, rows: 1 })).toEqual([10]);
    expect(await positions({ after: 12 })).toEqual([]);
    expect(await positions({ rows: 0 })).toEqual([]);
    expect(await store.read(id(1), { rows: 1 })).toMatchObject({ head: { position: 12 }, rows: [{ position: 2 }] });
    const { rows } = await store.read(id(1));
    expect(await store.logs([id(2), id(1), id(99), id(1)])).toEqual(new Map([[id(1), rows]]));
    expect((await store.logs([id(1)], { outlineOnly: true })).get(id(1))).toEqual(
      rows.map((row) => ({ ...row, bulk: "" })),
    );
    expect(empty).toMatchObject({ head: { position: 0 }, rows: [] });
  });
});

describeStores("a setting", (fresh) => {
  it("is swapped only from the expected value", async () => {
    const store = await open(fresh());
    expect(await store.swapSetting("k", "", "a")).toBe(false);
    expect(await store.setting("k")).toBeUndefined();
    expect(await store.swapSetting("k", undefined, "")).toBe(true);
    expect(await store.swapSetting("k", undefined, "b")).toBe(false);
    expect(await store.swapSetting("k", "x", "b")).toBe(false);
    expect(await store.swapSetting("k", "", "b")).toBe(true);
    expect(await store.setting("k")).toBe("b");
  });
});
