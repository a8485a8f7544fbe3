// What must work in a project that has installed Holdfast.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { fileURLToPath } from "node:url";
import { start } from "../support/process.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const HOLDFAST = "node_modules/.bin/holdfast";
/** The exports whose types name optional packages. */
const PEERS: Record<string, string[]> = {
  "./mcp": ["@modelcontextprotocol/client", "@modelcontextprotocol/server", "@hono/node-server"],
  "./official": ["@a2a-js/sdk"],
  "./ai-sdk": ["ai@6", "@types/json-schema"],
  "./ai-sdk/chat": ["ai@6"],
  "./openai-agents": ["@openai/agents@0.14", "zod"],
  "./langgraph": ["@langchain/core", "@langchain/langgraph"],
};
/** The OpenAI Agents SDK's own declarations do not compile with the latest `@types/node`. */
const FAULTY_DECLARATIONS = "node_modules/@openai/agents-";

export interface Project {
  cwd: string;
  /** Its PATH leads to the Node under test. */
  env: Record<string, string>;
}

/** Gives what the program prints. @throws With its output, if it fails. */
export async function run(project: Project, program: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await start(program, args, project).ended;
  assert.equal(code, 0, `In ${project.cwd}, ${program} ${args.join(" ")} failed:\n${stdout}${stderr}`);
  return stdout;
}

/** Serves the agent of `init` on SQLite, calls it, and opens the console on it. */
export async function checkUse(project: Project): Promise<void> {
  await run(project, HOLDFAST, "init", ".");
  const server = start(HOLDFAST, ["serve", "agent.ts", "--port", "0"], project);
  const [, url = ""] = await server.printed(/^Listening: (.+)\n/m);
  const desk = start(HOLDFAST, ["console", "-a", url, "--port", "0"], project);
  try {
    assert.match(server.output.stdout, /^Store: sqlite:/m);
    for (const binding of ["jsonrpc", "grpc"])
      assert.match(await run(project, HOLDFAST, "send", "-a", url, "--transport", binding, "hi"), /What is your name/);
    const [, address = ""] = await desk.printed(/^Console: (.+)\n/m);
    const page = await (await fetch(address)).text();
    const assets = page.match(/assets\/[^"]+/g) ?? [];
    assert.ok(assets.length > 0, `The console's page names no asset:\n${page}`);
    for (const asset of assets) assert.equal((await fetch(new URL(asset, address))).status, 200, asset);
  } finally {
    await Promise.all([desk.kill(), server.kill()]);
  }
}

/** For each template of `init`: how many tests it has, and what it answers to a chat. */
const TEMPLATES = {
  basic: { tests: 1, input: "Hi\nAda", answer: /Hello, Ada/ },
  "ai-sdk": { tests: 3, input: "Pay 120 to Ada\nyes", answer: /Stand-in, not a model\] Pretended to pay 120/ },
};

/** Makes a new project, and does what `init` says to do next. */
export async function checkInit(project: Project, template: keyof typeof TEMPLATES): Promise<void> {
  const { tests, input, answer } = TEMPLATES[template];
  // Beside the project and not in it, where a package that the new one lacks would be found all the same.
  const fresh = { cwd: `${project.cwd}-${template}`, env: { ...project.env, OPENAI_API_KEY: "" } };
  await run(project, HOLDFAST, "init", fresh.cwd, "--template", template);
  await run(fresh, "npm", "install");
  assert.match(await run(fresh, "npm", "test"), new RegExp(`pass ${tests}`));
  await run(fresh, "npm", "run", "check");
  const server = start(HOLDFAST, ["serve", "agent.ts", "--port", "0"], fresh);
  try {
    const [, url = ""] = await server.printed(/^Listening: (.+)\n/m);
    await server.printed(/^Store: sqlite:/m);
    assert.match((await start(HOLDFAST, ["chat", "-a", url], { ...fresh, input }).ended).stdout, answer);
  } finally {
    await server.kill();
  }
}

export async function installPeers(project: Project): Promise<void> {
  await run(project, "npm", "install", ...new Set(Object.values(PEERS).flat()));
}

/** Compiles an import of each export, our declarations included. @param peers Those that need optional packages, or the rest. */
export async function checkTypes(project: Project, { peers }: { peers: boolean }): Promise<void> {
  const names = Object.keys(manifest.exports)
    .filter((subpath) => subpath !== "./package.json" && subpath in PEERS === peers)
    .map((subpath) => posix.join(manifest.name, subpath));
  const source = names.map((name, index) => `export * as e${index} from "${name}";\n`).join("");
  writeFileSync(join(project.cwd, "exports.mts"), source);
  const tsc = join(ROOT, "node_modules/.bin/tsc");
  const strict = "exports.mts --noEmit --strict --skipLibCheck false --target es2023 --types node".split(" ");
  for (const module of ["--module nodenext", "--module preserve --moduleResolution bundler"]) {
    const { code, stdout, stderr } = await start(tsc, [...strict, ...module.split(" ")], project).ended;
    const errors = stdout.split("\n").filter((line) => /error TS\d+/.test(line));
    const isOpenAisFault = errors.length > 0 && errors.every((line) => line.startsWith(FAULTY_DECLARATIONS));
    assert.ok(code === 0 || isOpenAisFault, `In ${project.cwd}, tsc ${module} failed:\n${stdout}${stderr}`);
  }
}
