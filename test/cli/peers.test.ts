// The command against agents that behave as neither SDK would let them.
import { expect, onTestFinished, test } from "vitest";
import { listening } from "../conformance/checking.ts";
import { serveOfficial03 } from "../support/official-server-03.ts";
import { runCli } from "../support/process.ts";
import { folderWith } from "./support.ts";

const taskIn = (state) => ({ id: "t", contextId: "c", status: { state: `TASK_STATE_${state}` } });

/** A JSON-RPC agent whose `answer` gives each call's result, or writes the response itself. */
async function scripted(answer, { card: more, entry, guard = () => false } = {}) {
  const [calls, cardTokens] = [[], []];
  const host = await listening(async (request, response) => {
    if (request.method === "GET") {
      cardTokens.push(request.headers.authorization);
      return guard(request, response) || response.end(JSON.stringify(card));
    }
    const call = JSON.parse(Buffer.concat(await request.toArray()).toString());
    calls.push({ ...call, token: request.headers.authorization });
    const frame = (result) => JSON.stringify({ jsonrpc: "2.0", id: call.id, result });
    const result = answer(call, { response, frame, calls });
    if (result) response.writeHead(200, { "content-type": "application/json" }).end(frame(result));
  });
  const supportedInterfaces = [
    { url: `http://${host}/`, protocolBinding: "JSONRPC", protocolVersion: "1.0", ...entry },
  ];
  const card = { name: "odd", description: "Odd", version: "1", capabilities: {}, supportedInterfaces, ...more };
  const run = (args, options) => runCli([...args.split(" "), "-a", `${host}/card.json`], options);
  return { calls, cardTokens, run };
}
const completing = ({ method }) => (method === "SendMessage" ? { task: taskIn("COMPLETED") } : taskIn("COMPLETED"));

test("a wait goes on through an unspecified state, which is shown as it came", async () => {
  const { run } = await scripted(({ method }, { calls }) =>
    method === "SendMessage" ? { task: taskIn("UNSPECIFIED") } : taskIn(calls.length < 4 ? "UNSPECIFIED" : "COMPLETED"),
  );
  const { stdout } = await run("send hi --stream");
  expect(stdout).toMatch(/State: TASK_STATE_UNSPECIFIED\n.*State: TASK_STATE_COMPLETED\n$/s);
  const stuck = await scripted(() => taskIn("UNSPECIFIED"));
  expect((await stuck.run("task get t --wait --timeout 500ms")).code).toBe(5);
});

test.each([
  ["is cut, and subscribing is refused", "", 400],
  ["is cut, and subscribing is put off for an hour", "", 503],
  ["has an event that cannot be read", "data: {oops\n\n", 503],
])("the task is polled when its stream %s", async (_, ending, status) => {
  const { run, calls } = await scripted(
    ({ method }, { response, frame }) => {
      if (method === "GetTask") return taskIn("COMPLETED");
      if (method === "SubscribeToTask") return void response.writeHead(status, { "retry-after": "3600" }).end();
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.end(`data: ${frame({ task: taskIn("WORKING") })}\n\n${ending}`);
    },
    { card: { capabilities: { streaming: true } } },
  );
  expect(await run("send hi")).toMatchObject({ code: 0, stdout: expect.stringContaining("TASK_STATE_COMPLETED") });
  expect(calls.at(-1).method).toBe("GetTask");
});

test.each(["acme/é", undefined])("every request carries the interface's tenant, here %s", async (tenant) => {
  const { run, calls } = await scripted((call) => (call.method.startsWith("List") ? {} : completing(call)), {
    entry: { tenant },
    card: { capabilities: { pushNotifications: true } },
  });
  const commands = ["send hi", "task cancel t", "task list", "task push-config list t -o json"];
  const ended = await Promise.all(commands.map((command) => run(command)));
  expect(calls.map(({ params }) => params.tenant)).toEqual(Array(5).fill(tenant));
  expect(ended.at(-1).stderr).toBe("Task: t\nContext: c\nState: TASK_STATE_COMPLETED\n");
});

