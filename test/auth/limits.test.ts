import { apiKey, bearer } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { BINDINGS, collect, echo, eventually, served } from "../support/served.ts";
import { first, message, outcome, spelledOut } from "./support.ts";

const SECRET = "a-long-and-secret-token";
const auth = bearer((token) => (token === SECRET ? { id: "alice" } : undefined));
const list = (client) => outcome(client.listTasks({}));

test("A caller over its rate is told how long to wait, and others are not held up", async () => {
  const agent = testAgent({ ...echo, auth: spelledOut }, { token: "alice", limits: { callsPerMinute: 2 } });
  onTestFinished(agent.close);
  expect([await list(agent), await list(agent)]).toEqual(["OK", "OK"]);
  await expect(agent.listTasks({})).rejects.toMatchObject({ code: "RATE_LIMITED", retryAfter: 30 });
  expect(await list(agent.as({ token: "bob" }))).toBe("OK");
  await agent.advance("30s");
  expect([await list(agent), await list(agent)]).toEqual(["OK", "RATE_LIMITED"]);
});

describe.each(BINDINGS)("Over %s", (binding) => {
  test("an address that keeps failing to authenticate learns nothing more", async () => {
    const server = await served({ ...echo, auth }, { limits: { callsPerMinute: 1 } });
    const attempt = async (token) => list(await server.client({ binding, token }));
    expect([await attempt("a"), await attempt("b"), await attempt(SECRET)]).toEqual([
      "UNAUTHENTICATED",
      "RATE_LIMITED",
      "RATE_LIMITED",
    ]);
  });

  test("without auth, the rate is by address", async () => {
    const client = await (await served(echo, { limits: { callsPerMinute: 1 } })).client({ binding });
    expect([await list(client), await list(client)]).toEqual(["OK", "RATE_LIMITED"]);
  });

  test("open streams are limited for each caller and in all, and give their places back", async () => {
    const agent = { ...echo, auth: spelledOut, run: (task) => task.needInput("?") };
    const server = await served(agent, { limits: { streamsPerCaller: 1, streams: 2 } });
    const [alice, bob, carol] = await Promise.all(["a", "b", "c"].map((token) => server.client({ binding, token })));
    const stream = (client) => outcome(collect(client.sendStreamingMessage({ message: message() })));
    async function hold(client) {
      const events = client.subscribeToTask({ id: (await client.send("a")).id })[Symbol.asyncIterator]();
      await events.next();
      return () => events.return();
    }
    expect(await outcome(first(alice.subscribeToTask({ id: "none" })))).toBe("TASK_NOT_FOUND");
    expect(await stream(alice)).toBe("OK");
    const leave = await hold(alice);
    expect(await stream(alice)).toBe("RATE_LIMITED");
    await hold(bob);
    expect(await stream(carol)).toBe("UNAVAILABLE");
    expect((await carol.listTasks({})).tasks).toEqual([]);
    await leave();
    await eventually(async () => expect(await stream(alice)).toBe("OK"));
  });
});

test("Behind a proxy, the address is the last one in its header, and an IPv6 network counts as one", async () => {
  const server = await served(
    { ...echo, auth },
    { addressHeader: "X-Forwarded-For", limits: { failuresPerMinute: 1 } },
  );
  const from = async (address) => list(await server.client({ headers: { "x-forwarded-for": address } }));
  for (const address of ["192.0.2.1", "2001:db8::1"]) expect(await from(address)).toBe("UNAUTHENTICATED");
  for (const address of ["192.0.2.9, 192.0.2.1:5", "[2001:db8::2]:5"]) expect(await from(address)).toBe("RATE_LIMITED");
  expect(await from("192.0.2.1, 192.0.2.2")).toBe("UNAUTHENTICATED");
});

test("At the root of several agents, a body is read only from someone whom one of them knows", async () => {
  const other = { ...echo, name: "other", auth: apiKey((id) => ({ id })) };
  const { url } = await served([{ ...echo, auth }, other]);
  const post = async (headers, body) =>
    (
      await fetch(url, {
        method: "POST",
        body,
        headers: { "content-type": "application/json", "a2a-version": "1.0", ...headers },
      })
    ).status;
  const call = (tenant) => JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ListTasks", params: { tenant } });
  const key = { "x-api-key": "bob" };
  expect([await post({}, "not JSON"), await post(key, call("other")), await post(key, call("echo"))]).toEqual([
    401, 200, 401,
  ]);
});

describe("The audit trail", () => {
  async function trail(audit) {
    const server = await served({ ...echo, auth: [auth, apiKey((id) => ({ id }))] }, { audit });
    const { id } = await (await server.client({ token: SECRET })).send("private words");
    await list(await server.client({ token: `not-${SECRET}` }));
    const byKey = await server.client({ headers: { "x-api-key": SECRET } });
    for (const wanted of [id, "private words"]) await outcome(byKey.getTask({ id: wanted }));
    expect(JSON.stringify(server.logs)).not.toMatch(/secret|private/);
    return { id, entries: server.logs.filter((entry) => entry.audit) };
  }

  test("has the refusals by default, with no secret and no content", async () => {
    const { id, entries } = await trail(undefined);
    expect(entries).toMatchObject([
      { level: "warn", outcome: "UNAUTHENTICATED", agent: "echo", address: "127.0.0.1" },
      { outcome: "TASK_NOT_FOUND", operation: "getTask", taskId: id, scheme: "apiKey" },
      { outcome: "TASK_NOT_FOUND", taskId: undefined },
    ]);
  });

  test("has every call, or none, on request", async () => {
    const { id, entries } = await trail("all");
    expect(entries).toHaveLength(4);
    expect(entries[0]).toMatchObject({ outcome: "OK", operation: "sendMessage", caller: "alice", taskId: id });
    expect((await trail("none")).entries).toEqual([]);
  });

  test("counts a flood of strangers instead of logging it", async () => {
    const agent = testAgent({ ...echo, auth });
    onTestFinished(agent.close);
    for (let n = 0; n < 650; n++) await list(agent);
    await agent.advance("1s");
    await list(agent);
    expect(agent.logs).toHaveLength(601);
    expect(agent.logs.at(-1).skipped).toBe(50);
  });
});
