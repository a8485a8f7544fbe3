// Installs Holdfast as a user would, from a tarball and from a git URL, and uses it. It needs the npm registry.
// It runs on this Node, and on each other whose bin folder is named: npm run test:install -- /opt/node24/bin
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { makeFolder } from "../support/folder.ts";
import { checkInit, checkTypes, checkUse, installPeers, manifest, type Project, ROOT, run } from "./checks.ts";

const work = makeFolder();
const here: Project = { cwd: ROOT, env: {} };

async function tarball(): Promise<string> {
  await run(here, "npm", "pack", "--ignore-scripts", "--pack-destination", work.path);
  return join(work.path, `${manifest.name}-${manifest.version}.tgz`);
}

/** A repository of the working tree, so that changes count before they are committed. */
async function gitUrl(): Promise<string> {
  const clone = { ...here, cwd: join(work.path, "clone") };
  cpSync(ROOT, clone.cwd, { recursive: true, filter: (path) => !["node_modules", ".git"].includes(basename(path)) });
  await run(clone, "git", "init");
  await run(clone, "git", "add", ".");
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
  await run(clone, "git", ...settings.flatMap((setting) => ["-c", setting]), "commit", "-m", "Test");
  return `git+${pathToFileURL(clone.cwd)}`;
}

/**
 * Offers the checkout's build of better-sqlite3 12 as its prebuilt binary. Where none can be fetched, each install would
 * compile it again. On another Node, only the build inside a git install takes it, and that never loads it.
 */
async function offerPrebuilt(node: Project): Promise<void> {
  const from = join(ROOT, "node_modules/better-sqlite3");
  const { version } = await import(join(from, "package.json"));
  const abi = (await run(node, "node", "-p", "process.versions.modules")).trim();
  const built = "build/Release/better_sqlite3.node";
  if (!existsSync(join(from, built))) return;
  // The installer tries to load a binary for its own Node, so any other Node gets an archive without one.
  const content = abi === process.versions.modules ? built : "LICENSE";
  const name = `better-sqlite3-v${version}-node-v${abi}-${process.platform}-${process.arch}.tar.gz`;
  await run(here, "tar", "-czf", join(work.path, name), "-C", from, content);
}

async function tryNode(bin: string, sources: Record<"tarball" | "git", string>): Promise<void> {
  const env = {
    PATH: `${bin}${delimiter}${process.env.PATH}`,
    npm_config_prefer_offline: "true",
    npm_config_better_sqlite3_local_prebuilds: work.path,
  };
  const version = (await run({ ...here, env }, "node", "--version")).trim();
  await offerPrebuilt({ ...here, env });
  for (const [kind, source] of Object.entries(sources)) {
    const started = performance.now();
    const project = { cwd: join(work.path, `${kind}-${version}`), env };
    mkdirSync(project.cwd);
    writeFileSync(join(project.cwd, "package.json"), "{}");
    await run(project, "npm", "install", source);
    const [size] = (await run(project, "du", "-sm", "node_modules")).split("\t");
    await checkUse(project);
    await checkTypes(project, { peers: false });
    if (kind === "tarball") {
      await checkInit(project, "basic");
      await checkInit(project, "ai-sdk");
      await installPeers(project);
      await checkTypes(project, { peers: true });
    }
    console.log(`Node ${version}, ${kind}: works. ${size} MiB, ${Math.round((performance.now() - started) / 1000)} s`);
  }
}

try {
  const sources = { tarball: await tarball(), git: await gitUrl() };
  const nodes = [dirname(process.execPath), ...process.argv.slice(2).map((bin) => resolve(bin))];
  const missing = nodes.find((bin) => !existsSync(join(bin, "node")));
  if (missing) throw new Error(`There is no node in ${missing}`);
  for (const result of await Promise.allSettled(nodes.map((bin) => tryNode(bin, sources)))) {
    if (result.status === "fulfilled") continue;
    console.error(result.reason);
    process.exitCode = 1;
  }
} finally {
  work.remove();
}
