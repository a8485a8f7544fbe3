import type { Change, Store } from "../ports/index.ts";
import { casesOf, check } from "./case.ts";
import {
  ASKING,
  ada,
  COMPLETED,
  created,
  dueHooks,
  existing,
  finished,
  HOUR,
  id,
  never,
  progress,
  range,
  receipt,
  row,
  WHOLE,
  WORKING,
  webhook,
} from "./fixtures.ts";

/** Checks a guard on two tasks: it holds for one whose lease has run out, and fails for `task`. */
function guard(holding: Change, failing: Change, task: Change) {
  return async (store: Store) => {
    await store.commit([task, created(1, { assign: { leased: true, dueIn: 0 } })]);
    const before = JSON.stringify(await store.read(id(0), WHOLE));
    const status = { state: COMPLETED, at: 9, row: 0 } as const;
    const all = { append: row(), restart: { size: 7 }, status, assign: never, webhook: webhook() };
    const results = await store.commit([
      { taskId: id(0), ...failing, ...all, receipt: receipt("skipped") },
      { taskId: id(1), ...holding, ...all, receipt: receipt("filed") },
    ]);
    check(`a change whose guard ${JSON.stringify(failing)} does not hold`, results[0], undefined);
    check("the next change of that batch, whose guard holds", results[1], { position: 2, fence: 2, hooked: true });
    check("the task of a skipped change", await store.read(id(0), WHOLE), JSON.parse(before));
    check("the webhook of a skipped change", await store.webhooks(id(0)), []);
    check("the receipt of a skipped change", await store.receipt("skipped"), undefined);
    check("the receipt of an applied change", await store.receipt("filed"), "value of filed");
  };
}

/** Text of this length that does not compress, and so fits no database's index as it is. */
function noise(length: number): string {
  return String.fromCharCode(...crypto.getRandomValues(new Uint8Array(length)).map((byte) => 33 + (byte % 94)));
}

