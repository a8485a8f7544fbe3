import { generateKeyPairSync } from "node:crypto";
import { bearer, registerAgent, textOf, unregisterAgent, webhookReceiver } from "holdfast-a2a";
import { expect, test } from "vitest";
import { outcome, spelledOut } from "../auth/support.ts";
import { folderWith } from "../cli/support.ts";
import { cardAt, listening } from "../signatures/support.ts";
import { BINDINGS, byName, collect, echo, eventually, gate, served } from "../support/served.ts";
import { gist, receiver } from "../webhooks/receiver.ts";
import { hubBefore, officialAgent } from "./gateway-support.ts";

/** An id that holds its token stays out of the audit trail. */
const known = bearer((token) => ({ id: token.toUpperCase() }));

const cardOf = (url, headers = {}) =>
  fetch(`${url}/.well-known/agent-card.json`, { headers: { "a2a-version": "1.0", ...headers } });

function keyPair(kid) {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const [own, published] = [privateKey, publicKey].map((key) => ({
    ...key.export({ format: "jwk" }),
    kid,
    alg: "ES256",
  }));
  return { own, published };
}

test("the card has the hub's addresses, schemes and signature, and none of the agent's", async () => {
  const [agentKey, hubKey] = [keyPair("agent"), keyPair("hub")];
  const skills = [{ id: "pay", description: "Pays", scopes: ["inner"], run: () => "Paid" }];
  const agent = await served({ ...echo, auth: spelledOut, skills }, { cardKeys: [agentKey.own] });
  const hub = await hubBefore(agent.url, { auth: byName, cardKeys: [hubKey.own] }, { token: "hub" });
  const { card, signature } = await hub.client({ token: "ada", trust: { keys: [hubKey.published] } });
  expect(signature.status).toBe("verified");
  const signers = card.signatures.map((each) => JSON.parse(Buffer.from(each.protected, "base64url")).kid);
  expect(new Set(signers)).toEqual(new Set([hubKey.published.kid]));
  expect(card.supportedInterfaces).toMatchObject([{ url: hub.url }, { url: hub.url }, { tenant: "it" }]);
  expect(JSON.stringify(card)).not.toMatch(new RegExp(`${new URL(agent.url).host}|inner`));
});

test("an agent's own address is taken out of its card's texts and links", async () => {
  const url = await listening((_, response) => {
    const links = { description: `Try ${url}.`, iconUrl: `${url}/i.png`, documentationUrl: "https://docs.test/" };
    response.setHeader("content-type", "application/json").end(JSON.stringify({ ...cardAt(url), ...links }));
  });
  const hub = await hubBefore(url);
  const card = await (await cardOf(hub.url)).json();
  expect([card.description, card.iconUrl, card.documentationUrl]).toEqual([
    `Try ${hub.url}.`,
    undefined,
    "https://docs.test/",
  ]);
});

test("the agent sees the hub's credentials and none of a caller's headers, and its 401 is not the caller's", async () => {
  const seen = [];
  const url = await listening((request, response) => {
    if (request.method === "GET")
      return response.setHeader("content-type", "application/json").end(JSON.stringify(cardAt(url)));
    seen.push(request.headers);
    response.writeHead(401, { "www-authenticate": 'Bearer realm="inside"' }).end();
  });
  const hub = await hubBefore(url, { auth: byName }, { token: "hub-secret" });
  const error = await (await hub.client({ token: "ada-secret", headers: { cookie: "ada-secret" } }))
    .send("hi")
    .catch((e) => e);
  expect(error).toMatchObject({
    code: "INTERNAL",
    challenge: undefined,
    message: expect.stringContaining("refused the hub"),
  });
  expect(seen).toMatchObject([{ authorization: "Bearer hub-secret" }]);
  expect(JSON.stringify(seen)).not.toContain("ada");
  expect(hub.logs).toContainEqual(expect.objectContaining({ agent: "it", message: "A call to an agent failed" }));
});

