import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { runCli, start } from "../support/process.ts";
import { inOrder, startProvider } from "../support/provider.ts";
import { folderWith } from "./support.ts";

const MODULES = fileURLToPath(new URL("../../node_modules", import.meta.url));

/** What npm install would do, without a network. */
function install(cwd) {
  symlinkSync(MODULES, join(cwd, "../node_modules"));
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(join(cwd, "vendor/holdfast-a2a"), join(cwd, "node_modules/holdfast-a2a"));
}

test("a new project passes its test and its type check, on its own copy of Holdfast", async () => {
  const parent = folderWith({});
  const { stdout } = await runCli(["init", "My Agent"], { cwd: parent });
  expect(stdout).toContain("cd 'My Agent'\n  npm install\n  npm run test");
  const cwd = join(parent, "My Agent");
  const { name, dependencies } = JSON.parse(readFileSync(join(cwd, "package.json"), "utf8"));
  expect([name, dependencies]).toEqual(["my-agent", { "holdfast-a2a": "file:vendor/holdfast-a2a" }]);

  install(cwd);
  expect(await start("npm", ["test"], { cwd }).ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("pass 1"),
  });
  expect(await start("npm", ["run", "check"], { cwd }).ended).toMatchObject({ code: 0 });
});

test("it writes nothing where there is an agent already", async () => {
  const cwd = folderWith({ "agent.ts": "mine" });
  expect((await runCli(["init"], { cwd })).code).toBe(2);
  expect([readdirSync(cwd), readFileSync(join(cwd, "agent.ts"), "utf8")]).toEqual([["agent.ts"], "mine"]);
});

test("in a package that has Holdfast, it adds the agent and its test alone", async () => {
  const files = { "package.json": '\ufeff{"dependencies":{"holdfast-a2a":"file:h.tgz"}}\r\n', ".gitignore": "mine" };
  const cwd = folderWith(files);
  expect((await runCli(["init"], { cwd })).stdout).toContain("Wrote: agent.ts, agent.test.ts\n");
  for (const [name, content] of Object.entries(files)) expect(readFileSync(join(cwd, name), "utf8")).toBe(content);
});

test("its copy of Holdfast is committed where git ignores dist", async () => {
  const cwd = folderWith({ ".gitignore": "dist/\n" });
  await runCli(["init"], { cwd });
  await start("git", ["init"], { cwd }).ended;
  const { stdout } = await start("git", ["ls-files", "--others", "--exclude-standard"], { cwd }).ended;
  expect(stdout).toContain("vendor/holdfast-a2a/dist/index.js\n");
});

describe("the ai-sdk template", () => {
  const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

  /** If the template ever missed its base URL, it must not call the real provider. */
  const LOOPBACK_ONLY = `data:text/javascript,${encodeURIComponent(`
    const real = fetch;
    globalThis.fetch = (url, init) =>
      new URL(url).hostname === "127.0.0.1" ? real(url, init) : Promise.reject(new Error("Not on loopback"));
  `)}`;

  async function project() {
    const parent = folderWith({});
    await runCli(["init", "claims", "--template", "ai-sdk"], { cwd: parent });
    install(join(parent, "claims"));
    return join(parent, "claims");
  }

  /** Serves the project with its own copy of the command, and says these lines to it. */
  async function chat(cwd, ...lines) {
    // Whoever runs the tests may have a real key.
    const unset = ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"].flatMap((name) => ["-u", name]);
    const serve = "vendor/holdfast-a2a/dist/cli/main.js serve agent.ts --port 0".split(" ");
    const server = start("env", [...unset, process.execPath, "--import", LOOPBACK_ONLY, ...serve], { cwd });
    onTestFinished(() => server.kill());
    const [, url] = await server.printed(/^Listening: (.+)\n/m);
    return (await runCli(["chat", "-a", url], { input: lines.join("\n") })).stdout;
  }

  test("passes its tests and its type check, with the versions that Holdfast is tested with", async () => {
    const cwd = await project();
    const { "holdfast-a2a": _, ...others } = manifestIn(cwd).dependencies;
    expect(manifestIn(join(MODULES, "..")).devDependencies).toMatchObject(others);
    expect(await start("npm", ["test"], { cwd }).ended).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("pass 3"),
    });
    expect(await start("npm", ["run", "check"], { cwd }).ended).toMatchObject({ code: 0 });
  }, 120_000);

  test("without a key, a stand-in answers and says so", async () => {
    expect(await chat(await project(), "Hello", "Pay 120 to Ada", "yes")).toMatch(
      /Stand-in, not a model.*OPENAI_API_KEY.*Approve pay.*Stand-in, not a model\] Pretended to pay 120 EUR to Ada/s,
    );
  }, 60_000);

  test("with a key in .env, the provider answers, and remembers the conversation", async () => {
    const call = { name: "pay", input: { to: "Ada", euros: 5 } };
    const provider = await startProvider(inOrder({ calls: [call] }, "It is paid", "You are welcome"));
    const cwd = await project();
    writeFileSync(join(cwd, ".env"), `OPENAI_API_KEY=test\nOPENAI_BASE_URL=${provider.url}\n`);
    expect(await chat(cwd, "Settle it", "yes", "Thanks")).toMatch(/Approve pay.*It is paid.*You are welcome/s);
    expect(provider.requests.at(-1).transcript.slice(1)).toEqual([
      "user: Settle it",
      'call pay {"to":"Ada","euros":5}',
      "result pay: Pretended to pay 5 EUR to Ada. No money has moved.",
      "assistant: It is paid",
      "user: Thanks",
    ]);
  }, 60_000);

  test("in a package, it names the dependencies that are missing, and overwrites no model.ts", async () => {
    const manifest = { "package.json": '{"dependencies":{"holdfast-a2a":"file:h.tgz","zod":"4"}}' };
    const init = (files) => runCli(["init", "--template", "ai-sdk"], { cwd: folderWith(files) });
    expect((await init(manifest)).stdout).toMatch(/npm install jiti '@ai-sdk\/openai@\S+' 'ai@\S+'\n/);
    expect(await init({ ...manifest, "model.ts": "mine" })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("already has model.ts"),
    });
  });
});
