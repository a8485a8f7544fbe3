import type { Store } from "../ports/index.ts";
import { casesOf, check } from "./case.ts";
import { created, existing, id, range, receipt, row } from "./fixtures.ts";

export const keyValueCases = casesOf<Store>("key-value", {
  async "files a receipt and its task together or not at all"(store) {
    const alone = await store.commit([{ receipt: receipt("k") }]);
    check("a change that only files a receipt", alone, [{ position: 0, fence: 0, hooked: false }]);
    await store.commit([created(1, { receipt: { ...receipt("k"), value: "other" } }), created(2)]);
    check("which tasks exist, if task 1 came with a key that is taken", await existing(store, 3), [2]);
    const append = await store.commit([{ taskId: id(2), append: row(), receipt: receipt("k") }]);
    check("an append with a key that is taken", append, [undefined]);
    check("making a task that exists", await store.commit([created(2, { receipt: receipt("new") })]), [undefined]);
    check("the first receipt under a key", await store.receipt("k"), "value of k");
    check("the receipt of a skipped change", await store.receipt("new"), undefined);
  },

  async "lets an expired receipt be filed again"(store) {
    await store.commit([{ receipt: receipt("k", 0) }]);
    check("a receipt with a `ttl` of 0", await store.receipt("k"), undefined);
    await store.commit([created(1, { receipt: { ...receipt("k"), value: "again" } })]);
    check("a sweep with nothing expired", await store.sweepReceipts(10), 0);
    check("a receipt that was filed again", await store.receipt("k"), "again");
  },

  async "swaps a setting only from the expected value"(store) {
    check('swapping an unset key from ""', await store.swapSetting("k", "", "a"), false);
    check("an unset key", await store.setting("k"), undefined);
    check("setting an unset key", await store.swapSetting("k", undefined, ""), true);
    check("setting it again", await store.swapSetting("k", undefined, "b"), false);
    check("swapping from another value", await store.swapSetting("k", "x", "b"), false);
    check("swapping from its value", await store.swapSetting("k", "", "b"), true);
    check("the value after that", await store.setting("k"), "b");
    check("removing another value", await store.swapSetting("k", "x", undefined), false);
    check("removing its value", await store.swapSetting("k", "b", undefined), true);
    check("setting it after that", await store.swapSetting("k", undefined, "b"), true);
    const rivals = await Promise.all(range(8).map((n) => store.swapSetting("k", "b", `${n}`)));
    check("how many of 8 swaps at once succeed", rivals.filter(Boolean).length, 1);
  },
});