test.each(BINDINGS)(
  "over %s, an answer to a guest's question is denied, and the hub's own 403 is masked",
  async (binding) => {
    const skills = [{ id: "pay", description: "Pays", scopes: ["inner"], run: () => "Paid" }];
    const run = (task) => task.ask("Pay?", undefined, { to: "guest" });
    const agent = await served({ ...echo, durable: true, auth: byName, access: () => true, run });
    const hub = await hubBefore(agent.url, {}, { token: "hub" });
    const client = await hub.client({ binding });
    const task = await client.send("go");
    await expect(client.send("yes", { task })).rejects.toMatchObject({
      code: "PERMISSION_DENIED",
      message: expect.stringContaining(`Someone else must answer task ${task.id}`),
      metadata: { taskId: task.id },
    });
    expect(hub.logs.filter(({ level }) => level === "warn")).toEqual([]);

    const scoped = await served({ name: "scoped", description: "Pays", auth: byName, skills });
    const refused = await (await hubBefore(scoped.url, {}, { token: "hub" })).client({ binding });
    await expect(refused.send("pay", { task: await refused.send("go") })).rejects.toMatchObject({
      code: "INTERNAL",
      message: expect.stringContaining("refused the hub"),
    });
  },
);

test.each(BINDINGS)("over %s, an agent that a caller may not use is like one that never was", async (binding) => {
  const hub = await hubBefore((await served(echo)).url, { auth: known, allow: ({ caller }) => caller.id === "ADA" });
  expect(textOf(await (await hub.client({ binding, token: "ada" })).send("hi"))).toBe("hi");
  const answers = (slug) => async (token) => {
    const url = `${hub.root}/agents/${slug}`;
    const card = await cardOf(url, token ? { authorization: `Bearer ${token}` } : {});
    const client = await hub.client({ binding }, url);
    const error = await client.send("hi", { headers: token && { authorization: `Bearer ${token}` } }).catch((e) => e);
    return [card.status, client.card.description, error.code, error.message.replace(`"${slug}"`, "")];
  };
  for (const token of [undefined, "bob"]) expect(await answers("it")(token)).toEqual(await answers("nothing")(token));
  expect(hub.logs).toContainEqual(
    expect.objectContaining({ audit: true, caller: "BOB", outcome: "PERMISSION_DENIED" }),
  );
});

test("a caller who is denied one skill can send only where the agent keeps to the skill named", async () => {
  const skills = ["read", "refund"].map((id) => ({ id, description: id, run: () => id }));
  const agent = await served({ ...echo, run: undefined, skills });
  const rules = { auth: byName, allow: ({ caller, skill }) => skill !== "refund" || caller.id === "boss" };
  const naming = (skillId) => ({ metadata: { skillId } });

  const wary = await hubBefore(agent.url, rules);
  expect(await outcome((await wary.client("clerk")).send("go", naming("read")))).toBe("PERMISSION_DENIED");
  expect(textOf(await (await wary.client("boss")).send("go", naming("refund")))).toBe("refund");

  const clerk = await (await hubBefore(agent.url, { ...rules, keepsToSkill: () => true })).client("clerk");
  expect(textOf(await clerk.send("go", naming("read")))).toBe("read");
  for (const [content, options] of [
    ["refund", {}],
    ["go", naming("refund")],
    ["go", naming("unlisted")],
    ["go", { ...naming("read"), requestMetadata: { skillId: "refund" } }],
    [{ data: { skillId: "refund" } }, naming("read")],
  ])
    expect(await outcome(clerk.send(content, options))).toBe("PERMISSION_DENIED");
});

test("each caller has a rate, and each call can be audited", async () => {
  const hub = await hubBefore((await served(echo)).url, { auth: known, audit: "all", limits: { callsPerMinute: 1 } });
  const [ada, bob] = [await hub.client("ada"), await hub.client("bob")];
  const { id } = await ada.send("hi");
  expect([await outcome(ada.send("hi")), await outcome(bob.send("hi"))]).toEqual(["RATE_LIMITED", "OK"]);
  expect(hub.logs).toContainEqual(expect.objectContaining({ audit: true, agent: "it", caller: "ADA", taskId: id }));
});

