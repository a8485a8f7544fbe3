import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { connect, textOf } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { makeFolder } from "../support/folder.ts";
import { serveCli } from "../support/process.ts";
import { startProvider } from "../support/provider.ts";

test("the command runs an agent with its project's version of the SDK, and not with its own", async () => {
  const provider = await startProvider(() => "Hello");
  const folder = makeFolder({
    "agent.ts": `import { openai } from "openai-provider";
      import { runAgent } from "holdfast-a2a/ai-sdk";
      const run = (task) => runAgent(task, { model: openai("small"), instructions: "Only in version 7." });
      export default { name: "seven", description: "Greets", durable: true, run };`,
  });
  onTestFinished(folder.remove);
  mkdirSync(join(folder.path, "node_modules"));
  for (const [name, source] of Object.entries({ ai: "ai-7", "openai-provider": "ai-sdk-openai-7" }))
    symlinkSync(resolve("node_modules", source), join(folder.path, "node_modules", name), "junction");
  const env = { OPENAI_API_KEY: "test", OPENAI_BASE_URL: provider.url };
  const server = await serveCli([join(folder.path, "agent.ts"), "--store", "memory:"], { env });
  onTestFinished(() => server.kill());
  expect(textOf(await (await connect(server.url)).send("Hi"))).toBe("Hello");
  expect(provider.requests[0].transcript[0]).toBe("system: Only in version 7.");
});
