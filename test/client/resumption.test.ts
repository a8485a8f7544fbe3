import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import fc from "fast-check";
import { ConnectionError, connect, textOf } from "holdfast-a2a";
import { describe, expect, it, onTestFinished } from "vitest";
import { never, plain, stateOf } from "../agent/support.ts";
import { publish, serveOfficial } from "../support/official-server.ts";
import { collect, gate, served } from "../support/served.ts";

const WORDS = Array.from({ length: 30 }, (_, n) => `${n} `);

/** A client behind a TCP proxy. Once `cuts` has numbers, each is how many more bytes get through before a cut. */
async function behindProxy(url, binding) {
  const cuts = [];
  const sockets = new Set();
  const proxy = createServer((near) => {
    const far = createConnection(Number(new URL(url).port), "127.0.0.1");
    for (const [one, other] of [
      [near, far],
      [far, near],
    ])
      sockets.add(
        one
          .setNoDelay()
          .on("error", () => other.destroy())
          .on("close", () => other.end()),
      );
    near.pipe(far);
    far.on("data", (bytes) => {
      if (cuts.length > 0 && cuts[0] < bytes.length) {
        near.end(bytes.subarray(0, cuts.shift()));
        far.destroy();
      } else {
        if (cuts.length > 0) cuts[0] -= bytes.length;
        near.write(bytes);
      }
    });
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const { port } = proxy.address();
  const close = () => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(close);
  const detour = (to, init) => fetch(Object.assign(new URL(to), { port }), init);
  return { cuts, close, client: await connect(url, { binding, fetch: detour }) };
}

/** Both servers say WORDS once `go()` resolves. */
async function* words(go) {
  await go();
  for (const word of WORDS) yield new Promise((resolve) => setTimeout(resolve, 1, word));
}

const ours = async (go) => (await served(plain(() => words(go)))).url;

async function official(go, card) {
  const execute = async ({ taskId, contextId }, bus) => {
    publish(bus, { task: { id: taskId, contextId, status: { state: "TASK_STATE_WORKING" } } });
    for await (const text of words(go)) {
      const artifact = { artifactId: "a", parts: [{ text }] };
      publish(bus, { artifactUpdate: { taskId, contextId, artifact, append: text !== WORDS[0] } });
    }
    publish(bus, { statusUpdate: { taskId, contextId, status: { state: "TASK_STATE_COMPLETED" } } });
    bus.finished();
  };
  const server = await serveOfficial({ execute }, { card });
  onTestFinished(server.close);
  return server.url;
}

function expectWhole(events) {
  expect(events.map((event) => textOf(event.artifactUpdate?.artifact)).join("")).toBe(WORDS.join(""));
  expect(stateOf(events.at(-1).statusUpdate)).toBe("COMPLETED");
}

describe.each([
  ["Holdfast", ours],
  ["the official SDK", official],
])("a stream from %s", (_, serveWords) => {
  it.each(["JSONRPC", "HTTP+JSON"])("has no gap and no repeat wherever %s is cut", async (binding) => {
    let started;
    const { client, cuts } = await behindProxy(await serveWords(() => started.opened), binding);
    const property = fc.asyncProperty(fc.array(fc.nat(3000), { minLength: 1, maxLength: 3 }), async (points) => {
      started = gate();
      cuts.length = 0;
      const stream = client.stream("go");
      await stream.next();
      cuts.push(...points);
      started.open();
      expectWhole(await collect(stream));
      expect(cuts.length).toBeLessThan(points.length);
    });
    await fc.assert(property, { seed: 7, numRuns: 6, endOnFailure: true });
  });
});

it("polls an agent that cannot stream", async () => {
  const client = await connect(await official(() => {}, { capabilities: { streaming: false } }));
  expectWhole(await collect(client.stream("go")));
});

it("throws once the agent has been out of reach for too long", async () => {
  const { client, close } = await behindProxy(await ours(never));
  const stream = client.stream("go", { resumeFor: "50ms" });
  await stream.next();
  close();
  await expect(collect(stream)).rejects.toThrow(ConnectionError);
});
