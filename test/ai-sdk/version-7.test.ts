// The other tests of this folder once more, with version 7 in the place of `ai`: for the tests, and for the built package.
import { register } from "node:module";
import { describe, expect, test, vi } from "vitest";

vi.mock("ai", () => import("ai-7"));
vi.mock("ai/test", () => import("ai-7/test"));
vi.mock("@ai-sdk/openai", () => import("ai-sdk-openai-7"));
const hook = `export const resolve = (name, context, next) => next(name === "ai" ? "ai-7" : name, context);`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);

describe("model calls", () => import("./model.test.ts"));
describe("tools", () => import("./tools.test.ts"));
describe("approvals", () => import("./approvals.test.ts"));
describe("the conversation", () => import("./conversation.test.ts"));
describe("options", () => import("./options.test.ts"));
describe("crashes", () => import("./crashes.test.ts"));

test("it is version 7 that calls the provider", async () => {
  const { IS_7, start } = await import("./support.ts");
  const { agent, requests } = await start(() => "Hello", { instructions: "Only version 7 has this option." });
  await agent.send("Hi");
  expect([IS_7, requests[0].transcript[0]]).toEqual([true, "system: Only version 7 has this option."]);
});
