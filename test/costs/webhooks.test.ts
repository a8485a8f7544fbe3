import { expect, it } from "vitest";
import { never, plain } from "../agent/support.ts";
import { byName, eventually, gate, served } from "../support/served.ts";
import { LOOPBACK, receiver } from "../webhooks/receiver.ts";
import { countingStore, KB, magnifying, replica, textOfSize } from "./support.ts";

const MESSAGE = 200 * KB;
const TASKS = 12;
/** Each message counts as 20 MB, and so many of those may be on their way to one origin. */
const AT_ONCE = 1;

const isCompleted = ({ status }) => /completed/i.test(status?.state);

it.for(["1.0", "0.3"])("reads only a few large events for an A2A %s webhook that hangs", async (version) => {
  const { store, readBy } = await countingStore();
  const { open, opened } = gate<number>();
  const [hanging, healthy] = [await receiver(() => opened), await receiver()];
  const agent = plain(() => "done");
  const { server } = await replica(agent, magnifying(store, 100), LOOPBACK);
  const client = await server.client({ version });

  const { size } = await readBy(async () => {
    for (let sent = 0; sent < TASKS; sent++) await client.send(textOfSize(MESSAGE), { webhook: hanging.url });
    // Small events pass them, and by then every delivery has had its turn to read.
    await (await server.client()).send("small", { webhook: healthy.url });
    await eventually(() => expect(healthy.accepted).toContain("COMPLETED"));
    await eventually(() => expect(hanging.calls.length).toBeGreaterThanOrEqual(AT_ONCE));
  });
  expect(hanging.calls).toHaveLength(AT_ONCE);
  // A2A 0.3 posts the whole task, which is read beside the event.
  expect(size).toBeLessThan((AT_ONCE * (version === "0.3" ? 2 : 1) + 1) * MESSAGE);

  open(204);
  const ends = () => hanging.calls.map(({ event }) => event.statusUpdate ?? event).filter(isCompleted);
  await eventually(() => expect(new Set(ends().map(({ taskId, id }) => taskId ?? id)).size).toBe(TASKS));
});

it("a receiver that hangs does not hold up the large events of another", async () => {
  const { store } = await countingStore();
  const [hanging, healthy] = [await receiver(never), await receiver()];
  const { client, server } = await replica(
    plain(() => "done"),
    magnifying(store, 100),
    LOOPBACK,
  );
  for (let sent = 0; sent < 12; sent++) await client.send(textOfSize(200 * KB), { webhook: hanging.url });
  await client.send(textOfSize(200 * KB), { webhook: healthy.url });
  await eventually(() => expect(healthy.accepted).toContain("COMPLETED"));
  // No call to the first has timed out to make room.
  expect(server.logs.filter(({ level }) => level === "warn")).toEqual([]);
});

it("one caller's receivers that hang, however many, do not hold up the large events of another caller", async () => {
  const { store } = await countingStore();
  const agent = plain(() => "done", { auth: byName });
  const server = await served(agent, { store: magnifying(store, 100), ...LOOPBACK });
  const [alice, bob] = [await server.client({ token: "alice" }), await server.client({ token: "bob" })];
  for (let sent = 0; sent < 6; sent++) await alice.send(textOfSize(MESSAGE), { webhook: (await receiver(never)).url });
  const healthy = await receiver();
  await bob.send(textOfSize(MESSAGE), { webhook: healthy.url });
  await eventually(() => expect(healthy.accepted).toContain("COMPLETED"));
  expect(server.logs.filter(({ level }) => level === "warn")).toEqual([]);
});
