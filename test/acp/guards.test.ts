import { once } from "node:events";
import { createServer, get } from "node:http";
import { bearer } from "holdfast-a2a";
import { fetchHandler } from "holdfast-a2a/fetch";
import { expect, onTestFinished, test } from "vitest";
import { approvals } from "../support/approval.ts";
import { byName, collect, echo, recordingLogger, served } from "../support/served.ts";
import { acpAt, answer, asker, says, servedAcp, words } from "./support.ts";

const creating = (more = {}) => ({ agent_name: "echo", input: [says("hi")], ...more });
const withPart = (part) => creating({ input: [{ parts: [part] }] });
const guarded = { ...asker, auth: byName };

test("nothing is served under /acp unless asked for", async () => {
  expect((await fetch(`${(await served(echo)).url}/acp/ping`)).status).toBe(404);
});

test("an agent cannot take the place of /acp", async () => {
  await expect(servedAcp([echo, { ...echo, name: "ACP" }])).rejects.toThrow("where ACP is");
});

test.each([[[guarded]], [[guarded, { ...echo, auth: byName }]]])(
  "a stranger may only discover (%#)",
  async (agents) => {
    const { acp, call, as } = await servedAcp(agents);
    const { run_id, session_id } = await as("ann").acp.runSync("asker", "hi");
    expect(await acp.agents()).toHaveLength(agents.length);
    const refusals = [call("/runs", "not even JSON"), call(`/runs/${run_id}`), call(`/sessions/${session_id}`)];
    for (const { status, headers, body } of await Promise.all(refusals)) {
      expect([status, body.code, body.data.reason]).toEqual([401, "invalid_input", "UNAUTHENTICATED"]);
      expect(headers.get("www-authenticate")).toMatch(/^Bearer/);
    }
  },
);