test("a context goes on for its owner, and no two callers' ids meet at the agent", async () => {
  const agent = await officialAgent();
  const hub = await hubBefore(agent.url, { auth: byName });
  const [ada, bob] = [await hub.client("ada"), await hub.client("bob")];
  for (const [text, contextId] of [
    ["hi", "chat"],
    ["hi", undefined],
    ["greet", undefined],
  ]) {
    const first = await ada.send(text, { contextId });
    const same = { contextId: first.contextId, messageId: "1" };
    const second = await ada.send("again", same);
    await bob.send("again", same);
    const [a, b, c] = agent.received.splice(0);
    expect([second.contextId, second.history[0].messageId]).toEqual([first.contextId, "1"]);
    expect([b.contextId === a.contextId, c.contextId === a.contextId, c.messageId === b.messageId]).toEqual([
      true,
      false,
      false,
    ]);
  }
});

test("a task that a message refers to reaches the agent only from its owner", async () => {
  const agent = await served({
    ...echo,
    auth: byName,
    run: async (task) => `${(await task.referencedTasks()).length}`,
  });
  const hub = await hubBefore(agent.url, { auth: byName }, { token: "hub" });
  const ada = await hub.client("ada");
  const referenceTaskIds = [(await ada.send("hi")).id];
  const own = await ada.send("hi", { referenceTaskIds });
  expect([textOf(own), own.history[0].referenceTaskIds]).toEqual(["1", referenceTaskIds]);
  expect(textOf(await (await hub.client("bob")).send("hi", { referenceTaskIds }))).toBe("0");
});

test("without authentication, a guessable id shares nothing and lists nothing", async () => {
  const agent = await officialAgent();
  const client = await (await hubBefore(agent.url)).client();
  const short = { contextId: "chat", messageId: "1" };
  expect((await client.send("hi", short)).id).not.toBe((await client.send("hi", short)).id);
  expect(agent.received[0].contextId).not.toBe(agent.received[1].contextId);
  const { contextId } = await client.send("hi");
  const sizes = [undefined, "chat", contextId].map(
    async (contextId) => (await client.listTasks({ contextId })).totalSize,
  );
  expect(await Promise.all(sizes)).toEqual([0, 0, 1]);
});

test("a host that is allowed for agents is not open to webhooks", async () => {
  const [agent, hook] = [await officialAgent(), await receiver()];
  const client = await (await hubBefore(agent.url, { webhookHosts: undefined })).client();
  await expect(client.send("hi", { webhook: hook.url })).rejects.toMatchObject({ code: "INVALID_PARAMS" });
  expect([agent.received, hook.connections()]).toEqual([[], 0]);
});

test("the hub signs a webhook as the agent that the caller knows", async () => {
  const hub = await hubBefore((await served(echo)).url);
  const events = [];
  const url = await listening((request, response) => hook.node(request, response));
  const hook = webhookReceiver({
    agent: hub.url,
    url,
    expects: () => true,
    onEvent: (event) => void events.push(gist(event)),
  });
  await (await hub.client()).send("hi", { webhook: url });
  await eventually(() => expect(events).toEqual(["task", "hi", "COMPLETED"]));
});

