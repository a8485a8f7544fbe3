import { execFileSync } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { connect, textOf } from "holdfast-a2a";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { CLI, start } from "../support/process.ts";
import { agentSource, folderWith, serving } from "./support.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const OUR_STACK = /dist\/|node_modules|node:internal/;
const linux = process.platform === "linux";
const root = process.getuid?.() === 0;
const ECHO = '{ name: "echo", description: "Repeats", run: (task) => task.text }';

/** A package without `"type": "module"`, with Holdfast installed. */
function project(files = {}, holdfast = ROOT) {
  const cwd = folderWith({
    "package.json": "{}",
    "a.ts": agentSource("(task) => task.text"),
    "main.mjs": `import { serve } from "holdfast-a2a";
      await serve(${ECHO}, { port: 0, store: process.argv[2] })
        .catch((error) => console.error("Error: " + error.message));
      process.exit(1);`,
    ...files,
  });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(holdfast, join(cwd, "node_modules/holdfast-a2a"), "junction");
  return cwd;
}

/** The command says it in one line, and `serve()` rejects with the same. @param under A program that runs both. */
async function expectRefusal(cwd, message, { store = "", under = [] } = {}) {
  const node = (...args) => {
    const [program, ...words] = [...under, process.execPath, ...args];
    return start(program, words, { cwd }).ended;
  };
  const cli = join(cwd, "node_modules/holdfast-a2a", CLI.slice(ROOT.length));
  const ended = await node(cli, "serve", "a.ts", "--port", "0", ...(store ? ["--store", store] : []));
  expect(ended).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(/^Error: .*\n$/) });
  expect(ended.stderr).toMatch(message);
  expect(ended.stderr).not.toMatch(OUR_STACK);
  expect(await node("main.mjs", ...(store ? [store] : []))).toEqual(ended);
}

/** Leaves a task in the project's default store, and gives a check that it is still there. */
async function keepTask(cwd, text = "kept") {
  const server = await serving(cwd, "a.ts");
  const { id } = await (await connect(server.url)).send(text);
  await server.kill("SIGTERM");
  async function expectKept() {
    const agent = await connect((await serving(cwd, "a.ts")).url);
    expect(textOf(await agent.getTask({ id }))).toBe(text);
  }
  return { id, expectKept };
}

describe("a wrong store URL", () => {
  test("with a typo in its scheme", () =>
    expectRefusal(project(), /must be memory:, sqlite:PATH or postgresql/, { store: "postgress://127.0.0.1/x" }));

  test("where nothing listens", async () => {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const store = `postgresql://me@127.0.0.1:${probe.address().port}/x`;
    await once(probe.close(), "close");
    await expectRefusal(project(), /ECONNREFUSED.*Start PostgreSQL, or correct the host and port/, { store });
  });

  test.runIf(inject("postgres")).each([
    [{ password: "wrong" }, /postgresql:\/\/postgres@.*password authentication failed/],
    [{ pathname: "/absent" }, /database "absent" does not exist/],
  ])("with %o", (change, message) =>
    expectRefusal(project(), message, { store: Object.assign(new URL(inject("postgres")), change).href }),
  );
});

describe.runIf(linux || !root)("a read-only folder", () => {
  // Permissions bind root only once it has given up this capability.
  const under = root ? ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override"] : [];

  test("without a store", async () => {
    const cwd = project();
    chmodSync(cwd, 0o500);
    onTestFinished(() => chmodSync(cwd, 0o700));
    await expectRefusal(cwd, /Cannot keep tasks in .*permission denied.*Give a store/, { under });
  });

  test("with a store, which is kept", async () => {
    const cwd = project();
    const { expectKept } = await keepTask(cwd);
    chmodSync(join(cwd, ".holdfast"), 0o500);
    await expectRefusal(cwd, /permission denied.*Change its permissions/, { under });
    chmodSync(join(cwd, ".holdfast"), 0o700);
    await expectKept();
  });
});

// A limit on the size of files stands for the disk's, which only root could set.
describe.runIf(linux)("a full disk", () => {
  test("at the start loses no task, and leaves the store ignored by git", async () => {
    const cwd = project();
    const { expectKept } = await keepTask(cwd);
    await expectRefusal(cwd, /the disk is full.*Free some space/, { under: ["prlimit", "--fsize=0"] });
    expect(readFileSync(join(cwd, ".holdfast/.gitignore"), "utf8")).toBe("*\n");
    await expectKept();
  });

  test("in mid-run refuses new tasks, is logged once, and lets a running task finish when there is room", async () => {
    const cwd = project({ "a.ts": agentSource('async (task) => { await until("go"); return task.text; }') });
    const server = await serving(cwd, "a.ts");
    const limit = (bytes) => execFileSync("prlimit", [`--pid=${server.child.pid}`, `--fsize=${bytes}:`]);
    const agent = await connect(server.url, { retry: false });
    const running = agent.send("begun before");
    await server.printed(/waiting for go/);

    limit(0);
    writeFileSync(join(cwd, "go"), "");
    await server.printed(/the disk is full.*Free some space/, "stderr");
    await expect(agent.send("no room")).rejects.toMatchObject({ code: "UNAVAILABLE" });

    limit("unlimited");
    expect(textOf(await running)).toBe("begun before");
    expect(textOf(await agent.send("room again"))).toBe("room again");
    expect(server.output.stderr.match(/"level":"error"/g)).toHaveLength(1);
    expect(server.output.stderr).not.toMatch(OUR_STACK);
  });
});

