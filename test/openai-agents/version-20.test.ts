// The other tests of this folder once more, with version 0.20 of the SDK: for the tests, and for the built package.
import { register } from "node:module";
import { describe, expect, test, vi } from "vitest";
import { calling } from "../support/provider.ts";

vi.mock("@openai/agents", () => import("openai-agents-20"));
vi.mock("@openai/agents/sandbox", () => import("openai-agents-20/sandbox"));
const hook = `export const resolve = (name, context, next) =>
  next(name === "@openai/agents" ? "openai-agents-20" : name, context);`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);

describe("model calls", () => import("./model.test.ts"));
describe("tools", () => import("./tools.test.ts"));
describe("agents", () => import("./agents.test.ts"));
describe("guardrails", () => import("./guardrails.test.ts"));
describe("the conversation", () => import("./conversation.test.ts"));
describe("the run context", () => import("./context.test.ts"));
describe("deploys", () => import("./deploys.test.ts"));
describe("tracing", () => import("./tracing.test.ts"));
describe("crashes", () => import("./crashes.test.ts"));

test("it is version 0.20, which keeps a tool's error from the model", async () => {
  const { start, toolOf } = await import("./support.ts");
  const tools = [toolOf("pay", () => Promise.reject(new Error("The bank is closed")))];
  const { agent, read } = await start(({ responses }) => (responses ? "Sorry" : calling("pay")), { tools });
  await agent.send("Hi");
  expect(read().at(-1)).toBe("result pay: An error occurred while running the tool. Please try again.");
});
