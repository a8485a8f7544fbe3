import {
  allOf,
  apiKey,
  basic,
  bearer,
  connect,
  defineAgent,
  fetchHandler,
  fromMiddleware,
  generateKey,
  mutualTls,
  nodeHandler,
  oauth2,
  openIdConnect,
  readCard,
  readCatalog,
  registerAgent,
  searchAgents,
  serve,
  signCard,
  unregisterAgent,
  verifyCard,
  webhookReceiver,
} from "holdfast-a2a";
import * as portable from "holdfast-a2a/client";
import { checkAgent } from "holdfast-a2a/conformance";
import { serveConsole } from "holdfast-a2a/console";
import { serveHub } from "holdfast-a2a/hub";
import { mcpSkills, serveMcp } from "holdfast-a2a/mcp";
import { readHubRecords, recordFromCard } from "holdfast-a2a/oasf";
import { fromExecutor } from "holdfast-a2a/official";
import { testAgent } from "holdfast-a2a/testing";
import { agentTools } from "holdfast-a2a/tools";
import { describe, expect, onTestFinished, test } from "vitest";
import { byName, echo, served } from "./support/served.ts";

const local = { port: 0, store: "memory:" };
const embedded = (url) => ({ url, store: "memory:", allowAnonymous: true });
const issued = (url) => ({ issuer: url, audience: "a" });
const nobody = () => undefined;
const anonymous = { name: "a", description: "A" };

/** Each mistake is made with a running agent, and a client of it, at hand. */
function refuses(cases) {
  test.each(cases)("%s", async (message, mistake) => {
    const server = await served(echo);
    const given = { server, url: server.url, client: await server.client() };
    const outcome = await (async () => mistake(given))().catch((error) => error);
    onTestFinished(() => outcome?.close?.());
    expect(outcome).toBeInstanceOf(TypeError);
    expect(outcome.message).toContain(message);
    expect(outcome.message).not.toContain("hunter2");
  });
}

describe("a host refuses what it would ignore", () => {
  refuses([
    ["auth is not an option of serve. It belongs in defineAgent.", () => serve(echo, { ...local, auth: byName })],
    ["database is not an option of serve. Use store.", () => serve(echo, { ...local, database: "hunter2" })],
    ["running is not an option of serve. It belongs in limits.", () => serve(echo, { ...local, running: 1 })],
    ["constructor is not an option of serve. The options are", () => serve(echo, { ...local, constructor: 1 })],
    ["clientCa is not an option of tls", () => serve(echo, { ...local, tls: { clientCa: "x" } })],
    ["pasword is not an option of nats", () => serve(echo, { ...local, nats: { pasword: "hunter2" } })],
    ["allowAnonymous must be true or false", () => serve(echo, { ...local, allowAnonymous: "false" })],
    ["allowHosts must be a list", () => serve(echo, { ...local, allowHosts: "localhost" })],
    ["The options of limits must be an object", () => serve(echo, { ...local, limits: 5 })],
    ["auth is not an option of a handler", ({ url }) => nodeHandler(echo, { ...embedded(url), auth: byName })],
    [
      "tls is not an option of a handler. That takes serve.",
      ({ url }) => fetchHandler(echo, { ...embedded(url), tls: {} }),
    ],
    ["cannot limit connections", ({ url }) => fetchHandler(echo, { ...embedded(url), limits: { connections: 1 } })],
    ["revoked is not an option of rotateWebhookKeys", ({ server }) => server.rotateWebhookKeys({ revoked: true })],
    ["tenant is not an option of forget", ({ server }) => server.forget({ id: "a" }, { tenant: "t" })],
    ["key is not an option of signal", ({ server }) => server.signal("t", "paid", 1, { key: "k" })],
    ["auth is not an option of testAgent", () => testAgent(echo, { auth: byName })],
    ["access is not an option of a hub. A hub's is called allow.", () => serveHub({ ...local, access: () => false })],
    ["allow must be a function", () => serveHub({ ...local, allow: false })],
    ["key is not an option of trust", () => serveHub({ ...local, trust: { key: {} } })],
    ["It belongs in upstream.", ({ url }) => serveHub({ ...local, agents: [{ url, token: "hunter2" }] })],
    [
      "secret is not an option of oauth",
      ({ url }) => serveHub({ ...local, agents: [{ url, upstream: { oauth: { secret: "hunter2" } } }] }),
    ],
    ["host is not an option of serveConsole", ({ url }) => serveConsole(url, { port: 0, host: "localhost" })],
    ["It belongs in an agent's connect.", ({ url }) => serveConsole({ url, token: "hunter2" }, { port: 0 })],
    ["bearer is not an option of connect", ({ url }) => serveConsole({ url, connect: { bearer: "x" } }, { port: 0 })],
  ]);
});

