import fc from "fast-check";
import { expect, it } from "vitest";
import { memoryStore } from "../../dist/store/memory.js";
import type { Change, Head, Store } from "../../dist/store/ports/index.js";
import { DISK_STORES, describeStores } from "../support/stores.ts";
import { ASKING, COMPLETED, FAILED, HOUR, id, open, range, WHOLE, WORKING } from "./fixtures.ts";

const TASKS = 4;
const maybe = <T>(value: fc.Arbitrary<T>, freq = 2) => fc.option(value, { nil: undefined, freq });
const rarely = <T>(value: fc.Arbitrary<T>) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 5 }, value);
const small = fc.integer({ min: 1, max: 3 });
const task = fc.nat(TASKS - 1);
const caller = fc.constantFrom("", "ada", "bob");
const state = fc.constantFrom(WORKING, ASKING, COMPLETED, FAILED);
const contextId = fc.constantFrom("a", "\0");
const hook = fc.constantFrom("a", "\ud800");
// Whole hours, so that the time a run takes makes no difference.
const duration = fc.constantFrom(-HOUR, 0, HOUR);
const status = fc.record({ state, at: small, row: maybe(fc.nat(2)) });
const data = fc.string({ unit: fc.constantFrom("a", "é", "😀") });
const row = fc.oneof(
  fc.record({ count: small, data, key: fc.constant(0), topic: fc.constantFrom(undefined, "message", "link") }),
  fc.record({
    count: small,
    data,
    key: fc.integer({ min: 1, max: 2 }),
    topic: fc.constantFrom("artifact", "metadata"),
    replaces: fc.boolean(),
  }),
);
const assign = fc.record({
  leased: fc.boolean(),
  dueIn: fc.oneof(duration, fc.constant(null)),
  queue: fc.constantFrom(undefined, "a", "B"),
});
const effects = {
  task,
  append: maybe(fc.array(row, { minLength: 1, maxLength: 5 }), 4),
  restart: rarely(fc.record({ size: small })),
  webhook: maybe(fc.record({ id: hook, receiver: fc.constantFrom("x", "y"), config: fc.string() })),
  receipt: rarely(fc.record({ key: small, value: fc.string(), ttl: fc.constantFrom(0, HOUR), caller })),
};
const change = fc.oneof(
  fc.record({ ...effects, create: fc.record({ caller, contextId }), status, assign }),
  fc.record({
    ...effects,
    status: maybe(status),
    assign: maybe(assign),
    ifFence: rarely(small),
    ifOpen: rarely(fc.boolean()),
  }),
  fc.record({ ...effects, renew: maybe(duration), ifPosition: rarely(small), ifDue: rarely(fc.boolean()) }),
);
const update = fc.record({
  task,
  id: hook,
  ifFence: small,
  position: fc.nat(6),
  failures: small,
  failingSince: small,
  dueIn: fc.oneof(duration, fc.constant("idle" as const)),
});
const step = fc.oneof(
  {
    arbitrary: fc.record({
      changes: fc.uniqueArray(change, {
        comparator: (a, b) => a.task === b.task || a.receipt?.key === (b.receipt?.key ?? 0),
      }),
    }),
    weight: 6,
  },
  { arbitrary: fc.record({ updates: fc.uniqueArray(update, { selector: (each) => each.task + each.id }) }), weight: 3 },
  fc.record({ task, unhook: hook }),
  fc.record({ removal: fc.oneof(fc.record({ finishedBefore: small }), fc.record({ caller: fc.constant("ada") })) }),
);
const filter = fc.record({
  caller,
  contextId: maybe(contextId),
  state: maybe(state),
  since: rarely(small),
  limit: small,
});
const reading = fc.record({
  range: fc.record({ after: maybe(fc.nat(9)), rows: fc.nat(6), size: fc.nat(30) }),
  selection: fc.record({
    topics: fc.subarray(["message", "artifact", "metadata", "link"]),
    lastMessages: maybe(small),
  }),
});
const query = fc.record({ filter, reading });
type Value<T> = T extends fc.Arbitrary<infer V> ? V : never;

