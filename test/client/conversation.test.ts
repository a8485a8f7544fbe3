import { textOf } from "holdfast-a2a";
import { describe, expect, test } from "vitest";
import { BINDINGS, byName, collect, echo, served } from "../support/served.ts";
import { mockServer } from "./mock-agent.ts";

const asking = { ...echo, run: (task) => (task.history.length === 1 ? task.needInput("Which?") : task.text) };

describe.each(BINDINGS)("over %s", (binding) => {
  test("a conversation answers with both ids, and then goes on with the context's alone", async () => {
    const sent = [];
    const note = (call, next) => sent.push(call.request.message) && next(call);
    const client = await (await served(asking)).client({ binding, interceptors: [{ unary: note, stream: note }] });
    const chat = client.conversation();
    await collect(chat.stream("A hat"));
    const { id, contextId } = chat.last;
    expect(textOf(await chat.send("Red"))).toBe("Red");
    const next = chat.send("A coat");
    await expect(chat.send("Too soon")).rejects.toThrow(/one turn at a time/);
    await next;
    expect(textOf(await client.conversation({ task: chat.last }).send("Blue"))).toBe("Blue");
    expect(sent.slice(0, 3).map((message) => [message.taskId, message.contextId])).toEqual([
      [undefined, undefined],
      [id, contextId],
      [undefined, contextId],
    ]);
  });

  test("files come out as bytes: inline, in chunks, and behind a URL", async () => {
    const { url } = await mockServer(({ response }) => response.end(Buffer.from([9])));
    async function run(task) {
      await task.artifact([...task.message.parts, { url, filename: "far.bin" }]);
      return (async function* () {
        yield* [new Uint8Array([1]), new Uint8Array([2, 3])];
      })();
    }
    const client = await (await served({ ...echo, run })).client({ binding });
    const files = await client.files(await client.send({ raw: new Uint8Array([0, 255]), filename: "near.bin" }));
    expect(files.map(({ filename, bytes }) => [filename, ...bytes])).toEqual([
      ["near.bin", 0, 255],
      ["far.bin", 9],
      [undefined, 1, 2, 3],
    ]);
  });
});

test("interceptors nest in order, and may change a call or answer it", async () => {
  const as = (name) => ({
    unary: (call, next) =>
      next({ ...call, options: { ...call.options, headers: { authorization: `Bearer ${name}` } } }),
  });
  const canned = { unary: (call, next) => (call.operation === "getTask" ? { id: "canned" } : next(call)) };
  const server = await served({ ...echo, auth: byName, run: (task) => task.caller.id });
  const client = await server.client({ interceptors: [as("outer"), as("inner"), canned] });
  expect(textOf(await client.send("Who am I?"))).toBe("inner");
  expect(await client.getTask({ id: "none" })).toEqual({ id: "canned" });
});
