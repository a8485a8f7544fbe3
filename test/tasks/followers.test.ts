import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test, vi } from "vitest";
import { BINDINGS, collect, echo, eventually, gate, served } from "../support/served.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

test("Followers on every binding get the same events, and each event is turned into JSON once", async () => {
  const work = gate();
  const run = async (task) => {
    await work.opened;
    await task.progress("halfway");
    return "done";
  };
  const server = await served({ ...echo, run });
  const clients = await Promise.all([...BINDINGS, ...BINDINGS].map((binding) => server.client({ binding })));
  const { id } = await clients[0].send("go", { returnImmediately: true });
  const streams = clients.map((client) => client.subscribeToTask({ id }));
  for (const stream of streams) await stream.next();

  const stringify = vi.spyOn(JSON, "stringify");
  onTestFinished(() => stringify.mockRestore());
  work.open();
  const [first, ...others] = await Promise.all(streams.map(collect));
  const written = stringify.mock.calls.filter(([value]) => value?.statusUpdate || value?.artifactUpdate);
  expect(first).toHaveLength(3);
  for (const events of others) expect(events).toEqual(first);
  expect(written).toHaveLength(first.length);
});

test("A stream that waits holds none of the task that it opened with", async () => {
  const server = await served({ ...echo, run: (task) => task.needInput("More?") });
  const size = 2_000_000;
  const { id } = await (await server.client()).send("x".repeat(size));
  const heap = () => {
    collectGarbage();
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  };
  const before = heap();
  const readers = [];
  for (let count = 0; count < 20; count++) {
    const response = await fetch(`${server.url}/tasks/${id}:subscribe`, { headers: { "a2a-version": "1.0" } });
    const reader = response.body.getReader();
    for (let read = 0; read < size; ) read += (await reader.read()).value.length;
    readers.push(reader);
  }
  await eventually(() => expect(heap() - before).toBeLessThan(8 * size));
  for (const reader of readers) await reader.cancel();
});
