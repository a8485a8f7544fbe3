import { once } from "node:events";
import { join } from "node:path";
import { CircuitOpenError, ConnectionError, connect, DeadlineError, textOf } from "holdfast-a2a";
import { connect as connectWithFetch } from "holdfast-a2a/client";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { makeFolder } from "../support/folder.ts";
import { BINDINGS, collect, echo, gate, served } from "../support/served.ts";
import { CARD_PATH, cardAt, mockServer, statusUpdate, taskIn } from "./mock-agent.ts";

const done = { task: taskIn("COMPLETED") };
const cut = ({ response }) => response.destroy();
const finish = ({ reply }) => reply(done);

/** An agent that meets its calls with `steps` in turn, and the rest with the last. */
async function scripted(steps, repeats?) {
  const calls = [];
  const extensions = repeats && [
    { uri: "urn:holdfast:repeats", params: { seconds: 600, messageIds: "uuid", ...repeats } },
  ];
  const { url } = await mockServer((call) => {
    if (call.path === CARD_PATH)
      return call.json({ ...cardAt(call.url), capabilities: { streaming: true, extensions } });
    return (steps[calls.push(call.body) - 1] ?? steps.at(-1))(call);
  });
  return { url, calls };
}

async function deadAddress() {
  const { url, server } = await mockServer(() => {});
  await once(server.close(), "close");
  return url;
}

describe("retries", () => {
  test("a read is made again, up to the number of attempts", async () => {
    const { url, calls } = await scripted([cut, ({ json }) => json({}, 503), ({ reply }) => reply(done.task), cut]);
    const client = await connect(url);
    expect(await client.getTask({ id: "t1" })).toEqual(done.task);
    await expect(client.getTask({ id: "t1" }, { retry: { attempts: 2 } })).rejects.toThrow(ConnectionError);
    expect(calls).toHaveLength(5);
  });

  test("Retry-After is waited out, unless it is beyond the time allowed", async () => {
    const times = [];
    const limited = (seconds) => (call) => times.push(Date.now()) && call.json({}, 429, { "retry-after": seconds });
    const { url } = await scripted([limited("1"), limited("3600")]);
    await expect((await connect(url)).send("hi")).rejects.toMatchObject({ code: "RATE_LIMITED", retryAfter: 3600 });
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(1000);
  });

  test.each([
    ["declares nothing", undefined, {}],
    ["counts only UUIDs", {}, { messageId: "1" }],
    ["has forgotten it by then", { seconds: 0.01 }, {}],
  ])("a send that may have arrived is not repeated to an agent that %s", async (_, repeats, options) => {
    const { url, calls } = await scripted([({ json }) => json({}, 502), finish], repeats);
    const send = (await connect(url)).send("hi", { returnImmediately: true, ...options });
    await expect(send).rejects.toMatchObject({ code: "UNAVAILABLE" });
    expect(calls).toHaveLength(1);
  });

  test("it is repeated, unchanged, to an agent that declares repeats harmless", async () => {
    const { url, calls } = await scripted([cut, finish, cut, finish], {});
    const client = await connect(url);
    expect(await client.send("hi")).toEqual(done.task);
    expect(await collect(client.stream("hi"))).toEqual([done]);
    expect([calls[1].params, calls[3].params]).toEqual([calls[0].params, calls[2].params]);
  });

  test("an answer whose reply was lost is found in the task's history", async () => {
    const history = [{ messageId: "m2", role: "ROLE_USER", parts: [{ text: "yes" }] }];
    const { url } = await scripted([cut, ({ reply }) => reply(taskIn("WORKING", { history })), finish]);
    expect(await (await connect(url)).send("yes", { taskId: "t1", messageId: "m2" })).toEqual(done.task);
  });
});