/** The status, whose `row` is dropped unless the change has such a row. */
function withRowOf({ row, ...rest }: Value<typeof status>, append: readonly unknown[] = []): Change["status"] {
  return row !== undefined && row < append.length ? { ...rest, row } : rest;
}

/** Everything that a store says during one run, which has an agent and ids of its own. */
async function transcript(store: Store, run: number, steps: Value<typeof step>[], queries: Value<typeof query>[]) {
  const agent = `agent ${run}`;
  const taskId = (n: number) => id(run * TASKS + n);
  const ownerOf = (name: string) => ({ agent, tenant: "", caller: name });
  const toChange = ({ task, receipt, ...rest }: Value<typeof change>): Change => ({
    ...rest,
    taskId: taskId(task),
    status: "status" in rest && rest.status ? withRowOf(rest.status, rest.append) : undefined,
    create: "create" in rest ? { ...ownerOf(rest.create.caller), contextId: rest.create.contextId } : undefined,
    receipt: receipt && { ...receipt, key: `${run} ${receipt.key}`, scope: ownerOf(receipt.caller) },
  });
  const unordered = (items: readonly object[]) =>
    new Set(
      items.map((item) => ("dueIn" in item ? { ...item, dueIn: Math.ceil(Number(item.dueIn) / HOUR) + 0 } : item)),
    );

  const said: unknown[] = [];
  // Every head that a task has had, so that `select` is asked about earlier positions too.
  const heads: Head[] = [];
  for (const each of steps) {
    if ("changes" in each) said.push(await store.commit(each.changes.map(toChange)));
    else if ("updates" in each)
      said.push(await store.updateWebhooks(each.updates.map((u) => ({ ...u, taskId: taskId(u.task) }))));
    else if ("unhook" in each) await store.deleteWebhook(taskId(each.task), each.unhook);
    else {
      said.push(await store.remove({ agent, ...each.removal }, TASKS));
      // A removed id may be used again, by another task.
      said.push(heads.splice(0));
    }
    said.push(unordered(await store.dueWebhooks({ agent, horizon: HOUR, limit: 99, except: [] })));
    heads.push(...(await store.heads(range(TASKS).map(taskId))).sort((a, b) => a.id.localeCompare(b.id)));
  }
  for (const n of range(TASKS)) {
    said.push(
      await store.read(taskId(n), WHOLE),
      unordered(await store.webhooks(taskId(n))),
      await store.receipt(`${run} ${n}`),
    );
  }
  for (const leased of [true, false])
    for (const queue of ["", "a"])
      said.push(unordered(await store.due({ agent, leased, queue, horizon: HOUR, limit: 9 })));
  for (const { filter: each, reading } of queries) {
    said.push(await store.select(heads, reading.selection));
    for (const n of range(TASKS)) said.push(await store.read(taskId(n), reading.range));
    const query = { ...each, ...ownerOf(each.caller), contextId: each.contextId ?? (each.caller ? undefined : "a") };
    said.push(await store.list(query), await store.count(query));
  }
  return [
    said,
    heads,
    await store.census(agent),
    (await store.queues({ agent, horizon: 0, limit: 9 })).map(({ name, length }) => [name, length]).sort(),
    (await store.unfinished()).get(agent),
    await store.count(ownerOf("ada")),
  ];
}

describeStores(
  "a SQL store",
  (fresh) => {
    it("answers as the memory store does, whatever is done to it", async () => {
      const store = await open(fresh());
      let run = 0;
      const same = fc.asyncProperty(
        fc.array(step, { minLength: 12 }),
        fc.array(query, { minLength: 5 }),
        async (steps, queries) => {
          run++;
          expect(await transcript(store, run, steps, queries)).toEqual(
            await transcript(memoryStore(), run, steps, queries),
          );
        },
      );
      await fc.assert(same, { seed: 1, numRuns: 60 });
    });
  },
  DISK_STORES,
);
