import { onTestFinished } from "vitest";
import { makeFolder } from "../support/folder.ts";
import { serveCli, startCli } from "../support/process.ts";

/** A folder that is removed after the test. */
export function folderWith(files) {
  const { path, remove } = makeFolder(files);
  onTestFinished(remove);
  return path;
}

/** A `holdfast serve` that is killed after the test. */
export async function serving(cwd, ...args) {
  const server = await serveCli(args, { cwd });
  onTestFinished(() => server.kill());
  return server;
}

/** The source of an agent's file. Its handler can wait for a file to appear, with `await until(name)`. */
export function agentSource(run, options = "") {
  return `
    import { appendFileSync, existsSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    import { A2AError, defineAgent } from "holdfast-a2a";
    async function until(name) {
      console.log("waiting for " + name);
      while (!existsSync(name)) await sleep(10);
    }
    export default defineAgent({ name: "tester", description: "Tests", run: ${run}, ${options} });`;
}

/** A `holdfast dev` or `demo-server` on a free port, which is stopped after the test. */
export async function listening(cwd, ...args) {
  const running = startCli([...args, "--port", "0"], { cwd });
  onTestFinished(() => running.kill("SIGTERM"));
  const [, url] = await running.printed(/^Listening: (.+)\n/m);
  return { ...running, url };
}
