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
import type { CalledTool, ModelRecord } from "./records.ts";
import { type AnyAgent, type AnyFunctionTool, isFixed, PLAIN_TOOL, variantOf } from "./sdk.ts";
import type { Steps } from "./steps.ts";
import { callTool, type Invocation, needsApproval, recordedValue, TOOL_ERROR, ToolRunContext } from "./tool-call.ts";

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

type ConfigForAsTool = (context: ToolRunContext) => Partial<RunConfig>;

/** What one call of the model may choose from. */
interface Offer {
  readonly tools: Tool[];
  readonly handoffs: Handoff[];
  /** What a replay must know of those that the model has called, whatever a deploy has made of them. */
  usedBy(record: ModelRecord): Promise<Pick<ModelRecord, "tools" | "handoffs">>;
}

const callsIn = ({ output }: ModelRecord): FunctionCallItem[] => output.filter((item) => item.type === "function_call");

/** A call may have the tool's namespace before its name. */
const isCallOf = (name: string, call: FunctionCallItem): boolean =>
  call.name === name || call.name.endsWith(`.${name}`);

/** Tools in different namespaces may share a name. */
function toolsNamed(name: string, tools: Tool[]): AnyFunctionTool[] {
  return tools.filter((tool) => tool.type === "function").filter((tool) => tool.name === name);
}

/** The tools of one run. */
export class Tools {
  readonly #steps: Steps;
  readonly #configForAsTool: ConfigForAsTool;
  /** Those of the model's latest call, unless that was replayed. */
  #offered: Tool[] | undefined;

  constructor(steps: Steps, configForAsTool: ConfigForAsTool) {
    this.#steps = steps;
    this.#configForAsTool = configForAsTool;
  }

  /** It asks MCP servers and the user's `isEnabled`, so it belongs in a step. */
  async offer(agent: AnyAgent): Promise<Offer> {
    const { context } = this.#steps;
    const handoffs = await agent.getEnabledHandoffs(context);
    const tools = await agent.getAllTools(context);
    this.#offered = tools;

    async function describe(tool: AnyFunctionTool): Promise<CalledTool> {
      const index = toolsNamed(tool.name, agent.tools).indexOf(tool);
      const isDecided = isFixed(tool.needsApproval, PLAIN_TOOL.needsApproval);
      const needsApproval = isDecided ? await tool.needsApproval(context, {}) : undefined;
      return { name: tool.name, index: index < 0 ? undefined : index, needsApproval };
    }

    async function usedBy(record: ModelRecord): ReturnType<Offer["usedBy"]> {
      const isCalled = (name: string): boolean => callsIn(record).some((call) => isCallOf(name, call));
      const called = tools.filter((tool) => tool.type === "function").filter(({ name }) => isCalled(name));
      return {
        tools: await Promise.all(called.map(describe)),
        handoffs: handoffs.map(({ toolName }) => toolName).filter(isCalled),
      };
    }
    return { tools, handoffs, usedBy };
  }

  /** The tools with which the runner acts on a response. */
  durable(agent: AnyAgent, record: ModelRecord): Tool[] {
    const steps = this.#steps;
    const functions = record.tools?.map(({ name, index, needsApproval }) => {
      const own = index === undefined ? undefined : toolsNamed(name, agent.tools)[index];
      const find = async (): Promise<AnyFunctionTool | undefined> => {
        if (index !== undefined) return own;
        this.#offered ??= await agent.getAllTools(steps.context);
        return toolsNamed(name, this.#offered).find((tool) => !agent.tools.includes(tool));
      };
      const tool = own ?? variantOf(PLAIN_TOOL, { name });
      return functionTool(steps, { agent, tool, mustAsk: needsApproval, find, config: this.#configForAsTool });
    });
    const hosted = agent.tools.filter((tool) => tool.type !== "function");
    return [
      ...(functions ?? []),
      ...hosted.map((tool) => (tool.type === "hosted_tool" ? hostedTool(steps, tool) : tool)),
    ];
  }
}

interface Callable {
  readonly agent: AnyAgent;
  /** What the runner sees. It stands in for one of an MCP server, and for one that a deploy has removed. */
  readonly tool: AnyFunctionTool;
  readonly mustAsk: boolean | undefined;
  /** Gives the tool to run. It is called only inside a step. */
  find(): Promise<AnyFunctionTool | undefined>;
  readonly config: ConfigForAsTool;
}

function functionTool(steps: Steps, { agent, tool, mustAsk, find, config }: Callable): AnyFunctionTool {
  function invocationOf(found: AnyFunctionTool, call: FunctionCallItem): Invocation {
    return { agent, tool: found, call, context: new ToolRunContext(steps.context, steps.settings, call) };
  }

  async function invoke(call: FunctionCallItem, siblingFailed: AbortSignal | undefined): Promise<unknown> {
    const toolCall = toolCallOf(call);
    async function decide(): Promise<boolean> {
      const found = await find();
      return !found || needsApproval(invocationOf(found, call));
    }
    const asks = mustAsk ?? (await steps.callback(`needsApproval ${tool.name}`, decide));
    const declined = asks ? await steps.loop.approve(toolCall) : undefined;
    siblingFailed?.throwIfAborted();
    const outcome =
      declined ??
      (await steps.tool(toolCall, async ({ signal }) => {
        const found = await find();
        if (!found) throw new Error(`${TOOL_ERROR} There is no tool ${tool.name} any more`);
        const invocation = invocationOf(found, call);
        return callTool(invocation, config(invocation.context), signal);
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
    deferLoading: false,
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

/** The handoffs with which the runner acts on a response. */
export function durableHandoffs(steps: Steps, agent: AnyAgent, record: ModelRecord): Handoff[] {
  const called = agent.handoffs
    .map((each) => getHandoff(each))
    .filter(({ toolName }) => record.handoffs?.includes(toolName));
  return called.map((handoff) => durableHandoff(steps, handoff, callsIn(record)));
}

function durableHandoff(steps: Steps, handoff: Handoff, calls: FunctionCallItem[]): Handoff {
  const { toolName, agent: target } = handoff;
  return variantOf(handoff, {
    async onInvokeHandoff(context, input) {
      const callId = calls.find(({ name }) => name === toolName)?.callId ?? toolName;
      const outcome = await steps.tool(toolCallOf({ callId, name: toolName, arguments: input }), async () => {
        if ((await handoff.onInvokeHandoff(context, input)) !== target)
          throw new TypeError(
            `The handoff ${toolName} chose another agent than its own, which a replay could not find`,
          );
        return { output: getTransferMessage(target) };
      });
      if (outcome.status !== "done") throw new Error(outcome.text);
      return target;
    },
  });
}