describe("a blocking send", () => {
  async function restartedDuring(store, binding) {
    const started = gate();
    const effect = vi.fn();
    const agent = (end) => ({ ...echo, durable: true, run: (task) => task.step("once", effect).then(end) });
    const first = await served(
      agent(() => {
        started.open();
        return new Promise(() => {});
      }),
      { store, lease: 300 },
    );
    const reply = (await connect(first.url, { binding })).send("hi").then(textOf, (error) => error.message);
    await started.opened;
    await first.close();
    await served(
      agent(() => "finished"),
      { store, port: Number(new URL(first.url).port) },
    );
    return { said: await reply, effects: effect.mock.calls.length };
  }

  test.each(BINDINGS)("outlasts a restart over %s", async (binding) => {
    const folder = makeFolder({});
    onTestFinished(folder.remove);
    const store = `sqlite:${join(folder.path, "tasks.db")}`;
    expect(await restartedDuring(store, binding)).toEqual({ said: "finished", effects: 1 });
  });

  test("does not run twice on an agent whose restart lost its memory", async () => {
    expect(await restartedDuring("memory:", "JSONRPC")).toEqual({
      said: expect.stringMatching(/restarted/),
      effects: 1,
    });
  });

  test("learns its task's id while it may, and follows the task after a later cut", async () => {
    const waiting = gate();
    const named = async (call) => {
      call.reply({ task: taskIn("WORKING") });
      cut(await waiting.opened);
    };
    // Every later repeat is cut too, so only the id leads to the end.
    const rest = (call) => (call.body.method === "SubscribeToTask" ? call.emit(done) : cut(call));
    const { url, calls } = await scripted([waiting.open, named, rest], { seconds: 1.5 });
    expect(await (await connect(url)).send("hi")).toEqual(done.task);
    expect(calls[1].params).toEqual({ ...calls[0].params, configuration: { returnImmediately: true } });
  });

  test("on fetch, outlasts the cut of a silent connection to any agent", async () => {
    const silent = async (call) => {
      await call.emit({ task: taskIn("WORKING") });
      call.response.end();
    };
    const ending = ({ emit }) => emit({ task: taskIn("WORKING") }, statusUpdate("COMPLETED"));
    const { url, calls } = await scripted([silent, silent, ending, ({ reply }) => reply(done.task)]);
    expect(await (await connectWithFetch(url)).send("hi")).toEqual(done.task);
    expect(calls.filter(({ method }) => method.startsWith("Send"))).toHaveLength(1);
  });
});

test("a timeout ends a call or a stream, and a call's own replaces the client's", async () => {
  const client = await connect((await scripted([() => {}])).url, { timeout: "1h" });
  await expect(client.send("hi", { timeout: 20 })).rejects.toThrow(DeadlineError);
  await expect(collect(client.stream("hi", { timeout: "20ms" }))).rejects.toThrow(DeadlineError);
  await expect(connect((await mockServer(() => {})).url, { timeout: 20 })).rejects.toThrow(DeadlineError);
});

test("an agent that keeps failing is left alone, and then tried again", async () => {
  const { url, calls } = await scripted([cut, cut, finish]);
  const client = await connect(url, { retry: false, breaker: { failures: 2, pause: "1h" } });
  for (const _ of [1, 2]) await expect(client.send("hi")).rejects.toThrow(/failed: /);
  await expect(client.send("hi")).rejects.toThrow(CircuitOpenError);
  expect(calls).toHaveLength(2);
  const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 3_600_000);
  onTestFinished(() => later.mockRestore());
  for (const _ of [1, 2]) expect(await client.send("hi")).toEqual(done.task);
});

describe("an unreachable interface", () => {
  async function cardWith(binding) {
    const live = await served(echo);
    const entries = [cardAt(await deadAddress(), binding), cardAt(live.url, "HTTP+JSON")];
    return { live, card: { name: "two", supportedInterfaces: entries.flatMap((card) => card.supportedInterfaces) } };
  }

  test.each([
    ["JSONRPC", connect],
    ["GRPC", connect],
    ["JSONRPC", connectWithFetch],
  ])("of %s gives way to the card's next", async (binding, connectTo) => {
    const { live, card } = await cardWith(binding);
    const client = await connectTo(card, { retry: false });
    expect(textOf(await client.send("hi"))).toBe("hi");
    expect(client.interface).toMatchObject({ url: live.url, protocolBinding: "HTTP+JSON" });
  });

  test("does not take credentials to a host that was not allowed", async () => {
    const { live, card } = await cardWith("JSONRPC");
    const options = { retry: false, token: "secret" };
    await expect((await connect(card, options)).send("hi")).rejects.toMatchObject({ unsent: true });
    expect(textOf(await (await connect(card, { ...options, allowHosts: [live.url] })).send("hi"))).toBe("hi");
  });
});