const only = (name) => bearer((id) => (id === name ? { id } : undefined));
test.each([
  ["another caller", [guarded], "bob"],
  ["another caller among several agents", [echo, guarded], "bob"],
  ["a stranger at a server that is partly open", [echo, guarded], undefined],
  [
    "a caller of another agent",
    [
      { ...echo, auth: only("bob") },
      { ...asker, auth: only("ann") },
    ],
    "bob",
  ],
])("to %s, a run and its session are as if they did not exist", async (_who, agents, token) => {
  const { as } = await servedAcp(agents);
  const ann = as("ann");
  const { run_id, session_id } = await ann.acp.runSync("asker", "hi");
  const { call } = as(token);
  const attempts = async (run, session) => {
    const answers = await Promise.all([
      ...["", "/events", "/messages/0"].map((path) => call(`/runs/${run}${path}`)),
      ...["sync", "stream"].map((mode) => call(`/runs/${run}`, { await_resume: answer("Bob"), mode })),
      call(`/runs/${run}/cancel`, ""),
      call(`/sessions/${session}`),
    ]);
    return answers.map(({ status, body }) => `${status} ${JSON.stringify(body).replace(/[\da-f-]{36}/, "ID")}`);
  };
  const answers = await attempts(run_id, session_id);
  for (const each of answers) expect(each).toMatch(/^404 {"code":"not_found"/);
  expect(answers).toEqual(await attempts(crypto.randomUUID(), crypto.randomUUID()));
  expect((await ann.acp.runStatus(run_id)).status).toBe("awaiting");
  expect(await ann.history(session_id)).toHaveLength(2);
});

test.each([
  ["{", "not valid JSON"],
  ["", "body must be an object"],
  [creating({ input: [] }), "input must have at least one item"],
  [creating({ mode: "fast" }), "mode must be one of sync, async, stream"],
  [creating({ session_id: "chat-1" }), "session_id must be a UUID"],
  [creating({ session_id: crypto.randomUUID(), session: { id: crypto.randomUUID() } }), "is not the id of session"],
  [creating({ input: [{ role: "system", parts: [{}] }] }), "input[0].role must be"],
  [withPart({ content: 1 }), "input[0].parts[0].content must be a string"],
  [withPart({ content: "a", content_url: "https://a.invalid" }), "only one of"],
  [withPart({ content_url: "nowhere" }), "must be a URL"],
  [withPart({ content: "?!", content_encoding: "base64" }), "must be base64"],
  [withPart({ content: "{", content_type: "application/json" }), "must be JSON"],
  [withPart({ content: "[".repeat(200) + "]".repeat(200), content_type: "application/json" }), "nest deeper"],
  [withPart({ content: "[".repeat(100_000), content_type: "application/json" }), "nest deeper"],
])("bad input is refused by name (%#)", async (request, why) => {
  const { status, body } = await (await servedAcp(echo)).call("/runs", request);
  expect({ status, ...body }).toMatchObject({
    status: 400,
    code: "invalid_input",
    message: expect.stringContaining(why),
  });
});

test("what is unknown, or asked for wrongly, gets ACP's error", async () => {
  const { acp, call } = await servedAcp(echo);
  await expect(collect(acp.runStream("nobody", "hi"))).rejects.toMatchObject({ error: { code: "not_found" } });
  const paths = [
    "/agents/nobody",
    "/nothing",
    "/agents?limit=0",
    "/agents?offset=x",
    "/runs/7",
    "/sessions/chat-1",
    "/runs",
  ];
  const answers = await Promise.all(paths.map((path) => call(path)));
  expect(answers.map(({ status }) => status)).toEqual([404, 404, 400, 400, 400, 400, 405]);
});

test("the limits of size and rate hold", async () => {
  const { call } = await servedAcp(echo, { limits: { messageBytes: 1000, callsPerMinute: 2 } });
  expect((await call("/runs", withPart({ content: "x".repeat(1000) }))).status).toBe(413);
  expect((await call("/runs", creating())).status).toBe(200);
  const { status, headers } = await call("/runs", creating());
  expect([status, headers.has("retry-after")]).toEqual([429, true]);
});

test.each([
  ["another agent's caller", { ...echo, auth: only("bob") }, "bob"],
  ["an open agent's caller", echo, undefined],
])("%s reads a session, and is not held to have failed at the rest", async (_who, own, token) => {
  const { logger, logs } = recordingLogger();
  const { as } = await servedAcp([{ ...asker, auth: only("ann") }, own], { logger, limits: { failuresPerMinute: 1 } });
  const { acp, history } = as(token);
  const { session_id } = await acp.runSync("echo", "hi");
  for (let reads = 0; reads < 3; reads++) expect(await history(session_id)).toHaveLength(2);
  expect(JSON.stringify(logs)).not.toContain("refused");
});

test("a wrong token still counts as a failure when it comes with a request for a session", async () => {
  const { acp, as } = await servedAcp([echo, { ...asker, auth: only("ann") }], { limits: { failuresPerMinute: 1 } });
  const path = `/sessions/${(await acp.runSync("echo", "hi")).session_id}`;
  expect([(await as("wrong").call(path)).status, (await as("ann").call(path)).status]).toEqual([200, 429]);
});

test("among several agents, looking for an unknown run counts as a call", async () => {
  const agents = [
    { ...asker, auth: only("ann") },
    { ...echo, auth: only("bob") },
  ];
  const { call } = (await servedAcp(agents, { limits: { callsPerMinute: 2 } })).as("bob");
  const look = async () => (await call(`/runs/${crypto.randomUUID()}`)).status;
  expect([await look(), await look(), await look()]).toEqual([404, 404, 429]);
});

test("among several agents, reading a long session counts as one call", async () => {
  const { call } = await servedAcp([echo, asker], { limits: { callsPerMinute: 12 } });
  const session_id = crypto.randomUUID();
  await Promise.all(Array.from({ length: 11 }, () => call("/runs", creating({ session_id }))));
  expect((await call(`/sessions/${session_id}`)).body.history).toHaveLength(22);
});

test("a program may leave out the content type, and a web page may not call", async () => {
  const { server, call } = await servedAcp(echo);
  const untyped = (headers) =>
    fetch(`${server.url}/acp/runs`, { method: "POST", headers, body: Buffer.from(JSON.stringify(creating())) });
  expect((await untyped({})).status).toBe(200);
  expect((await untyped({ origin: server.url })).status).toBe(400);
  expect((await call("/runs", creating(), { origin: "https://page.invalid" })).status).toBe(403);
  const [response] = await once(get(`${server.url}/acp/agents`, { headers: { host: "page.invalid" } }), "response");
  expect(response.resume().statusCode).toBe(403);
});

test("no URL of a caller's is fetched, and a session's are passed on", async () => {
  let requests = 0;
  const files = createServer((_request, response) => response.end(String(++requests))).listen(0, "127.0.0.1");
  onTestFinished(() => void files.close());
  await once(files, "listening");
  const url = `http://127.0.0.1:${files.address().port}/a`;
  const { call, history } = await servedAcp({ ...echo, run: (task) => task.metadata }, { allowHosts: ["127.0.0.1"] });
  const session = { id: crypto.randomUUID(), history: [url], state: url };
  const { body } = await call("/runs", { ...withPart({ content_url: url }), session });
  expect(JSON.parse(body.output[0].parts[0].content)).toEqual({ "urn:holdfast:acp:session": session });
  expect(await history(session.id)).toHaveLength(2);
  expect(requests).toBe(0);
});

test("a handler serves it below its own path, and gives history at its public address", async () => {
  const url = "https://agents.invalid/a2a";
  const { logger } = recordingLogger();
  const handler = await fetchHandler(echo, { url, store: "memory:", acp: true, allowAnonymous: true, logger });
  onTestFinished(handler.close);
  const ask = async (path, init?) => (await handler.fetch(new Request(`${url}/acp${path}`, init))).json();
  const run = await ask("/runs", { method: "POST", body: Buffer.from(JSON.stringify(creating())) });
  expect((await ask(`/sessions/${run.session_id}`)).history[0]).toBe(`${url}/acp/runs/${run.run_id}/messages/0`);
});

test("a run says that its question is for a guest, who can answer it", async () => {
  const { url } = await approvals({ acp: true });
  const [ann, boss] = ["ann", "boss"].map((token) => acpAt(`${url}/acp`, token).acp);
  const { run_id, await_request } = await ann.runSync("expenses", "pay");
  expect(words([await_request.message])).toEqual([expect.stringMatching(/^The task's owner cannot.*\|Pay this\?$/s)]);
  await boss.runResumeSync(run_id, answer("yes"));
  expect(words((await ann.runStatus(run_id)).output)).toEqual(["Paid: yes"]);
});
