import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, posix } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { makeFolder } from "./support/folder.ts";
import { start } from "./support/process.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const folder = makeFolder({
  "app/agent.ts": `import { defineAgent } from "holdfast-a2a";
    export default defineAgent({ name: "echo", description: "Repeats", run: (task) => "You said: " + task.text });`,
  "app/no-node.mjs": `export async function resolve(specifier, context, next) {
    const found = await next(specifier, context);
    if (found.url.startsWith("node:")) throw new Error(context.parentURL + " imports " + specifier);
    return found;
  }`,
});
const app = join(folder.path, "app");
const installed = join(app, "node_modules", manifest.name);
const bin = join(installed, manifest.bin.holdfast);
let packed;

beforeAll(() => {
  // A copy without scripts is packed, because `prepare` would rebuild dist/ under the other tests.
  const copy = join(folder.path, "copy");
  cpSync(root, copy, { recursive: true, filter: (path) => !["node_modules", ".git"].includes(basename(path)) });
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  execFileSync("npm", ["pack", "--offline", "--silent"], { cwd: copy });
  mkdirSync(installed, { recursive: true });
  const tarball = join(copy, `${manifest.name}-${manifest.version}.tgz`);
  execFileSync("tar", ["-xzf", tarball, "-C", installed, "--strip-components=1"]);
  packed = readdirSync(installed, { recursive: true }).filter((path) => statSync(join(installed, path)).isFile());
  // Only what a user's install would bring, so that an import of a dev dependency fails.
  for (const name of Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })) {
    const link = join(app, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, "node_modules", name), link, "junction");
  }
});
afterAll(folder.remove);

const evaluate = (code) => start(process.execPath, ["--input-type=module", "-e", code], { cwd: app }).ended;

test("the tarball holds the code and types of each source file, the console's pages, and little else", () => {
  const sources = readdirSync(join(root, "src"), { recursive: true }).filter(
    (path) => /(?<!\.d)\.ts$/.test(path) && !path.startsWith("console/ui/"),
  );
  const built = sources.flatMap((path) => [".js", ".d.ts"].map((end) => join("dist", path.replace(/\.ts$/, end))));
  const pages = packed.filter((path) => path.startsWith("dist/console/ui/"));
  const others = [
    "LICENSE",
    "README.md",
    "package.json",
    "skills/holdfast/SKILL.md",
    "skills/holdfast/references/changing-an-agent.md",
    "skills/holdfast/references/examples.md",
  ];
  expect(packed.toSorted()).toEqual([...others, ...built, ...pages].sort());
  expect(pages).toContain("dist/console/ui/index.html");
  expect(pages.filter((path) => !/\.(html|js|css|svg)$/.test(path))).toEqual(["dist/console/ui/licenses.md"]);
});

test.each(Object.entries(manifest.exports).filter(([, target]) => target.types))(
  "the export %s loads, and has types",
  async (subpath, { types }) => {
    const name = posix.join(manifest.name, subpath);
    const ended = await evaluate(`console.log(Object.keys(await import("${name}")).length > 0)`);
    expect(ended).toEqual({ code: 0, stdout: "true\n", stderr: "" });
    expect(packed).toContain(join(types));
  },
);

test("the client's export loads nothing of Node, where the root export does", async () => {
  const guarded = (name) =>
    evaluate(`import { register } from "node:module";
      register("./no-node.mjs", import.meta.url);
      await import("${name}");`);
  expect((await guarded("holdfast-a2a/client")).code).toBe(0);
  expect((await guarded("holdfast-a2a")).stderr).toMatch(/ imports node:/);
});

test("the command serves an agent on SQLite, and calls it", async () => {
  expect((await start(process.execPath, [bin, "--version"]).ended).stdout).toBe(`${manifest.version}\n`);
  const server = start(process.execPath, [bin, "serve", "agent.ts", "--port", "0"], { cwd: app });
  onTestFinished(() => server.kill());
  const [, url] = await server.printed(/^Listening: (.+)\n/m);
  const { stdout } = await start(process.execPath, [bin, "send", "-a", url, "--transport", "grpc", "hi"]).ended;
  expect(stdout).toContain("You said: hi");
});
