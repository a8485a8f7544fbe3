import fc from "fast-check";
import { connect } from "holdfast-a2a/client";
import { expect, test } from "vitest";
import { CARD_PATH, cardAt, chunk, collect, statusUpdate } from "./mock-agent.ts";

/** The events that a client reads from a body that arrives in exactly these pieces. */
async function read(pieces, limits?) {
  const fetch = async (url) =>
    url.endsWith(CARD_PATH)
      ? Response.json(cardAt("https://agent.test", "HTTP+JSON"))
      : new Response(ReadableStream.from(pieces), { headers: { "content-type": "Text/Event-Stream; charset=utf-8" } });
  return collect((await connect("agent.test", { fetch, limits })).stream("go"));
}

function cut(text, positions) {
  const bytes = Buffer.from(text);
  const ends = [...positions.map((at) => at % bytes.length).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
}

const style = fc.record({
  end: fc.constantFrom("\n", "\r\n", "\r"),
  prefix: fc.constantFrom("data:", "data: "),
  indent: fc.constantFrom(0, 1),
  noise: fc.constantFrom(
    [],
    [": comment"],
    [""],
    ["data:", ""],
    ["event: ping", "data: 1", ""],
    ["id: 7", "retry: 10"],
    ["event: message", "unknown: field"],
  ),
});

function frame(event, { end, prefix, indent, noise }) {
  const lines = JSON.stringify(event, null, indent).split("\n");
  return [...noise, ...lines.map((line) => prefix + line), "", ""].join(end);
}

test("any legal event stream, cut anywhere, gives the same events", async () => {
  const texts = fc.array(fc.string({ unit: "grapheme" }), { maxLength: 4 });
  const cuts = fc.array(fc.nat(), { maxLength: 200, size: "max" });
  await fc.assert(
    fc.asyncProperty(texts, style, cuts, fc.boolean(), async (words, how, positions, mark) => {
      const events = [...words.map(chunk), statusUpdate("COMPLETED")];
      const body = (mark ? "\uFEFF" : "") + events.map((event) => frame(event, how)).join("");
      expect(await read(cut(body, positions))).toEqual(events);
    }),
    { seed: 20270102, numRuns: 300 },
  );
});

test("a line of megabytes arrives whole from thousands of pieces", async () => {
  const events = [chunk("é".repeat(4_000_000)), statusUpdate("COMPLETED")];
  const body = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
  const positions = Array.from({ length: 8000 }, (_, index) => index * 999);
  expect(await read(cut(body, positions))).toEqual(events);
});

test("a line that never ends is refused at the limit", async () => {
  function* endless() {
    yield Buffer.from("data: ");
    for (;;) yield Buffer.alloc(1000, "x");
  }
  await expect(read(endless(), { messageBytes: 10_000 })).rejects.toMatchObject({ code: "TOO_LARGE" });
});

test("the limit bounds each event, and not the stream", async () => {
  const body = (events) => [Buffer.from(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""))];
  const small = [...Array(50).fill(chunk("small")), statusUpdate("COMPLETED")];
  expect(await read(body(small), { messageBytes: 500 })).toEqual(small);
  await expect(read(body([chunk("x".repeat(500))]), { messageBytes: 500 })).rejects.toMatchObject({
    code: "TOO_LARGE",
  });
});
