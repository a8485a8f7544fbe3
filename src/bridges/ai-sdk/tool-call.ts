/** Runs one of the SDK's tools as the SDK would. */
import { asSchema, type FlexibleSchema, type ModelMessage, type Tool, type ToolCallPart } from "ai";
import { type DurableTaskHandle, withJsonSchema } from "../../index.ts";
import { asJson, questionAbout, type ToolContext } from "../agent-loop/index.ts";
import type { Callback, Settings } from "./options.ts";
import type { ModelResponse, OpenCall, ToolResult } from "./records.ts";

export interface ToolRequest {
  readonly call: OpenCall & ToolCallPart;
  readonly settings: Settings;
  /** What the model had read when it made the call. */
  readonly messages: ModelMessage[];
  readonly stepNumber: number;
  readonly model: ModelResponse["model"];
  /** Whether any of the author's code may read what the tool returned. */
  readonly keepsOutput: boolean;
}

export async function callTool(request: ToolRequest, { task, signal }: ToolContext<unknown>): Promise<ToolResult> {
  const { call, settings, messages, stepNumber, model } = request;
  const { toolCallId, toolName } = call;
  const tools: Record<string, Tool & { contextSchema?: FlexibleSchema }> = settings.tools ?? {};
  // A deploy may have removed it. And version 6 takes any property of an object, such as `constructor`, for a tool.
  const tool = Object.hasOwn(tools, toolName) && tools[toolName];
  if (!tool) throw new Error(`There is no tool ${toolName}`);
  const input = call.isUnparsed ? await parse(tool.inputSchema, call.input) : structuredClone(call.input);
  const context = await parse(tool.contextSchema, settings.toolsContext?.[toolName]);
  const { experimental_context, experimental_sandbox } = settings;
  const options = { toolCallId, messages, abortSignal: signal, experimental_context, experimental_sandbox, context };

  // The events have the fields of both versions.
  const toolCall = { type: "tool-call", toolCallId, toolName, input };
  const event = { ...options, toolCall, toolContext: context, stepNumber, model };
  await notify(settings.onToolStart, event);
  const startedAt = performance.now();
  function notifyEnd(type: "tool-result" | "tool-error", outcome: object): Promise<void> {
    const durationMs = performance.now() - startedAt;
    const toolOutput = { ...toolCall, type, ...outcome };
    const ended = { ...outcome, success: type === "tool-result", toolOutput, durationMs, toolExecutionMs: durationMs };
    return notify(settings.onToolEnd, { ...event, ...ended });
  }

  let output: unknown;
  try {
    output = await lastOf(tool.execute ? tool.execute(input, options) : askCaller(task, call, tool));
  } catch (error) {
    await notifyEnd("tool-error", { error });
    throw error;
  }
  await notifyEnd("tool-result", { output });

  if (!tool.toModelOutput)
    return {
      forModel: typeof output === "string" ? { type: "text", value: output } : { type: "json", value: asJson(output) },
    };
  // Its bytes become base64, which the SDK takes in their place.
  const forModel = asJson(await tool.toModelOutput({ toolCallId, input, output })) as ToolResult["forModel"];
  return { forModel, output: request.keepsOutput ? asJson(output) : undefined };
}

async function parse(schema: FlexibleSchema | undefined, value: unknown): Promise<unknown> {
  const checked = schema && (await asSchema(schema).validate?.(value));
  if (checked?.success === false) throw checked.error;
  return checked ? checked.value : value;
}

/** A generator's last value is its result. */
async function lastOf(returned: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(returned))) return returned;
  let last: unknown;
  for await (last of returned as AsyncIterable<unknown>);
  return last;
}

/** A tool without `execute` is the client's to run, so its result is the answer to a question. */
async function askCaller(task: DurableTaskHandle<unknown>, call: ToolCallPart, tool: Tool): Promise<unknown> {
  const { toolCallId: id, toolName: name, input } = call;
  const question = questionAbout({ id, name, input }, `What is the result of ${name}?`, "result");
  const schema = tool.outputSchema && asSchema(tool.outputSchema);
  async function validate(value: unknown): Promise<{ value: unknown } | { issues: { message: string }[] }> {
    const checked = (await schema?.validate?.(value)) ?? { success: true, value };
    return checked.success ? { value: checked.value } : { issues: [{ message: checked.error.message }] };
  }
  const standard = { "~standard": { version: 1, vendor: "holdfast", validate } } as const;
  return task.ask(question, withJsonSchema(standard, { ...(await schema?.jsonSchema) }));
}

/** As in the SDK, a callback's error changes nothing. */
async function notify(callback: Callback | undefined, event: object): Promise<void> {
  try {
    await callback?.(event);
  } catch {}
}