test.each(["JSONRPC", "GRPC"])(
  "over %s, agents come and go, and a slug's next owner gets no earlier task",
  async (binding) => {
    const [first, second] = [await officialAgent(), await officialAgent()];
    const hub = await hubBefore("", { agents: [], publishers: byName });
    await registerAgent(hub.root, { url: first.url, slug: "it" }, { token: "ann" });
    const client = await hub.client({ binding });
    const asked = await client.send("ask");
    const running = client.stream("hold");
    await running.next();

    await unregisterAgent(hub.root, "it", { token: "ann" });
    expect(await outcome(client.send("hi"))).toBe("METHOD_NOT_FOUND");
    first.release();
    expect((await collect(running)).at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");

    await registerAgent(hub.root, { url: second.url, slug: "it" }, { token: "bob" });
    expect(await outcome(client.send("secret", { task: asked }))).toBe("TASK_NOT_FOUND");
    expect([textOf(await client.send("hi")), second.received.length]).toEqual(["hi", 1]);
  },
);

test("a slug that the operator gives to another address takes no task or context along", async () => {
  const [first, second] = [await officialAgent(), await officialAgent()];
  const options = { store: `sqlite:${folderWith({})}/hub.db`, auth: byName };
  async function through({ url }, work) {
    const hub = await hubBefore(url, options);
    return work(await hub.client("ada")).finally(hub.close);
  }
  const task = await through(first, (ada) => ada.send("ask", { contextId: "chat" }));
  await through(second, async (ada) => {
    expect(await outcome(ada.send("secret", { task }))).toBe("TASK_NOT_FOUND");
    await ada.send("hi", { contextId: "chat", referenceTaskIds: [task.id] });
  });
  expect(
    second.received.map((it) => [it.contextId === first.received[0].contextId, it.referenceTaskIds ?? []]),
  ).toEqual([[false, []]]);
  expect(textOf(await through(first, (ada) => ada.send("that", { task })))).toBe("that");
});

test("a card shows what the catalog would: nothing to a stranger, and no refused skill", async () => {
  const skills = ["read", "refund"].map((id) => ({ id, description: id, run: () => id }));
  const { url } = await served({ ...echo, run: undefined, skills });
  const idsIn = (card) => card.skills.map(({ id }) => id);
  const plain = await hubBefore(url, { auth: byName });
  expect(await (await cardOf(plain.url)).text()).not.toContain("refund");

  const allow = ({ caller, skill }) => skill === undefined || caller.id.includes(skill);
  const hub = await hubBefore(url, { auth: byName, allow });
  for (const ids of [["read"], ["read", "refund"]]) {
    const client = await hub.client(ids.join("-"));
    expect([client.card, await client.getExtendedAgentCard()].map(idsIn)).toEqual([ids, ids]);
  }
  expect((await cardOf(hub.url, { authorization: "Bearer neither" })).status).toBe(404);
});

test("forget deletes one caller's tasks and replies, at every agent", async () => {
  const [agent, other] = [await officialAgent(), await served(echo)];
  const hub = await hubBefore("", { auth: byName, agents: [{ url: agent.url, slug: "it" }, other.url] });
  const [ada, bob] = [await hub.client("ada"), await hub.client("bob")];
  const greet = async () => (await ada.send("greet", { messageId: "m" })).messageId;
  const [{ id }, reply] = [await ada.send("ask"), await greet(), await bob.send("hi")];
  await (await hub.client("ada", `${hub.root}/agents/echo`)).send("hi");
  expect(await hub.forget({ id: "ada" })).toBe(2);
  expect([await outcome(ada.getTask({ id })), (await bob.listTasks()).totalSize]).toEqual(["TASK_NOT_FOUND", 1]);
  expect(await greet()).not.toBe(reply);
});

test("a revoked webhook key is withdrawn at once, and signs nothing more", async () => {
  const hub = await hubBefore((await served(echo)).url);
  const tokens = [];
  const webhook = await listening((request, response) => {
    tokens.push(JSON.stringify(request.headers).match(/eyJ[\w-]+/)[0]);
    response.end();
  });
  const client = await hub.client();
  async function keysInUse() {
    await client.send("hi", { webhook });
    await eventually(() => expect(tokens).toHaveLength(3));
    const { keys } = await (await fetch(`${hub.url}/.well-known/jwks.json`)).json();
    const signers = tokens.splice(0).map((header) => JSON.parse(Buffer.from(header, "base64url")).kid);
    return [...new Set([...signers, ...keys.map(({ kid }) => kid)])];
  }
  const before = await keysInUse();
  await hub.rotateWebhookKeys({ revoke: true });
  const after = await keysInUse();
  expect([after.length, before.includes(after[0])]).toEqual([1, false]);
});

test("messages that a conversational agent gives to one task are of one task at the hub too", async () => {
  const { open, opened } = gate();
  const run = (task) => opened.then(task.messages).then((messages) => String(messages.length));
  const agent = await served({ ...echo, conversational: true, run });
  const hub = await hubBefore(agent.url, { auth: byName });
  const [ada, bob] = await Promise.all([hub.client("ada"), hub.client("bob")]);
  const options = { contextId: "chat", returnImmediately: true };
  const tasks = await Promise.all([ada, ada, ada, bob].map((client) => client.send("hi", options)));
  expect(tasks.map(({ id }) => id === tasks[0].id)).toEqual([true, true, true, false]);
  expect((await ada.listTasks({})).tasks).toHaveLength(1);
  open();
  await eventually(async () => expect(textOf(await ada.getTask({ id: tasks[0].id }))).toBe("2"));
});
