import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import {
  basic,
  bearer,
  defineAgent,
  generateKey,
  mutualTls,
  openIdConnect,
  publicKey,
  readCard,
  serve,
} from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { redacted } from "../../dist/cli/output/terminal.js";
import { hide } from "../../dist/cli/secrets.js";
import { certificates } from "../support/certificates.ts";
import { APP, AUDIENCE, oidcProvider, SERVICE } from "../support/oidc.ts";
import { CLI, runCli, startCli } from "../support/process.ts";
import { recordingLogger } from "../support/served.ts";
import { folderWith } from "./support.ts";

async function serving(auth, options) {
  const agent = defineAgent({ name: "who", description: "Greets", auth, run: (task) => `Hello ${task.caller?.id}` });
  const server = await serve(agent, {
    port: 0,
    store: "memory:",
    drain: 0,
    logger: recordingLogger().logger,
    ...options,
  });
  onTestFinished(() => server.close());
  return server.url;
}
const run = (args, options) => runCli(args.split(" "), options);

test("a flag beats the environment, then the nearest file, then the global one", async () => {
  const root = folderWith({
    "a2a-cli/.env": "A2ACLI_TIMEOUT=4s\nA2ACLI_TASK_ID=4\nA2ACLI_CONTEXT_ID=4\nA2ACLI_BEARER=s3cret",
    "app/.env":
      '\ufeffA2ACLI_TIMEOUT=3s\r\n  \r\nA2ACLI_TASK_ID=3\r\nexport a2acli_context_id = "3" # ours\r\nA2ACLI_INSECURE=1\r\n',
    "app/src/.env/pyvenv.cfg": "",
  });
  const env = { XDG_CONFIG_HOME: root, A2ACLI_TIMEOUT: "2s", A2ACLI_TASK_ID: "2", A2ACLI_DEBUG: "false" };
  const { stdout, stderr } = await run("config show --timeout 1s -o json", { cwd: join(root, "app/src"), env });
  expect(JSON.parse(stdout).settings).toMatchObject({
    A2ACLI_TIMEOUT: { value: "1s", source: "flag" },
    A2ACLI_TASK_ID: { value: "2", source: "environment" },
    A2ACLI_CONTEXT_ID: { value: "3", source: join(root, "app/.env") },
    A2ACLI_BEARER: { value: "[hidden]", source: join(root, "a2a-cli/.env") },
    A2ACLI_INSECURE: { value: false, source: "default" },
    A2ACLI_DEBUG: { value: false },
  });
  expect(stderr).toMatch(/A2ACLI_INSECURE in .* is ignored/);
});

test("an agent that only a found .env names gets no credential from elsewhere", async () => {
  const seen = [];
  const url = await serving(bearer((token) => seen.push(token) && { id: token }));
  const cwd = folderWith({ ".env": `A2ACLI_AGENT_CARD=${url}` });
  const global = (text) => ({ XDG_CONFIG_HOME: folderWith({ "a2a-cli/.env": text }) });
  const refused = await Promise.all([
    run("send hi --bearer mine", { cwd }),
    run("send hi", { cwd, env: { A2ACLI_BEARER: "mine" } }),
    run("send hi", { cwd, env: global("A2ACLI_BEARER=mine") }),
    run("send hi", { cwd, env: global("A2ACLI_AGENT_CARD=localhost:1\nA2ACLI_BEARER=mine") }),
  ]);
  expect([refused.map(({ code }) => code), seen]).toEqual([[2, 2, 2, 4], []]);
  expect((await run("send hi --bearer mine --config .env", { cwd })).stdout).toContain("Hello mine");
});

test("a short secret is hidden where it is a value, and ordinary words stay", () => {
  for (const secret of ["a", "found", 'lo"ng secret']) hide(secret);
  expect(redacted('Token "a" is not a card, Bearer a, unfounded, found, "lo\\"ng secret"')).toBe(
    'Token "[hidden]" is not a card, Bearer [hidden], unfounded, [hidden], "[hidden]"',
  );
});

test("--basic signs in, and stays out of the wire log", async () => {
  const url = await serving(basic((id, password) => (password === "pa:ss" ? { id } : undefined)));
  const { stdout, stderr } = await run(`send -a ${url} hi --basic ann:pa:ss --debug`);
  expect(stdout).toContain("Hello ann");
  expect(stderr).toContain("> authorization: Basic [hidden]");
  expect(stderr).not.toContain(btoa("ann:pa:ss"));
});

test("mutual TLS with a private authority", async () => {
  const { server, ca, bob } = certificates();
  const url = await serving(
    mutualTls(() => ({ id: "bob" })),
    { tls: { ...server, ca } },
  );
  const cwd = folderWith({ ca, ...bob });
  const send = (flags) => run(`send -a ${url} hi${flags}`, { cwd });
  const [known, unverified, insecure] = await Promise.all(
    [" --tls-ca ca --tls-cert cert --tls-key key", "", " --insecure"].map(send),
  );
  expect(known.stdout).toContain("Hello bob");
  expect(unverified.code).toBe(3);
  expect(insecure).toMatchObject({ code: 4, stderr: expect.stringContaining("Warning: --insecure") });
});

