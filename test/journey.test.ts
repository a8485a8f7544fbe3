import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { answerPart, connect, questionOf, textOf } from "holdfast-a2a";
import { serveHub } from "holdfast-a2a/hub";
import { expect, onTestFinished, test } from "vitest";
import { listening } from "./signatures/support.ts";
import { APP, oidcProvider, SERVICE } from "./support/oidc.ts";
import { runCli, serveCli } from "./support/process.ts";
import { byName, eventually, recordingLogger } from "./support/served.ts";
import { freshStoreUrl, hasPostgres } from "./support/stores.ts";

const AGENTS = fileURLToPath(new URL("journey/agents.ts", import.meta.url));

/** The manager's inbox, and a bank that never answers its first payment. */
async function backOffice() {
  const inbox = new Map<string, string>();
  const payments = [];
  const url = await listening(async (request, response) => {
    const body = await json(request);
    if (request.url === "/inbox") inbox.set(body.order, body.id);
    else if (payments.push(body) === 1) return;
    response.end(`R-${body.refund?.order}`);
  });
  return { url, inbox, payments };
}

/** Gives each connection to the next of `replicas`. */
async function loadBalancer(replicas) {
  let turn = 0;
  const server = createServer((near) => {
    const far = createConnection(Number(new URL(replicas[turn++ % replicas.length].url).port), "127.0.0.1");
    near.pipe(far).pipe(near);
    near.on("error", () => far.destroy());
    far.on("error", () => near.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Two replicas of both agents on PostgreSQL, with the support agent behind a hub. */
async function openShop() {
  const replicas = [];
  const [oidc, office, url, store] = await Promise.all([
    oidcProvider(),
    backOffice(),
    loadBalancer(replicas),
    freshStoreUrl("postgres"),
  ]);
  const { issuer, audience } = oidc;
  const refundsUrl = `${url}/refunds`;
  const oauth = { ...SERVICE, issuer, scopes: ["write"] };
  const env = { SHOP: JSON.stringify({ office: office.url, refundsUrl, audience, oauth }) };
  async function addReplica() {
    const replica = await serveCli([AGENTS, "--store", store, "--url", url, "--lease", "1s"], { env });
    onTestFinished(() => replica.kill());
    replicas.push(replica);
  }
  await Promise.all([addReplica(), addReplica()]);
  const hub = await serveHub({
    port: 0,
    store,
    logger: recordingLogger().logger,
    auth: byName,
    agents: [{ url: `${url}/support`, upstream: { token: "hub-token" } }],
    namesCaller: () => true,
    breaker: false,
  });
  onTestFinished(hub.close);
  async function client(address, options) {
    const connected = await connect(address, options);
    onTestFinished(connected.close);
    return connected;
  }
  const supportUrl = `${hub.url}/agents/support`;
  return {
    ...office,
    supportUrl,
    addReplica,
    replicas,
    kill: (pid) =>
      replicas
        .splice(
          replicas.findIndex(({ child }) => child.pid === pid),
          1,
        )[0]
        .kill(),
    customer: (token) => client(supportUrl, { token }),
    refundsAsSupport: () => client(refundsUrl, { oauth }),
    refundsAs: (person) =>
      client(refundsUrl, { oauth: { ...APP, issuer, scopes: ["read"], authorize: (at) => oidc.signIn(at, person) } }),
  };
}

test.skipIf(!hasPostgres)(
  "a shop pays each refund once through two crashes, and only a manager approves a large one",
  async () => {
    const shop = await openShop();
    const { inbox, payments } = shop;
    const [alice, bob] = await Promise.all([shop.customer("alice"), shop.customer("bob")]);
    const contextId = "chat";

    // Each customer has a conversation of their own, even under one id.
    expect(textOf(await alice.send("It is about order A1", { contextId }))).toBe("Noted A1");
    const cli = await runCli(["send", "-a", shop.supportUrl, "--bearer", "bob", "--context-id", contextId, "refund 5"]);
    expect(cli.stdout).toContain("Which order?");

    // A replica dies after the bank has paid, and before it hears so.
    const small = alice.send("refund 20", { contextId });
    await eventually(() => expect(payments).not.toEqual([]));
    await shop.kill(payments[0].pid);
    expect(textOf(await small)).toBe("Refunded: R-A1");

    // Two large refunds wait. Bob's claim to be Alice is dropped.
    const requestMetadata = { "urn:holdfast:caller": { id: "alice" } };
    const [hers, his] = await Promise.all([
      alice.send("refund 900", { contextId, returnImmediately: true }),
      bob.send("refund 500 on order B2", { returnImmediately: true, requestMetadata }),
      shop.addReplica(),
    ]);
    for (const [customer, { id }] of [
      [alice, hers],
      [bob, his],
    ]) {
      await eventually(async () => {
        const { status } = await customer.getTask({ id });
        expect([status.state, textOf(status.message)]).toEqual([
          "TASK_STATE_WORKING",
          expect.stringMatching(/^Waiting/),
        ]);
      });
    }

    // Neither a customer nor the support agent can approve one.
    const yes = answerPart({ needsPerson: true }, { approved: true }, { by: "person" });
    const notFound = { code: "TASK_NOT_FOUND" };
    await expect(bob.getTask({ id: hers.id })).rejects.toMatchObject(notFound);
    await expect(bob.send(yes, { taskId: hers.id })).rejects.toMatchObject(notFound);
    await expect(bob.send(yes, { taskId: his.id })).rejects.toMatchObject({ code: "UNSUPPORTED_OPERATION" });
    expect((await bob.listTasks({})).tasks).toHaveLength(2);
    const direct = { taskId: inbox.get("B2") };
    await expect((await shop.refundsAs("bob")).send(yes, direct)).rejects.toMatchObject(notFound);
    await expect((await shop.refundsAsSupport()).send(yes, direct)).rejects.toMatchObject({
      code: "PERMISSION_DENIED",
    });

    // The older replica dies while they wait, and then the manager decides.
    await shop.kill(shop.replicas[0].child.pid);
    const manager = await shop.refundsAs("manager");
    for (const [order, approved] of Object.entries({ A1: false, B2: true })) {
      const task = await manager.getTask({ id: inbox.get(order) });
      await manager.send(answerPart(questionOf(task), { approved }, { by: "person" }), { task });
    }
    await eventually(async () => {
      const ends = await Promise.all([alice.getTask({ id: hers.id }), bob.getTask({ id: his.id })]);
      expect(ends.map((task) => [task.status.state, textOf(task)])).toEqual([
        ["TASK_STATE_REJECTED", "A manager declined"],
        ["TASK_STATE_COMPLETED", "Refunded: R-B2"],
      ]);
    });

    // The bank pays once for each key.
    expect([...new Map(payments.map(({ key, refund }) => [key, refund])).values()]).toEqual([
      { customer: "alice", order: "A1", amount: 20 },
      { customer: "bob", order: "B2", amount: 500 },
    ]);
  },
  90_000,
);
