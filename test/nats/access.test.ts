import { createPrivateKey } from "node:crypto";
import dns from "node:dns";
import { createServer } from "node:net";
import { inspect } from "node:util";
import { readCard, readCatalog, textOf } from "holdfast-a2a";
import { expect, onTestFinished, test, vi } from "vitest";
import { brokerOf, checkSignIn } from "../../dist/bindings/nats/broker.js";
import { AddressPolicy } from "../../dist/bindings/network/address-policy.js";
import { folderWith } from "../cli/support.ts";
import { fileServer, hubWith } from "../hub/registry-support.ts";
import { certificates } from "../support/certificates.ts";
import { describeWithNats } from "../support/nats.ts";
import { byName, echo, eventually } from "../support/served.ts";
import { brokerWith, clientOf, operatorMode, sqlite } from "./support.ts";

const NATS = "urn:holdfast:nats";
const PASSWORD = "s3cret/p@ss";
const WITH_USER = `authorization { user: ada, password: "${PASSWORD}" }`;
const signedIn = (url, who = `ada:${encodeURIComponent(PASSWORD)}`) => url.replace("//", `//${who}@`);
const answerOf = async (client) => textOf(await (await client).send("hi"));
const at = (url) => ({ supportedInterfaces: [{ url, protocolBinding: NATS, protocolVersion: "1.0" }] });

/** Makes the system's resolver answer every name with loopback, and gives the names that it is asked for. */
function resolveAllToLoopback() {
  const names = [];
  const { lookup } = dns;
  const spy = vi.spyOn(dns, "lookup").mockImplementation((name, ...rest) => {
    names.push(name);
    lookup("127.0.0.1", ...rest);
  });
  onTestFinished(() => spy.mockRestore());
  return names;
}

describeWithNats("Finding agents on a broker", () => {
  test("without a port the card names the broker alone, and each agent is listed once", async () => {
    const broker = await brokerWith();
    const agents = [echo, { ...echo, name: "Übersetzer.* > PUB x" }];
    const store = sqlite();
    const { url } = await broker.serve(agents, { store });
    await broker.serve(agents, { store });
    expect(url).toBe(broker.url);
    expect((await readCard(`${url}/echo`)).card).toMatchObject(at(`${url}/echo`));
    const entries = await readCatalog(url);
    expect(entries.map((entry) => entry.url)).toEqual([`${url}/%C3%BCbersetzer-pub-x`, `${url}/echo`]);
    expect((await clientOf(entries[0])).card.name).toBe(agents[1].name);
  });

  test("a name stays one token of a subject", async () => {
    const broker = await brokerWith();
    for (const name of ["*", ">", "a.b", "a b%0D%0APUB"])
      await broker.serve({ ...echo, run: () => name }, { nats: `${broker.url}/${name}` });
    for (const name of ["*", ">", "a.b", "a b%0D%0APUB"]) expect(await answerOf(broker.client(name))).toBe(name);
    await expect(broker.client("a")).rejects.toThrow(/No agent answers/);
  });

  test("with a port too, the broker comes last in the card, and is not shown to clients of 0.3", async () => {
    const broker = await brokerWith();
    const server = await broker.serve(echo, { port: 0 });
    const old = await (await fetch(`${server.url}/.well-known/agent-card.json`)).json();
    expect(old.supportedInterfaces.at(-1).protocolBinding).toBe(NATS);
    expect(JSON.stringify(old.additionalInterfaces)).not.toContain("nats");
    expect((await broker.client("echo")).interface.protocolBinding).toBe(NATS);
  });

  test("a hub imports a broker's agents, calls them with its credentials, and keeps one that is away", async () => {
    const broker = await brokerWith(WITH_USER);
    const nats = signedIn(broker.url);
    const server = await broker.serve(echo, { nats });
    const hub = await hubWith({ nats, allowHosts: [], refresh: 100 });
    await eventually(async () => expect(await hub.slugs()).toHaveLength(1));
    const listed = await hub.get("/agents");
    expect(await answerOf(clientOf(listed.items[0]))).toBe("hi");
    await server.close();
    await broker.serve({ ...echo, name: "later" }, { nats });
    const alive = async () => (await hub.get("/agents")).items.map(({ metadata }) => metadata.alive !== false).sort();
    await eventually(async () => expect(await alive()).toEqual([false, true]));
    expect(inspect([listed, hub.logs], { depth: 9 })).not.toContain("s3cret");
  });

  test("a publisher's nats:// address passes the hub's guard, and gets no other broker's credentials", async () => {
    const [own, other] = [await brokerWith(WITH_USER), await brokerWith(WITH_USER)];
    const open = await brokerWith();
    await open.serve(echo);
    await other.serve(echo, { nats: signedIn(other.url) });
    const strict = await hubWith({ allowHosts: [] });
    await expect(strict.register("ann", `${open.url}/echo`)).rejects.toThrow(/private, loopback/);
    const hub = await hubWith({ nats: signedIn(own.url) });
    expect(await answerOf(clientOf((await hub.register("ann", `${open.url}/echo`)).entry))).toBe("hi");
    await expect(hub.register("bob", `${open.url}/%65cho`, "twin")).rejects.toThrow(/another slug/);
    await expect(hub.register("ann", `${other.url}/echo`, "other")).rejects.toThrow();
    await expect(hub.register("ann", signedIn(`${other.url}/echo`))).rejects.toThrow(/without a password/);
  });
});

