import { execFile } from "node:child_process";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { apiKey } from "holdfast-a2a";
import { expect, test } from "vitest";
import { BINDINGS, echo, eventually, gate, served } from "../support/served.ts";
import { opened, plainServer, say } from "./server-support.ts";

const WAYS = BINDINGS.flatMap((binding) => ["1.0", "0.3"].map((version) => ({ binding, version })));
const open = async (agent, options) => opened((await served(agent, options)).url);

test("the card comes with its signature's state and its problems", async () => {
  const page = await open(echo);
  expect(await page.ask("card")).toMatchObject({ card: { name: "echo" }, signature: { status: "absent" } });
});

test.each(WAYS)("a stream over $binding $version is relayed, logged, and can be sent again", async (way) => {
  const page = await open(echo);
  const stream = page.begin("stream", { ...way, request: say("first") });
  await stream.result;
  expect(stream.events.at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  const [logged] = await page.wire();
  expect(logged).toMatchObject({ ...way, operation: "sendStreamingMessage", violationCount: 0 });
  expect(logged.events).toHaveLength(stream.events.length);
  expect(logged.command).toMatch(way.binding === "GRPC" ? /^grpcurl -plaintext/ : /^curl/);

  const body = logged.request.body.replace("first", "second").replace(/"messageId":"/, "$&2");
  const again = await page.ask("resend", { id: logged.id, request: { body } });
  expect(again.error).toBeUndefined();
  expect(again.events.map((event) => event.body).join()).toContain("second");
});

test("an invalid request can be sent, and the agent's refusal is shown", async () => {
  const page = await open(echo);
  await page.send("hi");
  const [{ id }] = await page.wire();
  const { events } = await page.ask("resend", { id, request: { body: "{" } });
  expect(JSON.parse(events[0].body).error.code).toBe(-32700);
});

test("the curl command makes the same request, whatever the message says", async () => {
  const page = await open(echo);
  const text = "it's $(echo a) `echo b` \\ \u009b @c";
  await page.send(text, { binding: "HTTP+JSON" });
  const [{ command }] = await page.wire();
  const { stdout } = await promisify(execFile)("sh", ["-c", command], { env: { PATH: process.env.PATH } });
  expect(JSON.parse(stdout).task.artifacts[0].parts[0].text).toBe(text);
});

test("a reply that breaks the specification has its violations in the log", async () => {
  const url = await plainServer(async (request, response) => {
    const supportedInterfaces = [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
    const task = { id: "1", context_id: "c", status: { state: "TASK_STATE_COMPLETED" } };
    const answer =
      request.method === "GET"
        ? { name: "sloppy", supportedInterfaces }
        : { jsonrpc: "2.0", id: (await json(request)).id, result: { task } };
    response.setHeader("content-type", "application/json").end(JSON.stringify(answer));
  });
  const page = await opened(url);
  await page.send("hi");
  expect((await page.wire())[0].events[0].violations).toMatchObject([{ field: "task.context_id", section: "5.5" }]);
  expect((await page.ask("card")).problems).toContainEqual(expect.objectContaining({ field: "description" }));
});

test.each([{ header: "X-Key" }, { query: "key" }, { cookie: "key" }])(
  "a key in %o is hidden in the log, also where the agent repeats it, and is sent again",
  async (place) => {
    const key = "s3cret/key+value";
    const auth = apiKey((given) => (given === key ? { id: "alice" } : undefined), place);
    const page = await open({ ...echo, auth, run: () => `You sent ${key}` });
    const credentials = { apiKey: key };
    await page.send("hi", { credentials });
    const [logged] = await page.wire();
    expect((await page.ask("resend", { id: logged.id, request: {}, credentials })).status).toBe(200);
    const refused = await page.ask("resend", { id: logged.id, request: {} });
    expect(refused.status).toBe(401);
    expect((await page.ask("resend", { id: refused.id, request: {}, credentials })).status).toBe(200);
    expect(JSON.stringify(await page.wire())).not.toContain("s3cret");
  },
);

test("a webhook's token is hidden in the log", async () => {
  const page = await open(echo);
  const request = { taskId: "none", url: "https://hook.invalid/", token: "hook-secret" };
  await expect(page.ask("call", { operation: "createTaskPushNotificationConfig", request })).rejects.toThrow();
  const [logged] = await page.wire();
  expect(logged.error).toBeDefined();
  expect(logged.request.body).toContain('"token":"[hidden]"');
});

test("a long stream arrives whole, and the log keeps its two ends", async () => {
  async function run(task) {
    for (let n = 0; n < 2000; n++) await task.artifact(`${n} `, { artifactId: "a", append: n > 0 });
  }
  const page = await open({ ...echo, run });
  const stream = page.begin("stream", { request: say("go") });
  await stream.result;
  expect(stream.events.flatMap((event) => event.artifactUpdate?.artifact.parts ?? [])).toHaveLength(2000);
  const [{ events, eventCount }] = await page.wire();
  expect([events.length, events[0].index, events.at(-1).index]).toEqual([100, 0, eventCount - 1]);
});

test("polling does not push what a person sent out of the log", async () => {
  const page = await open(echo);
  await page.send("hi");
  for (let n = 0; n < 60; n++) await page.ask("call", { operation: "listTasks", request: {}, background: true });
  const log = await page.wire();
  expect([log.length, log[0].operation]).toEqual([51, "sendMessage"]);
});

test("twenty streams share one connection, and leaving one ends its request but not its task", async () => {
  const { open: finish, opened: finished } = gate();
  const page = await open({ ...echo, run: () => finished.then(() => "done") });
  const [left, ...streams] = Array.from({ length: 20 }, () => page.begin("stream", { request: say("wait") }));
  await eventually(async () => expect(await page.ask("remembered")).toHaveLength(20));
  left.cancel();
  await eventually(async () => expect((await page.wire()).filter(({ took }) => took)).toHaveLength(1));
  finish();
  await Promise.all(streams.map(({ result }) => result));
  await page.ask("follow", { taskId: left.events[0].task.id });
  expect((await page.ask("call", { operation: "listTasks", request: {} })).tasks).toEqual([]);
  const states = (await page.ask("remembered")).map(({ status }) => status.state);
  expect(states).toEqual(Array(20).fill("TASK_STATE_COMPLETED"));
});

test("the conformance check reports each result as it goes", async () => {
  const page = await open(echo);
  const check = page.begin("check", { binding: "JSONRPC" });
  const report = await check.result;
  expect(report.verdict).toBe("passed");
  expect(check.events).toEqual(report.results);
}, 60_000);

test("only a console that was given inspect inspects tasks, and it shows the tasks that it was told of", async () => {
  const server = await served(echo);
  const { id } = await (await server.client()).send("hi");
  const inside = await opened({ url: server.url, inspect: server.inspect, tasks: [id] });
  expect(await inside.ask("remembered")).toMatchObject([{ id }]);
  expect((await inside.ask("inspect", { taskId: id })).agent).toBe("echo");
  const outside = await opened(server.url);
  await expect(outside.ask("inspect", { taskId: id })).rejects.toMatchObject({ code: "UNSUPPORTED_OPERATION" });
});

test("a header typed as a credential cannot name another site", async () => {
  const { send } = await opened((await served(echo)).url);
  await expect(send("hi", { credentials: { headers: { Host: "other.test" } } })).rejects.toThrow(/Host cannot be set/);
});

test("a card on loopback is not blamed for being unencrypted", async () => {
  const { ask } = await opened((await served(echo)).url);
  expect((await ask("card")).problems).toEqual([]);
});

test("the tasks given at the start are listed once an agent that was away is back", async () => {
  const { url } = await served(echo);
  const { task } = await (await opened(url)).send("hi");
  let isAway = true;
  const fetchUnlessAway = async (...given) => (isAway ? new Response("", { status: 503 }) : fetch(...given));
  const { ask } = await opened({ url, tasks: [task.id], connect: { fetch: fetchUnlessAway, retry: false } });
  expect(await ask("remembered")).toEqual([]);
  isAway = false;
  expect(await ask("remembered")).toMatchObject([{ id: task.id }]);
});
