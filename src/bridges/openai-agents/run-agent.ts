import { type Agent, type AgentOutputType, RunContext } from "@openai/agents";
import type { DurableTaskHandle } from "../../index.ts";
import { DurableRun } from "./durable-run.ts";
import { type RunAgentOptions, readOptions } from "./options.ts";
import { Tracing } from "./tracing.ts";

/** An agent's answer: text, or a value of its `outputType`. */
type FinalOutput<Context, Output extends AgentOutputType> = ReturnType<Agent<Context, Output>["processFinalOutput"]>;

/**
 * Runs an agent on the task's conversation, with each call of a model or a tool as a step. The agent is not changed.
 * @returns Its final output. Text has been streamed by then, and is not sent again if `run` returns it.
 * @example run: (task) => runAgent(task, agent)
 */
export async function runAgent<Context, Output extends AgentOutputType>(
  task: DurableTaskHandle<unknown>,
  agent: Agent<Context, Output>,
  options: RunAgentOptions<Context> = {},
): Promise<FinalOutput<Context, Output>> {
  if (typeof agent?.getAllTools !== "function") throw new TypeError("The second argument of runAgent is an Agent");
  const [shared, sdk] = readOptions(options);
  const tracing = sdk.tracing ? new Tracing(task, sdk.tracing === true ? {} : sdk.tracing) : undefined;
  const inputGuardrails = [...(sdk.inputGuardrails ?? []), ...agent.inputGuardrails];
  const run = new DurableRun({ task, shared, sdk, inputGuardrails, tracing }, new RunContext(sdk.context));
  await tracing?.start();
  try {
    const input = await run.conversation.read({ checksInput: inputGuardrails.length > 0 });
    // The SDK has parsed the output with the agent's `outputType`.
    return (await run.run(agent, input, inputGuardrails)) as FinalOutput<Context, Output>;
  } finally {
    if (run.steps.end()) await tracing?.end();
  }
}
