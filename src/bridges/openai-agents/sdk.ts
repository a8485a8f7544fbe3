/** How the SDK's objects are read and varied without being changed. */
import { type Agent, type FunctionTool, type Model, type ModelResponse, tool } from "@openai/agents";

// biome-ignore-start lint/suspicious/noExplicitAny: the SDK's own bounds for any agent and any tool
export type AnyAgent = Agent<any, any>;
export type AnyFunctionTool = FunctionTool<any, any, any>;
// biome-ignore-end lint/suspicious/noExplicitAny: the same

/** A copy with some members replaced. The SDK's own `clone` would lose an agent's hooks, its class and its defaults. */
export function variantOf<T extends object>(original: T, changes: Partial<T>): T {
  const members = { ...Object.getOwnPropertyDescriptors(original), ...Object.getOwnPropertyDescriptors(changes) };
  return Object.create(Object.getPrototypeOf(original), members);
}

/** The agent with a model that gives this response. The runner calls nothing else of the user's, but for what `changes` adds. */
export function scripted(agent: AnyAgent, response: ModelResponse, changes: Partial<AnyAgent>): AnyAgent {
  const model: Model = {
    getResponse: async () => response,
    getStreamedResponse() {
      throw new Error("A scripted response is not streamed");
    },
  };
  return variantOf(agent, {
    model,
    modelSettings: {},
    outputType: "text",
    tools: [],
    handoffs: [],
    mcpServers: [],
    inputGuardrails: [],
    outputGuardrails: [],
    getSystemPrompt: async () => undefined,
    getPrompt: async () => undefined,
    getEnabledHandoffs: async () => [],
    getAllTools: async () => [],
    emit: () => false,
    ...changes,
  });
}

/** A tool with every default. */
export const PLAIN_TOOL: AnyFunctionTool = tool({
  name: "plain",
  description: "",
  parameters: { type: "object", properties: {}, required: [], additionalProperties: false },
  execute: () => "",
});

/**
 * The SDK wraps even `needsApproval: true` in a function. Such a one has the same source as its
 * default's, and needs no step. Any other is the user's, and may answer differently in a replay.
 */
export function isFixed(callback: unknown, byDefault: unknown): boolean {
  return typeof callback !== "function" || String(callback) === String(byDefault);
}
