/** A durable agent that asks one question. */
import type { Template } from "./project.ts";

function agentFile(name: string): string {
  return `import { defineAgent } from "holdfast-a2a";

export default defineAgent({
  name: ${JSON.stringify(name)},
  description: "Greets people by name",
  // A durable task outlives its process. Put side effects in task.step, so that a replay does not repeat them.
  durable: true,
  async run(task) {
    const name = await task.ask("What is your name?");
    return \`Hello, \${name}! You said: \${task.text}\`;
  },
});
`;
}

const TEST_FILE = `import assert from "node:assert/strict";
import { test } from "node:test";
import { textOf } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import definition from "./agent.ts";

test("it greets by name, even after a crash", async (t) => {
  const agent = testAgent(definition);
  t.after(() => agent.close());

  const question = await agent.send("Good morning");
  assert.equal(textOf(question), "What is your name?");

  await agent.crash();
  const reply = await agent.send("Ada", { task: question });
  assert.equal(textOf(reply), "Hello, Ada! You said: Good morning");
});
`;

export const basic: Template = {
  files: (name) => ({ "agent.ts": agentFile(name), "agent.test.ts": TEST_FILE }),
  dependencies: {},
};