describe("a damaged database file", () => {
  const PAGE = 4096;

  test.each([
    ["of garbage", (bytes) => bytes.fill("garbage")],
    ["cut in half", (bytes) => bytes.subarray(0, bytes.length / 2)],
    ["without its last bytes", (bytes) => bytes.subarray(0, -10)],
    ["with a bad page in the middle", (bytes) => bytes.fill("garbage", 20 * PAGE, 21 * PAGE)],
  ])("%s is refused, and left as it was", async (_, spoil) => {
    const cwd = project();
    await keepTask(cwd);
    const file = join(cwd, ".holdfast/tasks.db");
    const spoiled = spoil(readFileSync(file));
    writeFileSync(file, spoiled);
    await expectRefusal(cwd, /the file is damaged.*Restore it from a backup/);
    expect(readFileSync(file).equals(spoiled)).toBe(true);
  });

  test("too large to check at the start is named in the log when the damage is met", async () => {
    const cwd = project();
    const { id } = await keepTask(cwd, "needle ".repeat(5000));
    const file = join(cwd, ".holdfast/tasks.db");
    const bytes = readFileSync(file);
    for (let page = 0; page < bytes.length; page += PAGE)
      if (bytes.subarray(page, page + PAGE).includes("needle ".repeat(50))) bytes.fill("garbage", page, page + PAGE);
    writeFileSync(file, bytes);
    truncateSync(file, 65 * 2 ** 20);

    const server = await serving(cwd, "a.ts");
    const agent = await connect(server.url, { retry: false });
    await expect(agent.getTask({ id })).rejects.toMatchObject({ code: "UNAVAILABLE" });
    await server.printed(/the file is damaged.*Restore it from a backup/, "stderr");
    expect(server.output.stderr).not.toMatch(OUR_STACK);
  });
});

describe("a better-sqlite3 that cannot run", () => {
  /** A project whose better-sqlite3 has no native part, and claims this version. */
  function unbuilt(version) {
    const copy = folderWith({});
    for (const name of ["dist", "package.json"]) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    const [from, to] = [ROOT, copy].map((folder) => join(folder, "node_modules"));
    cpSync(join(from, "better-sqlite3/lib"), join(to, "better-sqlite3/lib"), { recursive: true });
    writeFileSync(join(to, "better-sqlite3/package.json"), JSON.stringify({ version, main: "lib/index.js" }));
    for (const name of readdirSync(from))
      if (name !== "better-sqlite3") symlinkSync(join(from, name), join(to, name), "junction");
    return project({}, copy);
  }

  test("because its install script was not run", () =>
    expectRefusal(unbuilt("12.4.1"), /was not built for Node.*npm rebuild better-sqlite3/));

  test.runIf(Number(process.versions.napi) < 10)("because it is too new for this Node", () =>
    expectRefusal(unbuilt("13.0.0"), /needs Node 22\.14 or later.*npm install better-sqlite3@12/),
  );
});

describe("CommonJS", () => {
  test("can require every export, and serve", async () => {
    const cwd = project({
      "main.js": `const { exports: all } = require("holdfast-a2a/package.json");
        for (const subpath in all) require("holdfast-a2a" + subpath.slice(1));
        const { connect, serve, textOf } = require("holdfast-a2a");
        serve(${ECHO}, { port: 0 }).then(async ({ url, close }) => {
          console.log(textOf(await (await connect(url)).send("hi")));
          await close();
        });`,
    });
    expect(await start(process.execPath, ["main.js"], { cwd }).ended).toMatchObject({ code: 0, stdout: "hi\n" });
  });

  test.each(["a.js", "a.cjs"])("can export the agent from %s, and gets the running copy of Holdfast", async (file) => {
    const cwd = project({
      [file]: `const { A2AError, defineAgent } = require("holdfast-a2a");
        module.exports = defineAgent({ ...${ECHO}, reply() { throw new A2AError("RATE_LIMITED", "Slow down"); } });`,
    });
    const { url } = await serving(cwd, file, "--store", "memory:");
    await expect((await connect(url, { retry: false })).send("hi")).rejects.toMatchObject({ code: "RATE_LIMITED" });
  });
});