test.each(["send hi", "mcp", "conformance --transport rest --patience 1m"])(
  "%s finds an agent in a catalog on the web, with a private authority and a client certificate",
  async (command) => {
    const { server, ca, bob } = certificates();
    const url = await serving(
      mutualTls(() => ({ id: "bob" })),
      { tls: { ...server, ca } },
    );
    const entries = [
      { displayName: "Who", identifier: "urn:air:example.com:who", type: "application/a2a-agent-card+json", url },
    ];
    const catalog = createServer(server, (_, response) => response.end(JSON.stringify({ entries })));
    await once(catalog.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void catalog.close());
    const agent = `https://127.0.0.1:${catalog.address().port}/all.json#who --allow-host ${new URL(url).host}`;
    const cwd = folderWith({ ca, ...bob });
    const { code, stdout, stderr } = await run(`${command} -a ${agent} --tls-ca ca --tls-cert cert --tls-key key`, {
      cwd,
    });
    expect(code, stdout + stderr).toBe(0);
  },
);

test("a card is verified only by a trusted key, also when it comes from a catalog", async () => {
  const [key, other] = await Promise.all([generateKey(), generateKey()]);
  const url = await serving(undefined, { cardKeys: [key] });
  const entry = {
    identifier: "urn:air:example.com:who",
    type: "application/a2a-agent-card+json",
    data: (await readCard(url)).json,
  };
  const files = { good: publicKey(key), bad: { keys: [publicKey(other)] }, "catalog.json": { entries: [entry] } };
  const cwd = folderWith(Object.fromEntries(Object.entries(files).map(([name, json]) => [name, JSON.stringify(json)])));
  const get = (flags) => run(`card get -a ${flags}`, { cwd });
  const [plain, good, bad] = await Promise.all(
    [url, "catalog.json#who --trust-key good", `${url} --trust-key bad`].map(get),
  );
  expect(plain.stdout).toContain("Signature: unverifiable");
  expect(good.stdout).toContain("Signature: verified");
  expect(bad).toMatchObject({ code: 4, stdout: "" });
});

test.each(["--device", "--browser", "client credentials"])(
  "a login by %s is saved, renewed once, and deleted",
  async (flow) => {
    const provider = await oidcProvider();
    const url = await serving(openIdConnect({ issuer: provider.issuer, audience: AUDIENCE }));
    const isPerson = flow.startsWith("--");
    const env = { XDG_CONFIG_HOME: folderWith({}), ...(!isPerson && { A2ACLI_CLIENT_SECRET: SERVICE.clientSecret }) };
    const who = isPerson ? `${APP.clientId} ${flow}` : SERVICE.clientId;
    const login = startCli(
      `auth login -a ${url} --issuer ${provider.issuer} --resource ${AUDIENCE} --scope read --debug --client-id ${who}`.split(
        " ",
      ),
      { env },
    );
    onTestFinished(() => login.kill());
    if (isPerson) {
      const page = new URL((await login.printed(/^Open (\S+) /m, "stderr"))[1]);
      await provider.signIn(page);
    }
    const { code, stderr } = await login.ended;
    expect(code, stderr).toBe(0);
    const file = join(env.XDG_CONFIG_HOME, "a2a-cli/holdfast-logins.json");
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const saved = readFileSync(file, "utf8");
    expect(stderr).not.toContain(/"accessToken": "(.+?)"/.exec(saved)[1]);

    writeFileSync(file, saved.replace(/"renewAt": \d+/, '"renewAt": 1'));
    const sends = await Promise.all([1, 2].map(() => run(`send -a ${url} hi`, { env })));
    for (const { stdout } of sends) expect(stdout).toContain("Hello ");
    expect(provider.grants).toHaveLength(2);
    if (!isPerson) {
      // As the file stands between another command's deleting a token and saving the next.
      const logins = JSON.parse(saved);
      for (const each of Object.values(logins)) each.tokens = {};
      writeFileSync(file, JSON.stringify(logins));
      await Promise.all([1, 2, 3].map(() => run(`send -a ${url} hi`, { env })));
      expect(provider.grants).toHaveLength(3);
    }
    expect((await run(`conformance -a ${url} --transport rest --patience 1m`, { env })).code).toBe(0);
    const args = [CLI, "mcp", "-a", url];
    const host = new Client({ name: "host", version: "1" });
    await host.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
    onTestFinished(() => host.close());
    expect(JSON.stringify(await host.callTool({ name: "who", arguments: { text: "hi" } }))).toContain("Hello ");
    await run(`auth logout -a ${url}`, { env });
    expect((await run(`conformance -a ${url} --transport rest`, { env })).code).toBe(4);
    expect((await run(`auth status -a ${url}`, { env })).code).toBe(4);
  },
);
