/** An agent's tools and handoffs, as the runner sees them: each call of one is a step. */
import {
  type FunctionCallItem,
  getClientToolSearchExecutor,
  getHandoff,
  getTransferMessage,
  type Handoff,
  type HostedTool,
  type RunConfig,
  type RunContext,
  type RunToolApprovalItem,
  type Tool,
} from "@openai/agents";
import { jsonIn } from "../../protocol/index.ts";
import type { ToolCall } from "../agent-loop/index.ts";
import { type AnyAgent, type AnyFunctionTool, isFixed, PLAIN_TOOL, variantOf } from "./sdk.ts";
import type { Steps } from "./steps.ts";
import { callTool, type Invocation, needsApproval, recordedValue, TOOL_ERROR, ToolRunContext } from "./tool-call.ts";

/** What tools need of the run that they are part of. */
export interface ToolHost {
  readonly steps: Steps;
  /** The calls in the model's latest response. */
  readonly calls: readonly FunctionCallItem[];
  durable(agent: AnyAgent): AnyAgent;
  /** For an agent that `asTool` runs inside a tool. */
  innerConfig(context: ToolRunContext): Partial<RunConfig>;
}

/** @throws TypeError if this agent, or one that it can hand off to, has a tool around which no step can be put. */
export function checkTools(first: AnyAgent): void {
  const agents = new Set([first]);
  for (const agent of agents) {
    for (const target of agent.handoffs) agents.add(getHandoff(target).agent);
    const tool = agent.tools.find((each) => each.type !== "function" && !isHosted(each));
    if (!tool) continue;
    throw new TypeError(
      `The tool ${tool.name} of the agent ${agent.name} cannot be made durable, so a replay would run it again. Use a function tool in its place.`,
    );
  }
}

function isHosted(tool: Tool): boolean {
  return tool.type === "hosted_tool" ? !getClientToolSearchExecutor(tool) : tool.type === "shell" && !tool.shell;
}

function toolCallOf({
  callId,
  name,
  arguments: text,
}: Pick<FunctionCallItem, "callId" | "name" | "arguments">): ToolCall {
  return { id: callId, name, input: jsonIn(text) ?? text };
}

/** An enabled tool: its place in `agent.tools`, or the definition of one from an MCP server. */
type Listed = number | (Pick<AnyFunctionTool, "name" | "description" | "parameters" | "strict"> & { mayAsk?: true });

/** Gives the agent's `getAllTools`. A list that can change is recorded, so a replay needs no MCP server. */
export function durableTools(host: ToolHost, agent: AnyAgent): () => Promise<Tool[]> {
  const { steps } = host;
  let latest: Tool[] | undefined;

  async function list(): Promise<Listed[]> {
    latest = await agent.getAllTools(steps.context);
    return Promise.all(latest.map(entryOf));
  }

  async function entryOf(tool: Tool): Promise<Listed> {
    const index = agent.tools.indexOf(tool);
    if (index >= 0 || tool.type !== "function") return index;
    const { name, description, parameters, strict } = tool;
    const mayAsk = (await fixedApproval(steps, tool)) !== false;
    return { name, description, parameters, strict, mayAsk: mayAsk || undefined };
  }

  function serverTool({ mayAsk, ...definition }: Exclude<Listed, number>): AnyFunctionTool {
    // A function that is not the SDK's own has the real tool asked, in a step.
    const described = variantOf(PLAIN_TOOL, mayAsk ? { ...definition, needsApproval: async () => true } : definition);
    return functionTool(host, agent, described, () => fromServer(definition.name));
  }

  async function fromServer(name: string): Promise<AnyFunctionTool> {
    latest ??= await agent.getAllTools(steps.context);
    const tool = latest.find((each) => each.name === name && !agent.tools.includes(each));
    if (tool?.type !== "function") throw new Error(`${TOOL_ERROR} Its MCP server no longer has the tool ${name}`);
    return tool;
  }

  const own = agent.tools.map((tool) => {
    if (tool.type === "function") return functionTool(host, agent, tool, async () => tool);
    return tool.type === "hosted_tool" ? hostedTool(steps, tool) : tool;
  });
  const canChange =
    agent.mcpServers.length > 0 ||
    agent.tools.some((tool) => tool.type === "function" && !isFixed(tool.isEnabled, PLAIN_TOOL.isEnabled));
  const listed = canChange ? steps.repeated("tools", list) : list;
  return async () =>
    (await listed()).flatMap((entry) => (typeof entry === "number" ? (own[entry] ?? []) : serverTool(entry)));
}

/** Whether every call of the tool needs approval, or `undefined` if a function of the user's decides. */
async function fixedApproval(steps: Steps, tool: AnyFunctionTool): Promise<boolean | undefined> {
  return isFixed(tool.needsApproval, PLAIN_TOOL.needsApproval) ? tool.needsApproval(steps.context, {}) : undefined;
}