describe("a client refuses what it would ignore", () => {
  refuses([
    [
      "requireSignature is not an option of connect. It belongs in trust.",
      ({ url }) => connect(url, { requireSignature: true }),
    ],
    ["trusted is not an option of connect", ({ url }) => portable.connect(url, { trusted: {} })],
    ["keys is not an option", ({ url }) => readCard(url, { keys: [] })],
    ["The options of connect must be an object", ({ url }) => connect(url, "hunter2")],
    ["The options of retry must be an object", ({ url }) => connect(url, { retry: 3 })],
    ["user is not an option of basic", ({ url }) => connect(url, { basic: { user: "a", password: "hunter2" } })],
    ["bytes is not an option of limits", ({ url }) => connect(url, { limits: { bytes: 1 } })],
    ["username is not an option of nats", ({ url }) => connect(url, { nats: { username: "a" } })],
    [
      "scope is not an option of oauth",
      async () => (await served({ ...echo, auth: byName })).client({ oauth: { clientId: "a", scope: "b" } }),
    ],
    ["taskID is not an option of send", ({ client }) => client.send("hi", { taskID: "t" })],
    ["token is not an option of stream", ({ client }) => client.stream("hi", { token: "hunter2" })],
    ["timout is not an option of follow", ({ client }) => client.follow("t", { timout: 1 })],
    ["historyLength is not an option of getTask", ({ client }) => client.getTask({ id: "t" }, { historyLength: 1 })],
    ["timout is not an option of subscribeToTask", ({ client }) => client.subscribeToTask({ id: "t" }, { timout: 1 })],
    ["context is not an option of conversation", ({ client }) => client.conversation({ context: "c" })],
    ["taskId is not an option of skill", ({ client }) => client.skill("echo", "hi", { taskId: "t" })],
    ["limit is not an option of download", ({ client, url }) => client.download(url, { limit: 1 })],
    ["trust is not an option of readCatalog", ({ url }) => readCatalog(url, { trust: {} })],
    ["apiKey is not an option of readCatalog", ({ url }) => portable.readCatalog(url, { apiKey: "hunter2" })],
    ["tags is not an option of searchAgents", ({ url }) => searchAgents(url, "a", { tags: [] })],
    ["token is not an option of the agent to register", ({ url }) => registerAgent(url, { url, token: "hunter2" })],
    ["bearer is not an option of unregisterAgent", ({ url }) => unregisterAgent(url, "a", { bearer: "hunter2" })],
    ["bearer is not an option", ({ url }) => checkAgent(url, { bearer: "hunter2" })],
    ["binding is not an option of checkAgent", ({ url }) => checkAgent(url, { binding: "GRPC" })],
  ]);
});