test("a task that needs an authorization goes on by the printed commands, with a new credential or without", async () => {
  const { run, calls } = await scripted((call, { calls }) =>
    calls.length === 1 ? { task: taskIn("AUTH_REQUIRED") } : completing(call),
  );
  const { code, stdout } = await run("send hi --transport jsonrpc --extension urn:x --bearer first-token");
  const [answer, follow] = [...stdout.matchAll(/ with: holdfast (.+)/g)].map(([, command]) => command.split(" "));
  expect([code, answer.join(" ")]).toEqual([0, expect.stringContaining("--transport JSONRPC --extension urn:x")]);
  expect(stdout).not.toContain("first-token");
  expect((await runCli(answer, { env: { A2ACLI_BEARER: "wider" } })).stdout).toContain("COMPLETED");
  expect(calls.at(-1)).toMatchObject({ token: "Bearer wider", params: { message: { taskId: "t" } } });
  expect((await runCli(follow)).stdout).toContain("COMPLETED");
});

test.each([
  ['Basic realm="a", Bearer realm="b"', [undefined, "Bearer mine"], 0],
  ['Basic realm="a"', [undefined], 4],
  ["", [undefined], 4],
])("a card's address that answers with the challenge %j is sent %j", async (challenge, sent, code) => {
  const guard = ({ headers }, response) =>
    !headers.authorization && response.writeHead(401, { "www-authenticate": challenge }).end();
  const { run, cardTokens } = await scripted(completing, { guard });
  const ended = await run("send hi --bearer mine");
  expect([ended.code, cardTokens, ended.stderr.includes("save the card")]).toEqual([code, sent, code === 4]);
});

test.each(["card get", "card types"])(
  "%s --extended sends no token that the card has no scheme for",
  async (command) => {
    const securitySchemes = { key: { apiKeySecurityScheme: { location: "header", name: "x-key" } } };
    const card = { capabilities: { extendedAgentCard: true }, securitySchemes };
    const { run, calls, cardTokens } = await scripted(completing, { card });
    expect([(await run(`${command} --extended --bearer mine`)).code, calls, cardTokens]).toEqual([2, [], [undefined]]);
  },
);

test("an agent of 0.3 is called only when that is asked for, as the refusal says", async () => {
  const old = await serveOfficial03({
    async execute(_, bus) {
      bus.publish({ kind: "message", messageId: "m", role: "agent", parts: [{ kind: "text", text: "Old" }] });
      bus.finished();
    },
  });
  onTestFinished(old.close);
  const send = (...flags) => runCli(["send", "-a", old.url, "hi", ...flags]);
  expect(await send()).toMatchObject({ code: 1, stderr: expect.stringContaining("add --a2a-version 0.3") });
  expect((await send("--a2a-version", "0.3")).stdout).toContain("Old");
});

test.each([
  ['{\r\n  "a": "x,]",\r\n  "b": [1,]\r\n}', "a trailing comma at line 3, column 10"],
  ['{\n  // why\n  "a": "http://x"\n}', "a comment at line 2, column 3"],
  ['{\n  "a": 1\n  "b": 2,\n}', "broken at line 3, column 3"],
  [Buffer.from("\ufeff{}", "utf16le"), "not saved in UTF-8"],
])("a card or data file of %j is refused with its fault", async (text, fault) => {
  const cwd = folderWith({ "a.json": text });
  for (const args of ["card get -a a.json", "send -a a.json --data a.json"])
    expect((await runCli(args.split(" "), { cwd })).stderr).toContain(fault);
});

test("--data takes JSON that is typed in place of a path", async () => {
  const { run, calls } = await scripted(completing);
  await run('send --data {"a":[1]}');
  expect(calls[0].params.message.parts).toEqual([{ data: { a: [1] } }]);
});
