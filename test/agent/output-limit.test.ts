import { textOf } from "holdfast-a2a";
import { describe, expect, it } from "vitest";
import { BINDINGS, eventually, served } from "../support/served.ts";
import { describeStores } from "../support/stores.ts";
import { durable, never, plain, start, stateOf } from "./support.ts";

const limits = { outputBytes: 10_000 };
const text = (length: number) => "x".repeat(length);
const TOO_LARGE = ["FAILED", expect.stringContaining("limits.outputBytes")];
const endOf = (task) => [stateOf(task), textOf(task.status.message)];

describe.each([
  ["plain", plain],
  ["durable", durable],
])("A %s task past limits.outputBytes", (_, define) => {
  it.each([
    ["a result", () => text(10_001)],
    ["artifacts together", (task) => task.artifact(text(6000)).then(() => text(6000))],
    ["an artifact that is not awaited", (task) => void task.artifact(text(10_001))],
    ["progress", (task) => task.progress(text(10_001))],
    ["metadata", (task) => task.annotate({ note: text(10_001) })],
    ["a question", (task) => task.needInput(text(10_001))],
    ["a reason for failing", (task) => task.fail(text(10_001))],
    ["last words that wait for a stream", (task) => task.stream(() => ["a"]) && task.complete(text(10_001))],
  ])("fails and says why, for %s", async (_, run) => {
    const agent = start(define(run), { limits });
    const { id } = await agent.send("go");
    await agent.advance(0);
    expect(endOf(await agent.getTask({ id }))).toEqual(TOO_LARGE);
    expect(agent.logs).toMatchObject([{ level: "error", err: { message: TOO_LARGE[1] } }]);
  });

  it("stops an endless stream, and keeps what fitted", async () => {
    let stopped = false;
    async function* run() {
      try {
        for (;;) yield text(3000);
      } finally {
        stopped = true;
      }
    }
    const task = await start(define(run), { limits }).send("go");
    expect([endOf(task), textOf(task.artifacts[0]).length, stopped]).toEqual([TOO_LARGE, 9000, true]);
  });

  it("counts the artifacts of earlier turns", async () => {
    const run = (task) => task.artifact(text(6000)).then(() => task.needInput("More?"));
    const agent = start(define(run), { limits });
    expect(endOf(await agent.send("yes", { task: await agent.send("go") }))).toEqual(TOO_LARGE);
  });

  it("counts neither replaced artifacts, nor past progress, nor what wraps a chunk", async () => {
    async function run(task) {
      for (let draft = 0; draft < 5; draft++) {
        await task.artifact(text(3000), { artifactId: "draft" });
        await task.progress(text(3000));
      }
      await task.stream(() => [...text(400)]);
    }
    expect(stateOf(await start(define(run), { limits }).send("go"))).toBe("COMPLETED");
  });
});

it.each([
  ["a step's result", (task) => task.step("big", () => text(10_001), { retries: 3 })],
  ["what it asks", (task) => task.ask(text(10_001))],
])("A durable task fails if %s is too large", async (_, run) => {
  expect(endOf(await start(durable(run), { limits }).send("go"))).toEqual(TOO_LARGE);
});

it("A task that fails for its output cancels what it has delegated", async () => {
  const peer = start(plain(never));
  let theirs: string;
  const run = (task) =>
    new Promise((resolve) => {
      function onEvent(event) {
        theirs = event.task.id;
        resolve(task.needInput(text(10_001)));
      }
      task.call(peer, "go", { onEvent });
    });
  await start(plain(run), { limits }).send("go");
  await eventually(async () => expect(stateOf(await peer.getTask({ id: theirs }))).toBe("CANCELED"));
});

it.each([
  ["bytes", () => new Uint8Array(600e6)],
  ["parts", () => Array(6).fill({ raw: "AAAA".repeat(25e6) })],
])("600 MB of %s, which no string can hold, fail the same way", async (_, run) => {
  expect(endOf(await start(plain(run)).send("go"))).toEqual(TOO_LARGE);
});

describeStores("By default", (freshUrl) => {
  it("70 MB fail on every binding, and the agent goes on", async () => {
    const server = await served(
      plain((task) => text(Number(task.text))),
      { store: await freshUrl() },
    );
    for (const binding of BINDINGS) {
      const client = await server.client({ binding });
      expect(endOf(await client.send("70e6"))).toEqual(TOO_LARGE);
      expect(textOf(await client.send("2"))).toBe("xx");
    }
  });
});
