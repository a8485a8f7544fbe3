import type { Store } from "../ports/index.ts";
import { casesOf, check } from "./case.ts";
import { ASKING, ada, COMPLETED, created, existing, finished, id, range, receipt } from "./fixtures.ts";

const context = { ...ada, contextId: "context" };
const sole = { sole: true };
const first = (n: number) => ({ id: id(n), fence: 1 });

export const contextCases = casesOf<Store>("contexts", {
  async "keeps one sole task unfinished in an owner's context"(store) {
    await store.commit([created(0), created(1, { ...sole, status: { state: ASKING, at: 1 } })]);
    await store.commit([
      created(2, { ...sole, receipt: receipt("k") }),
      created(3, sole, { contextId: "another" }),
      created(4, sole, { caller: "bob" }),
      created(5, sole, { tenant: "acme" }),
      created(6, sole, { agent: "bank" }),
      created(7),
    ]);
    check("which tasks exist, if task 2 is the second sole one", await existing(store, 8), [0, 1, 3, 4, 5, 6, 7]);
    check("the receipt of task 2", await store.receipt("k"), undefined);
    check("the sole task", await store.soleTask(context), id(1));
    await store.commit([{ taskId: id(1), status: { state: COMPLETED, at: 2 } }]);
    check("the sole task, once it has ended", await store.soleTask(context), undefined);
    const rivals = await Promise.all(range(8).map((n) => store.commit([created(10 + n, sole)])));
    check("how many of 8 sole tasks at once are made", rivals.flat().filter(Boolean).length, 1);
  },

  async "keeps a context's values apart, and lets only a task with its fence set them"(store) {
    await store.commit([created(1), created(2), created(3, {}, { caller: "bob" })]);
    const key = `\0\ud800${"k".repeat(5000)}`;
    check("setting a value", await store.setContextValue(first(1), key, "a"), true);
    await store.setContextValue(first(2), key, "b");
    await store.setContextValue(first(3), key, "bob's");
    for (const value of ["c", undefined]) {
      check("a write under another fence", await store.setContextValue({ id: id(1), fence: 2 }, key, value), false);
      check("a write by no task", await store.setContextValue(first(4), key, value), false);
    }
    check("the value", await store.contextValue(context, key), "b");
    for (const other of [{ contextId: "another" }, { tenant: "acme" }, { agent: "bank" }])
      check(
        `the value with ${JSON.stringify(other)}`,
        await store.contextValue({ ...context, ...other }, key),
        undefined,
      );
    check("deleting it", await store.setContextValue(first(1), key, undefined), true);
    check("deleting it again", await store.setContextValue(first(1), key, undefined), true);
    check("the value after that", await store.contextValue(context, key), undefined);
    check("another caller's value", await store.contextValue({ ...context, caller: "bob" }, key), "bob's");
  },

  async "deletes a context's values with its last task"(store) {
    await store.commit([finished(1), finished(2), finished(3)]);
    await store.setContextValue(first(1), "k", "a");
    await store.remove({ agent: "shop", finishedBefore: 2 }, 10);
    check("a value whose context has other tasks", await store.contextValue(context, "k"), "a");
    await Promise.all(range(3).map(() => store.remove({ agent: "shop", caller: "ada" }, 1)));
    check("a value whose context has none", await store.contextValue(context, "k"), undefined);
  },
});
