import { textOf } from "holdfast-a2a";
import { describe, expect, it } from "vitest";
import { collect, eventually, gate } from "../support/served.ts";
import { begin, durable, plain, progressOf, start, stateOf } from "./support.ts";

describe.each([
  ["plain", plain],
  ["durable", durable],
])("what a %s handler returns", (_, define) => {
  it.each([
    ["text", "hi", [{ text: "hi" }]],
    ["empty text", "", [{ text: "" }]],
    ["bytes", Buffer.of(255, 254, 128, 0), [{ raw: "//6AAA==", mediaType: "application/octet-stream" }]],
    ["a Part", { url: "https://example.com/a", filename: "a" }, [{ url: "https://example.com/a", filename: "a" }]],
    ["Parts", [{ text: "a" }, { raw: Uint8Array.of(1) }, { data: 1 }], [{ text: "a" }, { raw: "AQ==" }, { data: 1 }]],
    ["text with a foreign key", { text: "a", score: 1 }, [{ data: { text: "a", score: 1 } }]],
    ["two content keys", { text: "a", url: "b" }, [{ data: { text: "a", url: "b" } }]],
    ["a Part's key with another type", { text: 5 }, [{ data: { text: 5 } }]],
    ["words under raw", { raw: "hello" }, [{ data: { raw: "hello" } }]],
    ["a mixed array", [{ text: "a" }, 1], [{ data: [{ text: "a" }, 1] }]],
    ["an empty array", [], [{ data: [] }]],
    ["zero", 0, [{ data: 0 }]],
    ["false", false, [{ data: false }]],
    ["null", null, [{ data: null }]],
    ["a date", { at: new Date(0) }, [{ data: { at: "1970-01-01T00:00:00.000Z" } }]],
  ])("is one artifact: %s", async (_, value, parts) => {
    const task = await start(define(() => value)).send("go");
    expect(stateOf(task)).toBe("COMPLETED");
    expect(task.artifacts.map((artifact) => artifact.parts)).toEqual([parts]);
  });

  it("is no artifact when it is undefined", async () => {
    const task = await start(define(() => {})).send("go");
    expect([stateOf(task), task.artifacts]).toEqual(["COMPLETED", undefined]);
  });

  it.each([[new Map([[1, 2]])], [{ later: Promise.resolve(1) }], [1n], [() => 1]])(
    "fails the task when JSON would lose it: %s",
    async (value) => {
      const agent = start(define(() => value));
      expect(stateOf(await agent.send("go"))).toBe("FAILED");
      expect(agent.logs[0].err).toBeInstanceOf(TypeError);
    },
  );

  it("is streamed in chunks when it is an async iterable", async () => {
    const agent = start(
      define(async function* () {
        yield* ["a", "", "b", "c"];
      }),
    );
    const chunks = (await collect(agent.stream("go"))).flatMap((event) => event.artifactUpdate ?? []);
    expect(chunks.map(({ artifact, append, lastChunk }) => [textOf(artifact), append, lastChunk])).toEqual([
      ["a", undefined, undefined],
      ["b", true, undefined],
      ["c", true, true],
    ]);
  });

  it("follows its progress, artifacts and streams in order", async () => {
    const agent = start(
      define(async (task) => {
        await task.progress("one");
        await task.artifact("draft", { artifactId: "doc" });
        await task.artifact("final", { artifactId: "doc", name: "Doc" });
        await task.progress("two");
        return (await task.stream(() => ["x", "y"])).toUpperCase();
      }),
    );
    const events = await collect(agent.stream("go"));
    const task = await agent.getTask({ id: events[0].task.id });
    expect(progressOf(events)).toEqual(["one", "two"]);
    expect(task.artifacts.map(textOf)).toEqual(["final", "xy", "XY"]);
    expect(task.history.map(textOf)).toEqual(["go"]);
  });

  it("waits for a stream that was not awaited", async () => {
    const rest = gate();
    const source = async function* () {
      yield "a";
      yield await rest.opened;
    };
    const agent = start(define((task) => void task.stream(source)));
    const id = await begin(agent);
    rest.open("b");
    expect(textOf(await agent.settled(id))).toBe("ab");
  });

  it("is no success when a stream that was not awaited broke", async () => {
    const rest = gate();
    const agent = start(
      define((task) => {
        task.stream(() => Promise.reject(new Error("broken")));
        return rest.opened;
      }),
    );
    const id = await begin(agent);
    rest.open("done");
    expect(stateOf(await agent.settled(id))).toBe("FAILED");
  });

  it("stands when the handler caught its stream's error", async () => {
    const agent = start(define((task) => task.stream(() => Promise.reject(new Error("no"))).catch(() => "fallback")));
    expect(textOf(await agent.send("go"))).toBe("fallback");
  });

  it("is dropped after a cancel, which aborts the signal and closes the source", async () => {
    const rest = gate();
    const seen = {};
    const agent = start(
      define((task) => {
        task.stream(async function* () {
          try {
            yield "a";
            yield await rest.opened;
          } finally {
            seen.aborted = task.signal.aborted;
          }
        });
        return rest.opened;
      }),
    );
    const id = await begin(agent);
    await agent.cancelTask({ id });
    rest.open("b");
    await eventually(() => expect(seen.aborted).toBe(true));
    const task = await agent.settled(id);
    expect([stateOf(task), textOf(task)]).toEqual(["CANCELED", "a"]);
  });
});