describe("a scheme fails where it is made", () => {
  refuses([
    ["bearer takes a function first, as in bearer((token) => …)", () => bearer("hunter2")],
    ["apiKey takes a function first", () => apiKey({ hunter2: { id: "a" } })],
    ["basic takes a function first", () => basic("ann", "hunter2")],
    ["mutualTls takes a function first", () => mutualTls({ name: "partner" })],
    ["scopes is not an option of bearer. Give it beside auth", () => bearer(nobody, { scopes: ["a"] })],
    ["headers is not an option of apiKey", () => apiKey(nobody, { headers: "X-Key" })],
    ["The options of fromMiddleware must be an object", () => fromMiddleware(nobody)],
    ["The options of openIdConnect must be an object", () => openIdConnect()],
    ["verify is not an option of openIdConnect", ({ url }) => openIdConnect({ ...issued(url), verify: nobody })],
    ["caller must be a function", ({ url }) => openIdConnect({ ...issued(url), caller: { tenant: "t" } })],
    [
      "client_credentials is not an option of flows",
      ({ url }) => oauth2({ ...issued(url), flows: { client_credentials: {} } }),
    ],
    ["auth must be a scheme", () => defineAgent({ ...echo, auth: allOf([byName, mutualTls()]) })],
  ]);
});

describe("agents, signatures and bridges refuse what they would ignore", () => {
  refuses([
    [
      "roles is not an option of the skill a",
      () => defineAgent({ ...echo, skills: [{ id: "a", description: "A", roles: [] }] }),
    ],
    [
      "require is not an option of an extension",
      () => defineAgent({ ...echo, extensions: [{ uri: "urn:a", require: true }] }),
    ],
    [
      "skill is not an option of extendedCard",
      () => defineAgent({ ...echo, auth: byName, extendedCard: { skill: [] } }),
    ],
    [
      "jku is not an option of signCard",
      async ({ client, url }) => signCard(client.card, await generateKey(), { jku: url }),
    ],
    ["hosts is not an option of verifyCard", ({ client }) => verifyCard(client.card, { hosts: [] })],
    [
      "token is not an option of webhookReceiver",
      ({ url }) => webhookReceiver({ agent: url, url, expects: nobody, onEvent: nobody, token: "hunter2" }),
    ],
    [
      "durable is not an option of fromExecutor",
      () => fromExecutor({ execute: nobody }, { ...anonymous, durable: true }),
    ],
    ["token is not an option of agentTools", ({ url }) => agentTools([url], { token: "hunter2" })],
    ["only is not an option of mcpSkills", ({ url }) => mcpSkills(url, { only: [] })],
    ["tools is not an option of an MCP address", ({ url }) => mcpSkills({ url, tools: [] })],
    [
      "accessToken is not an option of serveMcp. It belongs in http.",
      ({ url }) => serveMcp([url], { http: { port: 0 }, accessToken: "hunter2" }),
    ],
    ["token is not an option of http", ({ url }) => serveMcp([url], { http: { port: 0, token: "hunter2" } })],
    ["author is not an option of recordFromCard", ({ client }) => recordFromCard(client.card, { author: "a" })],
    ["bearer is not an option of readHubRecords", ({ url }) => readHubRecords(url, { bearer: "hunter2" })],
  ]);
});

test("a key whose value is undefined passes", async () => {
  const client = await (await served(echo, { database: undefined })).client({ requireSignature: undefined });
  expect((await client.send("hi", { taskID: undefined })).status.state).toBe("TASK_STATE_COMPLETED");
});

describe("a duration", () => {
  refuses([
    ['retention is ambiguous: "6M"', () => serve(echo, { ...local, retention: "6M" })],
    ['deadline is ambiguous: "1 M"', () => defineAgent({ ...echo, deadline: "1 M" })],
    ['timeout is ambiguous: "1M"', ({ client }) => client.send("hi", { timeout: "1M" })],
  ]);

  test.each([0, 30, 30 * 86_400])("of retention cannot be the bare number %d", async (retention) => {
    await expect(served(echo, { retention })).rejects.toThrow(/milliseconds. Give it a unit/);
  });

  test.each([3_600_000, "1m", "5MS", "2 Minutes"])("of retention may be %j", async (retention) => {
    await expect(served(echo, { retention })).resolves.toHaveProperty("url");
  });
});
