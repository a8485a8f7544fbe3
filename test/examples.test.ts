import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { serveCli, start } from "./support/process.ts";

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const run = (example, ...args) =>
  start(process.execPath, [path("node_modules/jiti/lib/jiti-cli.mjs"), path(`examples/${example}`), ...args]).ended;

test("the demo places one order although its purchasing agent is killed, and exits outside a terminal", async () => {
  const { code, stdout } = await run("restock/demo.ts");
  expect(stdout).toMatch(/found by its card.*Approve 7050 EUR.*kill -9.*The same key again.*text .*data .*file /s);
  expect(stdout).toContain("TASK_STATE_COMPLETED. Orders placed: 1.");
  expect(code).toBe(0);
});

test("the echo agent and its client work, in 6 and 3 lines of code", async () => {
  const server = await serveCli([path("examples/echo.ts"), "--store", "memory:"]);
  onTestFinished(() => server.kill());
  expect((await run("echo-client.ts", server.url)).stdout).toBe("You said: hello\n");
  const lines = (name) => readFileSync(path(`examples/${name}`), "utf8").match(/.+/g).length;
  expect([lines("echo.ts"), lines("echo-client.ts")]).toEqual([6, 3]);
});
