import { randomUUID } from "node:crypto";
import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { describeWithNats } from "../support/nats.ts";
import { byName, collect, echo, eventually, gate } from "../support/served.ts";
import { brokerWith, bytesOf, frame, lineOf, manualHeartbeats, opening, sqlite } from "./support.ts";

const REPLY = "_INBOX.a2a.test.1";
const sending = (text) => ({ message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }] } });
const streamed = (events) => events.map((event) => (event.artifactUpdate ? textOf(event) : "")).join("");

/** An agent that says "a", waits, and says "b". */
function pausing() {
  const { open, opened } = gate();
  const runs = [];
  async function* run(task) {
    runs.push(task.id);
    yield "a";
    await opened;
    yield "b";
  }
  return { open, runs, agent: { ...echo, run } };
}

describeWithNats("Calls through a broker", () => {
  test("replicas share the load, and a message in pieces stays with one of them", async () => {
    const broker = await brokerWith("max_payload: 2048");
    const store = sqlite();
    for (const replica of "AB") await broker.serve({ ...echo, run: (task) => replica + task.text }, { store });
    const client = await broker.client("echo");
    const text = "é🌍".repeat(10_000);
    const answers = await Promise.all(Array.from({ length: 30 }, async () => textOf(await client.send(text))));
    expect(new Set(answers)).toEqual(new Set([`A${text}`, `B${text}`]));
    await expect(client.send("hi", { headers: { big: "x".repeat(3000) } })).rejects.toMatchObject({
      code: "TOO_LARGE",
    });
  });

  test("a replica that closes finishes its calls, and leaves new ones to the other", async () => {
    const broker = await brokerWith();
    const { agent, open, runs } = pausing();
    const first = await broker.serve(agent, { drain: "20s" });
    const client = await broker.client("echo");
    const sent = client.send("hi");
    await eventually(() => expect(runs).toHaveLength(1));
    const closed = first.close();
    await broker.serve(echo);
    for (let call = 0; call < 10; call++) expect(textOf(await client.send("new"))).toBe("new");
    open();
    expect(textOf(await sent)).toBe("ab");
    await closed;
  });

  test("after a restart of the broker, a stream and a blocking send go on with nothing lost or doubled", async () => {
    const broker = await brokerWith();
    const { agent, open, runs } = pausing();
    await broker.serve(agent, { store: sqlite() });
    const client = await broker.client("echo", { retry: undefined });
    const sent = client.send("blocking");
    await eventually(() => expect(runs).toHaveLength(1));
    const events = [];
    for await (const event of client.stream("streamed")) {
      events.push(event);
      if (event.artifactUpdate && textOf(event) === "a") await broker.restart().then(open);
    }
    expect([streamed(events), textOf(await sent), runs.length]).toEqual(["ab", "ab", 2]);
  });

  test("a server closes while its broker is away", async () => {
    const broker = await brokerWith();
    const server = await broker.serve(echo);
    await broker.close();
    await eventually(() => expect(server.logs.at(-1)?.reason).toMatch(/ECONNREFUSED|refused/));
    await server.close();
  });

  test("more at once than the connection holds is written as it drains", async () => {
    const broker = await brokerWith();
    const text = "x".repeat(20_000_000);
    await broker.serve({ ...echo, run: () => text });
    const { nats, heard } = await broker.listen(REPLY);
    nats.publish("a2a.agents.echo", opening("SendMessage", sending("hi"), { credit: 2 ** 40 }), { reply: REPLY });
    await eventually(() => expect(lineOf(heard.at(-1)).end).toBe(true));
    expect(heard.reduce((sum, message) => sum + bytesOf(message), 0)).toBeGreaterThan(text.length);
  });

  test("a name that nobody serves is said to be so", async () => {
    const broker = await brokerWith();
    const refusal = {
      name: "ConnectionError",
      unsent: true,
      message: expect.stringMatching(/^No agent .*\.nobody at/),
    };
    await expect(broker.client("nobody")).rejects.toMatchObject(refusal);
    await expect(broker.client("")).rejects.toThrow(/Name the agent/);
  });

  test("a stream sends no more than its credit, and a caller that gives none is dropped", async () => {
    const broker = await brokerWith();
    await broker.serve({ ...echo, run: () => "x".repeat(100_000) }, { patience: 500 });
    const { nats, heard } = await broker.listen(REPLY);
    nats.publish("a2a.agents.echo", opening("SendStreamingMessage", sending("hi"), { credit: 5000 }), { reply: REPLY });
    await eventually(() => expect(lineOf(heard.at(-1))).toEqual({ reset: true }));
    expect(heard.reduce((sum, message) => sum + bytesOf(message), 0)).toBe(5000);
  });

  test("a client that does not read holds the server to one window", async () => {
    const broker = await brokerWith();
    const chunks = Array.from({ length: 40 }, (_, index) => String(index).padEnd(50_000, "x"));
    await broker.serve({ ...echo, auth: byName, run: async (task) => void (await task.stream(chunks)) });
    const client = await broker.client("echo", { token: "ada" });
    const { nats, heard } = await broker.listen("_INBOX.a2a.>");
    const events = client.stream("hi");
    const { id } = (await events.next()).value.task;
    await eventually(async () => expect((await client.getTask({ id })).status.state).toBe("TASK_STATE_COMPLETED"));
    await nats.flush();
    const inbox = heard.find((message) => lineOf(message).head?.status).subject;
    const sent = heard.filter(({ subject }) => subject === inbox).reduce((sum, each) => sum + bytesOf(each), 0);
    expect(sent).toBeLessThanOrEqual(256 * 1024);
    expect(streamed(await collect(events)) === chunks.join("")).toBe(true);
  });

  test("a stranger is refused before it is given credit for a body", async () => {
    const broker = await brokerWith();
    await broker.serve({ ...echo, auth: byName });
    const { nats, heard } = await broker.listen(REPLY);
    nats.publish("a2a.agents.echo", opening("SendMessage", {}, { end: false }), { reply: REPLY });
    await eventually(() =>
      expect(heard.map(lineOf)).toMatchObject([{ credit: 16_384, head: { status: 401 }, end: true }]),
    );
  });

  test("a gap in the frames, or more than the credit, ends the call", async () => {
    const broker = await brokerWith();
    await broker.serve(echo);
    const { nats, heard } = await broker.listen(REPLY);
    nats.publish("a2a.agents.echo", opening("SendMessage", sending("x".repeat(20_000))), { reply: REPLY });
    nats.publish("a2a.agents.echo", opening("SendMessage", {}, { end: false }), { reply: REPLY });
    await eventually(() => expect(heard).toHaveLength(2));
    nats.publish(heard[1].reply, frame({ at: 9999, credit: 1, end: true }), { reply: REPLY });
    await eventually(() => expect(heard.map((each) => lineOf(each).reset)).toEqual([true, undefined, true]));
  });

  test("nothing is published to a reply subject that is no inbox of this binding", async () => {
    manualHeartbeats();
    const broker = await brokerWith();
    const { agent, runs } = pausing();
    await broker.serve(agent);
    const { nats, heard } = await broker.listen(">", { noEcho: true });
    for (const reply of [
      "orders.create",
      "_INBOX.other",
      "a2a.agents.echo",
      "_INBOX.a2a.*",
      "_INBOX.a2a.>",
      undefined,
    ]) {
      nats.publish("a2a.agents.echo", opening("SendMessage", sending("hi")), { reply });
      nats.publish("a2a.agents.echo", frame({ at: 0, credit: 0, end: true }), { reply });
      nats.publish("a2a.replicas.echo", JSON.stringify({ mark: "m", rank: "2" }), { reply });
      nats.publish("a2a.discover", "", { reply });
    }
    for (const junk of ["", "{", "null\n", "[]\n"]) nats.publish("a2a.agents.echo", junk, { reply: REPLY });
    nats.publish("a2a.agents.echo", opening("GetTask", { id: "none" }), { reply: REPLY });
    await eventually(() => expect(heard.map(({ subject }) => subject)).toEqual([REPLY]));
    expect(runs).toEqual([]);
  });

  test.each(["hangs up", "falls silent"])("a caller that %s gives up its place", async (how) => {
    const beat = manualHeartbeats();
    const broker = await brokerWith();
    await broker.serve(pausing().agent, { limits: { connections: 1 } });
    const { nats, heard } = await broker.listen(REPLY);
    nats.publish("a2a.agents.echo", opening("SendStreamingMessage", sending("hi")), { reply: REPLY });
    await eventually(() => expect(heard).not.toEqual([]));
    await expect(broker.client("echo")).rejects.toMatchObject({ code: "UNAVAILABLE" });
    if (how === "hangs up") await nats.close();
    await eventually(() => beat() && broker.client("echo"));
  });

  test("a call past the limit that gives no credit for its refusal is not kept", async () => {
    manualHeartbeats();
    const broker = await brokerWith();
    await broker.serve(echo, { limits: { connections: 1 }, patience: "1h" });
    const { nats, heard } = await broker.listen("_INBOX.a2a.test.*");
    for (const reply of [REPLY, "_INBOX.a2a.test.2"])
      nats.publish("a2a.agents.echo", opening("GetTask", { id: "none" }, { credit: 0 }), { reply });
    const dropped = () => heard.filter((each) => lineOf(each).reset).map(({ subject }) => subject);
    await eventually(() => expect(dropped()).toEqual(["_INBOX.a2a.test.2"]));
  });

  test("a server that falls silent is noticed, and one that is only slow is waited for", async () => {
    const beat = manualHeartbeats();
    const broker = await brokerWith();
    const { agent, open, runs } = pausing();
    const server = await broker.serve(agent);
    const client = await broker.client("echo");
    const slow = client.send("hi");
    await eventually(() => expect(runs).toHaveLength(1));
    const beatAndWait = () => beat() && client.listTasks();
    for (let count = 0; count < 10; count++) await beatAndWait();
    open();
    expect(textOf(await slow)).toBe("ab");
    await server.close();
    const { nats, heard } = await broker.listen("a2a.agents.echo");
    const failing = (call, unsent) =>
      eventually(() => beat() && expect(Promise.race([call, "waiting"])).resolves.toMatchObject({ unsent }));
    await failing(
      client.send("hi").catch((error) => error),
      true,
    );
    const direct = await broker.listen(REPLY);
    const before = heard.length;
    const lost = client.send("hi").catch((error) => error);
    await eventually(() => expect(heard.length).toBeGreaterThan(before));
    for (const { reply } of heard) nats.publish(reply, frame({ at: 0, credit: 0, end: true }), { reply: REPLY });
    await eventually(() => expect(direct.heard).toHaveLength(1));
    await failing(lost, false);
  });
});
