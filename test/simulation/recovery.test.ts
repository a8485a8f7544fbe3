import { defineAgent } from "holdfast-a2a";
import { describe, expect, test } from "vitest";
import { sound } from "./faults.ts";
import { LEASE, type Link, World } from "./world.ts";

/** Plain tasks that are at work on the first of two replicas. `links` are theirs, and may be changed. */
async function atWork(count = 1) {
  const links = [sound, sound];
  const signals: AbortSignal[] = [];
  const world = new World({
    link: (passage) => (links[passage.world.replicas.indexOf(passage.from)] ?? sound)(passage),
    agent: (world) =>
      defineAgent({
        name: "slow",
        description: "Takes its time",
        run(task) {
          signals.push(task.signal);
          return world.wait(20 * LEASE);
        },
      }),
  });
  const send = () => world.at(0).client.send("go", { returnImmediately: true });
  const ids = (await Promise.all(Array.from({ length: count }, send))).map(({ id }) => id);
  const states = async () => [...new Set((await world.store.heads(ids)).map(({ state }) => state))];
  return { world, clock: world.clock, links, signals, states };
}

const isWrite = (method: string) => method === "commit";
const readOnly: Link = ({ method, land }) => (isWrite(method) ? Promise.reject(new Error("Read-only")) : land());

/** Writes do not get through until this instant. */
const OUTAGES: Record<string, (end: number) => Link> = {
  fail: (end) => (passage) => (passage.world.clock.now() < end ? readOnly : sound)(passage),
  hang:
    (end) =>
    ({ world, method, land }) =>
      isWrite(method) ? world.wait(end - world.clock.now()).then(land) : land(),
};

describe.each(Object.entries(OUTAGES))("When reads answer, but writes %s,", (_, until) => {
  test.each([0.9, 1.1, 3, 8])(
    "for %d leases, a live task survives, though its replica is back last",
    async (leases) => {
      const { clock, links, states } = await atWork();
      const end = clock.now() + leases * LEASE;
      links.splice(0, 2, until(end + LEASE / 5), until(end));
      await clock.advance(21 * LEASE);
      expect(await states()).toEqual(["TASK_STATE_COMPLETED"]);
    },
  );

  test("more live tasks survive than one look finds", async () => {
    const { clock, links, states } = await atWork(450);
    const end = clock.now() + 3 * LEASE;
    links.splice(0, 2, until(end + LEASE / 5), until(end));
    await clock.advance(6 * LEASE);
    expect(await states()).toEqual(["TASK_STATE_WORKING"]);
  });

  test("a live task survives, though the other replica was taking up a task meanwhile", async () => {
    const { world, clock, links, states } = await atWork();
    const { id: taskId } = await world.at(1).client.send("go", { returnImmediately: true });
    await world.store.commit([{ taskId, assign: { leased: false, dueIn: 0 } }]);
    const end = clock.now() + 3 * LEASE;
    links.splice(0, 2, until(end + LEASE / 2), until(end));
    await clock.advance(6 * LEASE);
    expect(await states()).toEqual(["TASK_STATE_WORKING"]);
  });

  test("a dead task fails about a lease after they are back", async () => {
    const { world, clock, links, states } = await atWork();
    links.fill(until(clock.now() + 3 * LEASE));
    world.at(0).replace({ cut: true });
    await clock.advance(4.5 * LEASE);
    expect(await states()).toEqual(["TASK_STATE_FAILED"]);
  });

  test("and for its replica alone, a handler stops once it can read that its task has failed", async () => {
    const { clock, links, states, signals } = await atWork();
    links[0] = until(Number.POSITIVE_INFINITY);
    await clock.advance(2 * LEASE);
    expect([await states(), signals[0].aborted]).toEqual([["TASK_STATE_FAILED"], true]);
  });
});

test("a dead task fails as its lease ends, if the store has been sound", async () => {
  const { world, clock, states } = await atWork();
  world.at(0).replace({ cut: true });
  await clock.advance(1.25 * LEASE);
  expect(await states()).toEqual(["TASK_STATE_FAILED"]);
});

test("a task whose recovery cannot be written delays no other's", async () => {
  const { world, clock, states } = await atWork();
  const taskId = crypto.randomUUID();
  const create = { agent: "slow", tenant: "", caller: "", contextId: taskId };
  const { commit } = world.store;
  const status = { state: "TASK_STATE_WORKING", at: 0 } as const;
  await commit([{ taskId, create, status, assign: { leased: true, dueIn: 0 } }]);
  world.store.commit = (changes) =>
    changes.some((change) => change.taskId === taskId) ? Promise.reject(new Error("Corrupt")) : commit(changes);
  world.at(0).replace({ cut: true });
  await clock.advance(1.5 * LEASE);
  expect(await states()).toEqual(["TASK_STATE_FAILED"]);
});

test.each([
  ["always takes most of a lease", () => 0.6],
  ["always takes three leases", () => 3],
  ["is slow every other time", (look) => (look % 2) * 0.6],
  ["fails every other time", (look) => (look % 2 ? undefined : 0)],
])("a dead task fails, though the look for lapsed leases %s", async (_, leasesOf) => {
  const { world, clock, links, states } = await atWork();
  const { due } = world.store;
  let looks = 0;
  world.store.due = async (query) => {
    const leases = query.leased ? leasesOf(++looks) : 0;
    if (leases === undefined) throw new Error("Timed out");
    return world.wait(leases * LEASE).then(() => due(query));
  };
  links[0] = () => Promise.reject(new Error("Cut"));
  await clock.advance(14 * LEASE);
  expect(await states()).toEqual(["TASK_STATE_FAILED"]);
});
