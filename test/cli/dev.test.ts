import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, textOf } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { runCli, startCli } from "../support/process.ts";
import { echo, eventually, served } from "../support/served.ts";
import { agentSource, folderWith, listening } from "./support.ts";

const FILES = {
  "agent.ts": `import { a } from "./lib/a.ts"; import c from "./c.json";
    ${agentSource('async (task) => (task.text === "ask" ? task.ask("Well?") : a + c.c)', "durable: true")}`,
  "lib/a.ts": 'import { b } from "../far/b.mjs"; export const a: string = "a" + b;',
  "far/b.mjs": 'export { b } from "./native.mjs";',
  "far/native.mjs": 'export const b = "b";',
  "c.json": '{ "c": "c" }',
};

async function developing() {
  const folder = folderWith(FILES);
  const dev = await listening(folder, "dev", "agent.ts");
  const client = await connect(dev.url, { breaker: false });
  onTestFinished(client.close);
  /** As editors do, by putting a new file in its place. */
  function save(name, content) {
    writeFileSync(join(folder, ".saving"), content);
    renameSync(join(folder, ".saving"), join(folder, name));
  }
  const says = (text) => eventually(async () => expect(textOf(await client.send("hi"))).toBe(text));
  return { dev, client, save, says };
}

test("it reloads when anything that the agent imports changes, and keeps its port and tasks", async () => {
  const { client, save, says } = await developing();
  const question = await client.send("ask");
  save("lib/a.ts", FILES["lib/a.ts"].replace('"a"', '"A"'));
  await says("Abc");
  save("far/native.mjs", 'export const b = "B";');
  await says("ABc");
  save("c.json", '{ "c": "C" }');
  await says("ABC");
  expect((await client.listTasks({ status: "TASK_STATE_INPUT_REQUIRED" })).tasks).toMatchObject([{ id: question.id }]);
  expect(textOf(await client.send("Fine", { task: question }))).toBe("Fine");
}, 60_000);

test("it reports a syntax error or a missing file, and serves the last good code until that is mended", async () => {
  const { dev, save, says } = await developing();
  save("lib/a.ts", "export const a = ;");
  await dev.printed(/a\.ts[\s\S]*still served/, "stderr");
  await says("abc");
  save("lib/a.ts", 'export { a } from "./new.ts";');
  await dev.printed(/new\.ts[\s\S]*still served/, "stderr");
  save("lib/new.ts", 'export const a = "new";');
  await says("newc");
}, 60_000);

test("it waits for an agent that is broken from the start, and leaves no server behind if it is killed", async () => {
  const cwd = folderWith({ "agent.ts": "export default {" });
  const dev = startCli(["dev", "agent.ts", "--port", "0"], { cwd });
  onTestFinished(() => dev.kill());
  await dev.printed(/Nothing is served/, "stderr");
  writeFileSync(join(cwd, "agent.ts"), agentSource("() => 1"));
  const [, url] = await dev.printed(/^Listening: (.+)\n/m);
  await dev.kill("SIGKILL");
  await expect(fetch(url)).rejects.toThrow();
});

test("it gives up on a port that is taken", async () => {
  const { port } = new URL((await served(echo)).url);
  const { code, stderr } = await runCli(["dev", "agent.ts", "--port", port], { cwd: folderWith(FILES) });
  expect([code, stderr]).toEqual([1, expect.stringContaining("the port is in use")]);
});
