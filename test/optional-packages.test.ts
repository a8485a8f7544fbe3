import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { agentSource, folderWith } from "./cli/support.ts";
import { runCli, serveCli, start } from "./support/process.ts";
import { echo, served } from "./support/served.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const peers = Object.keys(manifest.peerDependencies);
const isPeer = (name) => peers.some((peer) => `${name}/`.startsWith(`${peer}/`));

const asUrl = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
const hook = `const peers = ${JSON.stringify(peers)};
  export const resolve = (name, context, next) => next((${isPeer})(name) ? "@missing/package" : name, context);`;
/** For a process that finds none of the optional packages. */
const env = { NODE_OPTIONS: `--import "${asUrl(`(await import("node:module")).register("${asUrl(hook)}")`)}"` };

test("the library works without them, and each feature that needs some says what to install", async () => {
  const code = `
    const { connect, serve } = await import("holdfast-a2a");
    const { mcpSkills, serveMcp } = await import("holdfast-a2a/mcp");
    const agent = { name: "echo", description: "Repeats", run: () => "hi" };
    const server = await serve(agent, { port: 0, store: "memory:" });
    console.log((await (await connect(server.url)).send("hi")).status.state);
    const nats = server.url.replace("http", "nats");
    const tell = (error) => console.log(error.message);
    await serve(agent, { nats, store: "memory:" }).catch(tell);
    await connect(nats + "/echo").catch(tell);
    await mcpSkills(server.url).catch(tell);
    await serveMcp([server.url]).catch(tell);
    await server.close();`;
  const { stdout } = await start(process.execPath, ["--input-type=module", "-e", code], { cwd: root, env }).ended;
  expect(stdout).toMatch(
    /^TASK_STATE_COMPLETED\n(NATS needs .* npm install @nats-io\/.*\n){2}(MCP needs .* npm install @modelcontext.*\n){2}$/,
  );
});

test.each([
  ["mcp -a AGENT", "@modelcontextprotocol/server"],
  ["serve --mcp AGENT", "@modelcontextprotocol/client"],
  ["hub --port 0 --store memory: --nats BROKER", "@nats-io/transport-node"],
  ["serve agent.ts --port 0 --metrics-port 0", "@opentelemetry/sdk-node"],
])("holdfast %s says what to install", async (words, name) => {
  const { url } = await served(echo);
  const args = words.replace("AGENT", url).replace("BROKER", url.replace("http", "nats")).split(" ");
  const { code, stderr } = await runCli(args, { cwd: folderWith({ "agent.ts": agentSource('() => "hi"') }), env });
  expect([code, stderr]).toEqual([2, expect.stringMatching(new RegExp(`^Error: .*npm install .*${name}`, "m"))]);
});

test("settings that ask for telemetry cost a warning, and the agent is served", async () => {
  const cwd = folderWith({ "agent.ts": agentSource('() => "hi"') });
  const OTEL_EXPORTER_OTLP_ENDPOINT = (await served(echo)).url;
  const server = await serveCli(["agent.ts"], { cwd, env: { ...env, OTEL_EXPORTER_OTLP_ENDPOINT } });
  onTestFinished(() => server.kill());
  await server.printed(/^Warning: .* npm install @opentelemetry\/sdk-node@\S+$/m, "stderr");
  expect((await runCli(["send", "-a", server.url, "hi"], { env })).stdout).toContain("TASK_STATE_COMPLETED");
});

test("only the types of the bridges to them name any", () => {
  function needsPeer(types) {
    const reached = new Set([join(root, types)]);
    for (const file of reached) {
      for (const [, name] of readFileSync(file, "utf8").matchAll(/^(?:import|export) .*from "(.+?)";/gm)) {
        if (isPeer(name)) return true;
        if (name.startsWith(".")) reached.add(join(dirname(file), name.replace(/\.[jt]s$/, ".d.ts")));
      }
    }
    return false;
  }
  const needing = Object.entries(manifest.exports).filter(([, { types }]) => types && needsPeer(types));
  expect(needing.map(([name]) => name).sort()).toEqual([
    "./ai-sdk",
    "./ai-sdk/chat",
    "./langgraph",
    "./mcp",
    "./official",
    "./openai-agents",
  ]);
});
