import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hubBefore } from "../hub/gateway-support.ts";
import { runCli, startCli } from "../support/process.ts";
import { byName, echo, served } from "../support/served.ts";
import { visit } from "./server-support.ts";

async function started(args, options) {
  const running = startCli([...args, "--port", "0"], options);
  onTestFinished(async () => void (await running.kill("SIGTERM")));
  const [, url] = await running.printed(/^Console: (.+)\n/m);
  return { ...running, page: await visit(url) };
}

test("holdfast console calls with its flags' credentials, and ends at a signal", async () => {
  const server = await served({ ...echo, auth: byName });
  const { page, kill } = await started(["console", "-a", server.url, "--bearer", "alice-token"]);
  expect((await page.send("hi")).task.status.state).toBe("TASK_STATE_COMPLETED");
  expect((await kill("SIGINT")).code).toBe(0);
}, 30_000);

test("holdfast console --hub calls the hub's agents with its flags' credentials, and takes no -a beside it", async () => {
  const { root } = await hubBefore((await served(echo)).url, { auth: byName });
  const { page } = await started(["console", "--hub", root, "--bearer", "alice-token"]);
  const [{ id }] = (await page.ask("browse")).listings;
  expect((await page.send("hi", { agent: id })).task.status.state).toBe("TASK_STATE_COMPLETED");
  expect((await runCli(["console", "-a", root, "--hub", root])).stderr).toContain("cannot be used with");
}, 30_000);

test("holdfast console says when its port is taken", async () => {
  const { url } = await served(echo);
  const { code, stderr } = await runCli(["console", "-a", url, "--port", new URL(url).port]);
  expect(code).not.toBe(0);
  expect(stderr).toContain("another --port");
}, 30_000);

test("the console of holdfast dev inspects tasks, and keeps its page and its log across a reload", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "holdfast-console-"));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const write = (text) =>
    writeFileSync(join(cwd, "agent.ts"), `export default { name: "a", description: "A", run: () => "${text}" };`);
  write("one");
  const { page, printed } = await started(["dev", "agent.ts", "--store", "sqlite:tasks.db"], { cwd });
  const { task } = await page.send("hi");
  write("two");
  await printed(/^Reloaded/m);
  expect((await page.send("hi")).task.artifacts[0].parts[0].text).toBe("two");
  expect((await page.ask("inspect", { taskId: task.id })).task).toEqual(task);
  await expect(page.ask("inspect", { taskId: "none" })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  expect((await page.wire())[0].events[0].body).toContain("one");
}, 30_000);