export const commitCases = casesOf<Store>("commit", {
  async "makes a task at fence 1, once"(store) {
    const first = await store.commit([created(1, { append: row("data", 2) })]);
    check("a new task", first, [{ position: 2, fence: 1, hooked: false }]);
    check("making a task that exists", await store.commit([created(1, {}, { caller: "bob" })]), [undefined]);
    const status = { state: WORKING, statusAt: 1, statusRow: 0 };
    const log = { position: 2, start: 0, size: 4 };
    const head = { ...ada, id: id(1), contextId: "context", ...status, ...log, fence: 1, leased: true };
    check("a new task's page", await store.read(id(1), WHOLE), { head, rows: [{ position: 2, key: 0, data: "data" }] });
    check("the heads of one task and two unknown ids", await store.heads([id(1), id(2), "no uuid"]), [head]);
  },

  async "changes no task that does not exist, and takes empty batches"(store) {
    const results = await store.commit([{ taskId: id(1), append: row(), receipt: receipt("k") }]);
    check("a change to an unknown task", results, [undefined]);
    check("reading an unknown task", await store.read(id(1), WHOLE), undefined);
    check("the receipt of a skipped change", await store.receipt("k"), undefined);
    check("an empty commit", await store.commit([]), []);
    check("the heads of no ids", await store.heads([]), []);
    check("an empty update of webhooks", await store.updateWebhooks([]), []);
  },

  "guards on the fence": guard({ ifFence: 1 }, { ifFence: 2 }, created(0)),
  "guards on the position": guard({ ifPosition: 1 }, { ifPosition: 0 }, created(0)),
  "guards on a lease having run out": guard({ ifDue: true }, { ifDue: true }, created(0)),
  "guards on being due at all": guard({ ifDue: true }, { ifDue: true }, created(0, { assign: never })),
  "guards on being open": guard({ ifOpen: true }, { ifOpen: true }, finished(0)),

  async "lets one of several rivals win"(store) {
    const winners = async (what: string, change: (n: number) => Change) => {
      const results = await Promise.all(range(8).map((n) => store.commit([change(n)])));
      check(`how many of 8 commits at once ${what}`, results.flat().filter(Boolean).length, 1);
    };
    await winners("make the same task", () => created(0));
    await winners("append at the same position", () => ({ taskId: id(0), ifPosition: 1, append: row() }));
    await winners("take the same fence", () => ({ taskId: id(0), ifFence: 1, assign: never }));
    await winners("file the same receipt", (n) => created(n + 1, { receipt: receipt("k") }));
    check("how many tasks the rivals left", (await existing(store, 9)).length, 2);
  },

  async "raises the fence on assignment, and keeps it on renewal"(store) {
    await store.commit([created(1, { assign: { leased: true, dueIn: 0 } })]);
    check("a renewal", await store.commit([{ taskId: id(1), renew: HOUR }]), [{ fence: 1, position: 1 }]);
    check("`ifDue` after a renewal", await store.commit([{ taskId: id(1), ifDue: true }]), [undefined]);
    check("an assignment", await store.commit([{ taskId: id(1), assign: never }]), [{ fence: 2 }]);
    check("the head after it", await store.heads([id(1)]), [{ leased: false, state: WORKING, statusAt: 1 }]);
  },

  async "names the row of the status, until the next status"(store) {
    const statusRow = async (change: Change) => {
      await store.commit([{ taskId: id(1), ...change }]);
      return (await store.heads([id(1)]))[0]?.statusRow;
    };
    const append = [...row("a", 2), ...row("b", 3), ...row("c")];
    const status = { state: ASKING, at: 5 } as const;
    check("a new task's `statusRow`", await statusRow(created(1, { append, status: { ...status, row: 0 } })), 2);
    check("`statusRow` for the second of three rows", await statusRow({ append, status: { ...status, row: 1 } }), 11);
    check("`statusRow` after a change without a status", await statusRow({ append }), 11);
    check("`statusRow` after a status without a row", await statusRow({ append, status }), 0);
  },

  async "adds up the sizes of the rows, from the latest restart on"(store) {
    const after = async (change: Change) => {
      await store.commit([{ taskId: id(1), ...change }]);
      return (await store.heads([id(1)]))[0];
    };
    const replacing = { count: 1, key: 1, topic: "artifact", replaces: true, data: "12345" } as const;
    check("a size, which is a string's `length`", await after(created(1, { append: row("é😀", 2) })), { size: 3 });
    await after({ append: [replacing] });
    check("a size with a replaced row", await after({ append: [replacing, ...row("")] }), { start: 0, size: 13 });
    const restarted = await after({ restart: { size: 100 }, append: row("ab", 3) });
    check("a restart", restarted, { start: 5, position: 8, size: 102 });
    check("an append after a restart", await after({ append: row("c") }), { start: 5, position: 9, size: 103 });
    check("a restart without rows", await after({ restart: { size: 0 } }), { start: 9, position: 9, size: 0 });
  },

  async "gives every string back as it went in, and keeps similar ones apart"(store) {
    const long = noise(12_000);
    const similar = ["", "a", "A", "a ", "a\0", "a\0b", "\ud800", "\udfff", "\ufffd", "#a", "NULL", "é", "e\u0301"];
    const names = [...similar, long, `${long}.`];
    const text = `\ufeff'"\\u0000 {a,b} $1 %_ \r\n\t\u0001 😀 \uffff `;
    const owner = { agent: text, tenant: long, caller: text + long };
    await store.commit(
      names.map((name, n) => {
        const filed = { key: long + n, value: text, ttl: HOUR, scope: owner };
        const hook = { id: name, receiver: text, config: text };
        return created(n, { append: row(text), receipt: filed, webhook: hook }, { ...owner, contextId: name });
      }),
    );
    const heads = names.map((contextId, n) => ({ ...owner, id: id(n), contextId }));
    for (const [n, head] of heads.entries()) {
      const { contextId } = head;
      const name = JSON.stringify(contextId.slice(0, 20));
      check(`the list of context ${name}`, await store.list({ ...owner, contextId, limit: 9 }), [head]);
      check(`the head in context ${name}`, await store.heads([head.id]), [head]);
      check("the text of a row", (await store.read(head.id, WHOLE))?.rows, [{ data: text }]);
      check("a receipt with a long key", await store.receipt(long + n), text);
      check(`webhook ${name}`, await store.webhooks(head.id), [{ id: contextId, receiver: text, config: text }]);
      check(`updating webhook ${name}`, await store.updateWebhooks([progress(n, { id: contextId, dueIn: 0 })]), [true]);
    }
    check("the list of an owner with odd names", await store.list({ ...owner, limit: 99 }), heads.toReversed());
    check(
      "excepting an odd receiver",
      await store.dueWebhooks({ agent: text, horizon: 0, limit: 9, except: [text] }),
      [],
    );
    check("an agent with an odd name", [...(await store.unfinished())], [[text, names.length]]);
    check("removing a caller with an odd name", await store.remove(owner, 99), names.length);
    check("that caller's receipt", await store.receipt(`${long}0`), undefined);
    check("another agent's webhooks", await dueHooks(store), []);
  },

  async "takes rows of 32 MiB, several in a batch"(store) {
    const data = "x".repeat(32 * 2 ** 20);
    const results = await store.commit([created(0), ...[1, 2].map((n) => created(n, { append: row(data, n) }))]);
    check("a batch with large rows", results, [{ position: 1 }, { position: 1 }, { position: 2 }]);
    check("whether a large row is intact", (await store.read(id(2), WHOLE))?.rows[0]?.data === data, true);
  },
});