/** @param find Gives the tool to run. It is called only inside a step. */
function functionTool(
  host: ToolHost,
  agent: AnyAgent,
  tool: AnyFunctionTool,
  find: () => Promise<AnyFunctionTool>,
): AnyFunctionTool {
  const { steps } = host;

  function invocationOf(found: AnyFunctionTool, call: FunctionCallItem): Invocation {
    return { agent, tool: found, call, context: new ToolRunContext(steps.context, steps.settings, call) };
  }

  async function invoke(call: FunctionCallItem, siblingFailed: AbortSignal | undefined): Promise<unknown> {
    const toolCall = toolCallOf(call);
    const mustAsk =
      (await fixedApproval(steps, tool)) ??
      (await steps.callback(`needsApproval ${tool.name}`, async () => needsApproval(invocationOf(await find(), call))));
    const declined = mustAsk ? await steps.loop.approve(toolCall) : undefined;
    siblingFailed?.throwIfAborted();
    const outcome =
      declined ??
      (await steps.tool(toolCall, async ({ signal }) => {
        const invocation = invocationOf(await find(), call);
        return callTool(invocation, host.innerConfig(invocation.context), signal);
      }));
    if (outcome.status === "done") {
      if (outcome.result.hasTripped) throw new Error(String(outcome.result.output));
      return recordedValue(outcome.result);
    }
    // Any other error has escaped the SDK's handling, as the tool's author wanted.
    const isForModel = outcome.status !== "failed" || outcome.timedOut || outcome.text.startsWith(TOOL_ERROR);
    if (!isForModel) throw new Error(outcome.text);
    return outcome.text;
  }

  return variantOf(tool, {
    needsApproval: PLAIN_TOOL.needsApproval,
    isEnabled: PLAIN_TOOL.isEnabled,
    timeoutMs: undefined,
    inputGuardrails: [],
    outputGuardrails: [],
    customDataExtractor: undefined,
    async invoke(_context, _input, details) {
      if (!details?.toolCall) throw new Error(`The SDK did not say which call of ${tool.name} to run`);
      return invoke(details.toolCall, details.signal);
    },
  });
}

type OnApproval = (context: RunContext, item: RunToolApprovalItem) => Promise<{ approve: boolean; reason?: string }>;

/** The provider runs a hosted tool within the model's step. Only an MCP server's request for approval comes back here. */
function hostedTool(steps: Steps, tool: HostedTool): HostedTool {
  const { providerData } = tool;
  if (providerData?.type !== "mcp") return tool;
  const decide: OnApproval | undefined = providerData.on_approval;
  const onApproval: OnApproval = async (context, item) => {
    const { id = item.rawItem.id, name, arguments: text } = item.rawItem.providerData ?? {};
    if (decide) return steps.callback(`onApproval ${name}`, () => decide(context, item));
    const declined = await steps.loop.approve(toolCallOf({ callId: id, name, arguments: text }));
    return declined && declined.status !== "done" ? { approve: false, reason: declined.text } : { approve: true };
  };
  return variantOf(tool, { providerData: { ...providerData, on_approval: onApproval } });
}

/** Gives the agent's `getEnabledHandoffs`. */
export function durableHandoffs(host: ToolHost, agent: AnyAgent): () => Promise<Handoff[]> {
  const { steps } = host;
  const handoffs = agent.handoffs.map((target) => getHandoff(target));

  async function list(): Promise<boolean[]> {
    const enabled: boolean[] = [];
    for (const handoff of handoffs)
      enabled.push(Boolean(await handoff.isEnabled({ runContext: steps.context, agent })));
    return enabled;
  }

  const byDefault = getHandoff(agent).isEnabled;
  const listed = handoffs.every(({ isEnabled }) => isFixed(isEnabled, byDefault))
    ? list
    : steps.repeated("handoffs", list);
  return async () => {
    const enabled = await listed();
    return handoffs.filter((_, index) => enabled[index]).map((handoff) => durableHandoff(host, handoff));
  };
}

function durableHandoff(host: ToolHost, handoff: Handoff): Handoff {
  const { toolName, agent: target } = handoff;
  return variantOf(handoff, {
    async onInvokeHandoff(context, input) {
      const callId = host.calls.find(({ name }) => name === toolName)?.callId ?? toolName;
      const outcome = await host.steps.tool(toolCallOf({ callId, name: toolName, arguments: input }), async () => {
        if ((await handoff.onInvokeHandoff(context, input)) !== target)
          throw new TypeError(
            `The handoff ${toolName} chose another agent than its own, which a replay could not find`,
          );
        return { output: getTransferMessage(target) };
      });
      if (outcome.status !== "done") throw new Error(outcome.text);
      return host.durable(target);
    },
  });
}
