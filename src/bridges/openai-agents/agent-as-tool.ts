import {
  type Agent,
  type AgentOutputType,
  type AgentToolOptionsWithDefault,
  type Tool,
  tool,
  user,
} from "@openai/agents";
import { isObject } from "../../protocol/index.ts";
import { checkOptions, type KnownOptions } from "../../toolkit/index.ts";
import { DurableRun } from "./durable-run.ts";
import { checkMaxTurns } from "./options.ts";
import { ToolRunContext } from "./tool-call.ts";
import { checkTools } from "./tools.ts";

/** The first four are as in the SDK's `asTool`. */
export interface AgentAsToolOptions<Context = unknown>
  extends Pick<
    AgentToolOptionsWithDefault<Context, Agent<Context>>,
    "toolName" | "toolDescription" | "needsApproval" | "isEnabled"
  > {
  /** How many calls of its model the agent may take: 10 by default. */
  maxTurns?: number | null;
}

const KNOWN = {
  toolName: true,
  toolDescription: true,
  needsApproval: true,
  isEnabled: true,
  maxTurns: true,
} satisfies KnownOptions<AgentAsToolOptions>;

/**
 * Like `agent.asTool(options)`, for an agent that has tools of its own. Under `runAgent`, each of its calls is a step, and its
 * tools may need approval.
 */
export function agentAsTool<Context, Output extends AgentOutputType>(
  agent: Agent<Context, Output>,
  options: AgentAsToolOptions<Context> = {},
): Tool<Context> {
  checkOptions("agentAsTool", options, KNOWN);
  const { maxTurns, ...described } = options;
  checkMaxTurns(maxTurns);
  checkTools(agent);
  const asTool = agent.asTool(described);
  const { invoke } = tool({
    name: asTool.name,
    description: asTool.description,
    parameters: { ...asTool.parameters, additionalProperties: false },
    async execute(args, context) {
      if (!(context instanceof ToolRunContext)) throw new Error("agentAsTool works only under runAgent");
      const input = isObject(args) ? args.input : undefined;
      if (typeof input !== "string") throw new TypeError("The argument input must be a string");
      // As in the SDK, the agent inherits the settings of models, but not the guardrails, filters and choice of tool.
      const { model, modelProvider, modelSettings, toolNotFoundBehavior } = context.settings.sdk;
      const inherited = modelSettings && { ...modelSettings, toolChoice: undefined, parallelToolCalls: undefined };
      const sdk = { model, modelProvider, modelSettings: inherited, toolNotFoundBehavior, maxTurns };
      const run = new DurableRun({ ...context.settings, sdk }, context);
      try {
        return await run.run(agent, [user(input)], agent.inputGuardrails);
      } finally {
        run.steps.end();
      }
    },
  });
  const { type, name, description, parameters, strict, needsApproval, isEnabled } = asTool;
  return { type, name, description, parameters, strict, needsApproval, isEnabled, invoke };
}
