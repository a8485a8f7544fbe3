/** The adapter in a project whose `@a2a-js/sdk` is 0.3. */

import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { RequestContext } from "a2a-sdk-03/server";
import { textOf } from "holdfast-a2a";
import { afterAll, expect, test } from "vitest";
import { start, stateOf } from "../agent/support.ts";
import { makeFolder } from "../support/folder.ts";
import { byName } from "../support/served.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const folder = makeFolder({});
afterAll(folder.remove);
const modules = join(folder.path, "app/node_modules");
mkdirSync(join(modules, "@a2a-js"), { recursive: true });
symlinkSync(join(root, "node_modules"), join(folder.path, "node_modules"), "junction");
symlinkSync(join(root, "node_modules/a2a-sdk-03"), join(modules, "@a2a-js/sdk"), "junction");
for (const name of ["dist", "package.json"])
  cpSync(join(root, name), join(modules, "holdfast-a2a", name), { recursive: true });
const { fromExecutor } = await import(join(modules, "holdfast-a2a/dist/bridges/official/index.js"));

const card = {
  name: "Painter",
  description: "Paints",
  url: "http://localhost:41241/",
  protocolVersion: "0.3.0",
  version: "0.0.2",
  capabilities: { streaming: true },
  defaultInputModes: ["text"],
  defaultOutputModes: ["text"],
  skills: [{ id: "paint", name: "Paint", description: "Paints", tags: ["art"] }],
};
const words = (text) => ({ kind: "message", messageId: text, role: "agent", parts: [{ kind: "text", text }] });

test("an executor for 0.3 is given its own shapes, asks, and completes with a file", async () => {
  const seen = [];
  async function execute(context, bus) {
    const { taskId, contextId, task, userMessage } = context;
    const update = (kind, rest) => bus.publish({ kind, taskId, contextId, ...rest });
    seen.push(context);
    if (task) {
      const parts = [{ kind: "file", file: { bytes: "AAE=", mimeType: "image/png" } }];
      update("artifact-update", { artifact: { artifactId: "picture", parts } });
      update("status-update", { status: { state: "completed" }, final: true });
    } else {
      bus.publish({ kind: "task", id: taskId, contextId, status: { state: "submitted" }, history: [userMessage] });
      update("status-update", { status: { state: "input-required", message: words("Which?") }, final: true });
    }
    bus.finished();
  }
  const agent = start(fromExecutor({ execute }, { card, auth: byName }), { token: "ada" });
  const question = await agent.send("a door");
  const done = await agent.send("red", { task: question });
  expect([agent.card.name, textOf(question), stateOf(done)]).toEqual(["Painter", "Which?", "COMPLETED"]);
  expect(done.artifacts).toEqual([{ artifactId: "picture", parts: [{ raw: "AAE=", mediaType: "image/png" }] }]);
  expect(seen[1]).toBeInstanceOf(RequestContext);
  expect(seen[1].userMessage).toMatchObject({ kind: "message", role: "user", parts: [{ kind: "text", text: "red" }] });
  expect(seen[1].task).toMatchObject({ kind: "task", status: { state: "input-required" } });
  expect(seen[1].context.user.userName).toBe("ada");
});

test("an executor for 0.3 answers with a bare Message", async () => {
  const execute = async (_, bus) => bus.publish(words("Hello"));
  const reply = await start(fromExecutor({ execute }, { card })).send("hi");
  expect(reply).toMatchObject({ messageId: "Hello", role: "ROLE_AGENT", parts: [{ text: "Hello" }] });
});

test("a 0.3 card that asks for credentials is refused without auth", () => {
  const secured = { ...card, security: [{ key: [] }] };
  expect(() => fromExecutor({ execute() {} }, { card: secured })).toThrow(/needs auth/);
});