describeWithNats("Who may use a broker", () => {
  test("a user and password or a token sign in, and show in no card, log or error", async () => {
    for (const [config, who] of [[WITH_USER], ["authorization { token: s3cret }", "s3cret"]]) {
      const broker = await brokerWith(config);
      const server = await broker.serve(echo, { nats: signedIn(broker.url, who) });
      const client = await clientOf(signedIn(`${broker.url}/echo`, who));
      expect(await answerOf(client)).toBe("hi");
      await broker.restart();
      await eventually(() => answerOf(client));
      const attempts = ["ada:s3cret-not", "ada:s3cret/x", "ada:1/s3cret", "s3cret%"].flatMap((wrong) => [
        clientOf(signedIn(`${broker.url}/echo`, wrong)),
        broker.serve(echo, { nats: signedIn(broker.url, wrong) }),
      ]);
      const errors = (await Promise.allSettled(attempts)).map(({ reason }) => reason);
      for (const error of errors) expect(error.message).toMatch(/other credentials|percent-encoded/);
      const shown = [server.url, server.agents, server.logs, client.url, client.card, errors];
      expect(inspect(shown, { depth: 9 })).not.toContain("s3cret");
    }
  });

  test("a .creds file signs in", async () => {
    const { config, creds } = operatorMode();
    const broker = await brokerWith(config);
    await broker.serve(echo, { nats: { url: broker.url, creds } });
    expect(await answerOf(broker.client("echo", { nats: { creds } }))).toBe("hi");
    await expect(broker.client("echo", { nats: { creds: "user.creds" } })).rejects.toThrow(/contents of a \.creds/);
  });

  test("tls:// checks the broker's certificate, and never falls back to plain text", async () => {
    const { ca, server, strangerCa } = certificates();
    const folder = folderWith({ ...server });
    const broker = await brokerWith(`tls { cert_file: "${folder}/cert", key_file: "${folder}/key" }`);
    const url = broker.url.replace("nats:", "tls:");
    await broker.serve(echo, { nats: { url, tls: { ca } } });
    expect(await answerOf(clientOf(`${url}/echo`, { tls: { ca } }))).toBe("hi");
    await expect(clientOf(`${url}/echo`, { tls: { ca: strangerCa } })).rejects.toMatchObject({ lasting: true });
    const uncertified = `tls://[::ffff:127.0.0.1]:${broker.port}/echo`;
    await expect(clientOf(uncertified, { tls: { ca } })).rejects.toThrow(/altnames/);
    resolveAllToLoopback();
    const named = (host) => clientOf(`tls://${host}:${broker.port}/echo`, { tls: { ca } });
    expect(await answerOf(named("agent.test"))).toBe("hi");
    await expect(named("other.test")).rejects.toThrow(/altnames/);
    await expect(clientOf(`tls://127.0.0.1:${(await brokerWith()).port}/echo`)).rejects.toThrow(/not support 'tls'/);
  });

  test("a broker that asks for client certificates gets those of the server, the client and the hub", async () => {
    const { ca, server, alice } = certificates();
    const folder = folderWith({ ...server, ca });
    const files = `cert_file: "${folder}/cert", key_file: "${folder}/key", ca_file: "${folder}/ca"`;
    const broker = await brokerWith(`tls { ${files}, verify: true }`);
    const url = broker.url.replace("nats:", "tls:");
    const tls = { ca, ...alice };
    await broker.serve(echo, { nats: { url, tls } });
    const locked = { type: "pkcs8", format: "pem", cipher: "aes-128-cbc", passphrase: "open" };
    const withPassphrase = { ...tls, key: createPrivateKey(alice.key).export(locked), passphrase: "open" };
    for (const how of [{ tls }, { nats: { tls } }, { tls: withPassphrase }])
      expect(await answerOf(clientOf(`${url}/echo`, how))).toBe("hi");
    const hub = await hubWith({ nats: { url, tls } });
    expect(await answerOf(clientOf((await hub.get("/agents")).items[0]))).toBe("hi");
    // The broker's alert is sometimes lost as it hangs up.
    await eventually(() =>
      expect(clientOf(`${url}/echo`, { tls: { ca } })).rejects.toMatchObject({
        message: expect.stringMatching(/needs a client certificate/),
        lasting: true,
      }),
    );
    await expect(broker.serve(echo, { nats: { url, tls: { ca, cert: alice.cert } } })).rejects.toThrow(/needs both/);
    await expect(broker.serve(echo, { nats: { url, tls: { ca: "ca.pem" } } })).rejects.toThrow(/contents of a PEM/);
  });

  test("the permissions that the docs give are enough, and a missing one is named", async () => {
    const broker = await brokerWith(`authorization { users: [
      { user: echo, password: p, permissions: { publish: "_INBOX.a2a.>", subscribe: [a2a.agents.echo, a2a.discover, "_INBOX.a2a.echo.>"] } }
      { user: ada, password: p, permissions: { publish: [a2a.agents.echo, "_INBOX.a2a.echo.>"], subscribe: "_INBOX.a2a.ada.>" } }
    ] }`);
    await broker.serve(echo, { nats: signedIn(broker.url, "echo:p") });
    const nats = signedIn(broker.url, "ada:p");
    expect(textOf(await (await broker.client("echo", { nats })).send("x".repeat(500_000)))).toHaveLength(500_000);
    await expect(broker.client("other", { nats })).rejects.toThrow(/not let this user publish to a2a.agents.other/);
    await expect(readCatalog(nats)).rejects.toThrow(/not let this user publish to a2a.discover/);
    await expect(broker.serve(echo, { nats })).rejects.toThrow(/not let this user subscribe to a2a.agents.echo/);
  });

  test("an agent without auth is refused a broker that others can reach", async () => {
    const broker = await brokerWith('client_advertise: "broker.test:4222"');
    await expect(broker.serve(echo)).rejects.toThrow(/has no auth.*--allow-anonymous/);
    await expect(broker.serve(echo, { allowAnonymous: true, singleUser: true })).rejects.toThrow(/singleUser/);
    await broker.serve(echo, { allowAnonymous: true });
    await broker.serve({ ...echo, name: "guarded", auth: byName });
    expect(await answerOf(broker.client("guarded", { token: "ada" }))).toBe("hi");
  });

  test("a token goes neither to a broker that only a card names, nor unencrypted to another machine", async () => {
    const broker = await brokerWith();
    await broker.serve({ ...echo, auth: byName });
    const card = (await fileServer()).add("echo", at(`${broker.url}/echo`));
    await expect(clientOf(card, { token: "ada" })).rejects.toThrow(/credentials were not sent/);
    expect(await answerOf(clientOf(card, { token: "ada", allowHosts: [`127.0.0.1:${broker.port}`] }))).toBe("hi");
    resolveAllToLoopback();
    const [far, how] = [`nats://Broker.test:${broker.port}`, { token: "ada" }];
    await expect(clientOf(`${far}/echo`, how)).rejects.toThrow(/not encrypted.*tls:\/\//);
    expect(await answerOf(clientOf(`${far}/echo`, { ...how, allowHosts: [far] }))).toBe("hi");
  });

  test("a broker's credentials go unencrypted to another machine only if its origin is allowed", async () => {
    const broker = await brokerWith(WITH_USER);
    await broker.serve(echo, { nats: signedIn(broker.url), allowHosts: [broker.url] });
    resolveAllToLoopback();
    const far = `nats://broker.test:${broker.port}`;
    const refusal = /not encrypted, so the broker's credentials/;
    for (const allowHosts of [[], ["broker.test"]])
      await expect(clientOf(signedIn(`${far}/echo`), { allowHosts })).rejects.toThrow(refusal);
    expect(await answerOf(clientOf(signedIn(`${far}/echo`), { allowHosts: [far] }))).toBe("hi");
    expect(() => checkSignIn(brokerOf({ url: far, creds: "any" }))).toThrow(refusal);
    const hub = await hubWith({ nats: signedIn(far), allowHosts: [far] });
    await eventually(async () => expect(await hub.slugs()).toHaveLength(1));
    await expect(hubWith({ nats: signedIn(far), allowHosts: [] })).rejects.toThrow(refusal);
  });

  test("a broker's origin in allowHosts opens its port to no webhook", () => {
    const policy = new AddressPolicy(["nats://broker.test:4222"]);
    const allows = (url) => policy.allows("broker.test", new URL(url));
    expect(["nats://broker.test:4222", "http://broker.test:4222"].map(allows)).toEqual([true, false]);
  });

  test("a broker that only a stranger names is not even looked up, until the operator allows it", async () => {
    const broker = await brokerWith();
    await broker.serve(echo);
    const lookedUp = resolveAllToLoopback();
    const files = await fileServer();
    const hub = await hubWith({ allowHosts: [] });
    // The card is at the broker's own name and port, so that having typed those does not pass for naming the broker.
    const through = (host, options) => {
      const card = files.card("echo", at(`nats://${host}:${broker.port}/echo`));
      const fetch = async () => Response.json(card);
      return answerOf(clientOf(`https://agent.test:${broker.port}`, { fetch, ...options }));
    };
    for (const host of ["inside.test", "agent.test", "127.0.0.1", "localhost", "a.localhost", "[::1]"]) {
      await expect(through(host)).rejects.toMatchObject({ name: "ForbiddenAddressError" });
      await expect(hub.register("ann", `nats://${host}:${broker.port}/echo`)).rejects.toThrow(/--allow-host/);
    }
    expect(lookedUp.filter((name) => name.endsWith(".test"))).toEqual([]);
    const origin = `nats://inside.test:${broker.port}`;
    for (const options of [{ allowHosts: [origin] }, { nats: origin }])
      expect(await through("inside.test", options)).toBe("hi");
  });

  test("a card from this machine may name a broker here, but none at a name that must be looked up", async () => {
    const broker = await brokerWith();
    await broker.serve(echo);
    resolveAllToLoopback();
    const files = await fileServer();
    const through = (host) => answerOf(clientOf(files.add(host, at(`nats://${host}:${broker.port}/echo`))));
    expect([await through("127.0.0.1"), await through("localhost")]).toEqual(["hi", "hi"]);
    await expect(through("inside.test")).rejects.toThrow(/can allow "nats:\/\/inside.test:\d+"/);
  });

  test("the addresses that a broker gossips are not followed", async () => {
    const listening = async (onSocket) => {
      const server = createServer(onSocket);
      await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
      onTestFinished(() => void server.close());
      return `127.0.0.1:${server.address().port}`;
    };
    let followed = 0;
    const info = { version: "2.9.10", proto: 1, max_payload: 1e6, connect_urls: [await listening(() => followed++)] };
    let calls = 0;
    const gossip = await listening((socket) => {
      socket.on("error", () => {}).write(`INFO ${JSON.stringify(info)}\r\n`);
      socket.on("data", (data) =>
        data.includes("PUB") ? ++calls && socket.end() : data.includes("PING") && socket.write("PONG\r\n"),
      );
    });
    const client = await clientOf((await fileServer()).card("echo", at(`nats://${gossip}/echo`)));
    for (let call = 0; call < 3; call++) await expect(client.send("hi")).rejects.toThrow(/broke$/);
    expect([calls, followed]).toEqual([3, 0]);
  });
});
