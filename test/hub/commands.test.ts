import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { agentSource, folderWith, listening } from "../cli/support.ts";
import { runCli, serveCli } from "../support/process.ts";
import { echo, served } from "../support/served.ts";

test("with no set-up, an agent announces itself to a hub, and is found and called there", async () => {
  const cwd = folderWith({ "package.json": "{}", "agent.ts": agentSource('(task) => "Got " + task.text') });
  const hub = await listening(cwd, "hub", "--agent", (await served(echo)).url, "--allow-host", "localhost");
  const file = join(cwd, ".holdfast/hub.token");
  const token = readFileSync(file, "utf8");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(hub.output.stdout).not.toContain(token.trim());

  const agent = await serveCli(["agent.ts", "--register", hub.url], { cwd, env: { HOLDFAST_HUB_TOKEN: token } });
  onTestFinished(() => agent.kill());
  await agent.printed(/Registered with the hub/, "stderr");
  const [text, json] = await Promise.all([
    runCli(["search", "--hub", hub.url, "repeating"], { cwd }),
    runCli(["search", "--hub", hub.url, "testing", "-o", "json"], { cwd }),
  ]);
  expect(text.stdout).toMatch(/^Agent: echo\n.*Card: http.*\/agents\/echo\//s);
  writeFileSync(join(cwd, "entry.json"), JSON.stringify(JSON.parse(json.stdout).results[0]));
  expect((await runCli(["send", "-a", "entry.json", "hi"], { cwd })).stdout).toContain("Got hi");
});

test("a config module gives what flags cannot, and flags add to it", async () => {
  const [open, hidden] = await Promise.all([served(echo), served({ ...echo, name: "hidden" })]);
  const config = `
    import { bearer } from "holdfast-a2a";
    export default {
      store: "memory:",
      agents: ["${hidden.url}"],
      auth: bearer((id) => ({ id })),
      allow: ({ caller, agent }) => caller.id === "boss" || agent.slug === "echo",
    };`;
  const cwd = folderWith({ "hub.ts": config, ".env": "A2ACLI_AGENT_CARD=other.example\nA2ACLI_BEARER=boss" });
  const hub = await listening(cwd, "hub", "hub.ts", "--agent", open.url, "--allow-host", "127.0.0.1");
  expect(hub.output.stdout).toContain("Register: closed");
  const search = (...args) => runCli(["search", "--hub", hub.url, "repeats", ...args], { cwd });
  const [nobody, ann, boss, sent] = await Promise.all([
    search(),
    search("--bearer", "ann"),
    search("--bearer", "boss"),
    runCli(["send", "-a", `${hub.url}/.well-known/ard.json#hidden`, "--bearer", "boss", "ping"], { cwd }),
  ]);
  expect(nobody.code).toBe(4);
  expect([ann, boss].map(({ stdout }) => stdout.match(/(?<=^Agent: ).*/gm))).toEqual([["echo"], ["echo", "hidden"]]);
  expect(sent.stdout).toContain("ping");
});

test.each([
  ["hub --port 0 --store memory:", { HOLDFAST_HUB_TOKEN: "short" }, /at least 16/],
  ["hub --port 0 --store memory: --send-timeout 25h", {}, /sendTimeout must be/],
  ["hub --port 0 named.ts", {}, /no default export/],
  ["serve agent.ts --register AGENT", {}, /HOLDFAST_HUB_TOKEN/],
  ["serve agent.ts --register http://hub.invalid", { HOLDFAST_HUB_TOKEN: "t" }, /not encrypted/],
])("holdfast %s is refused", async (words, env, message) => {
  const cwd = folderWith({ "named.ts": "export const options = { auth: 1 };" });
  const { code, stderr } = await runCli(words.replace("AGENT", (await served(echo)).url).split(" "), { cwd, env });
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});
