/** The turns of a task that calls an MCP tool: the call, the server's questions, and the result. */

import { setTimeout as sleep } from "node:timers/promises";
import {
  type CallToolResult,
  type ElicitRequestFormParams,
  type ElicitResult,
  type InputRequiredResult,
  isInputRequiredResult,
  ProtocolError,
  type Tool,
} from "@modelcontextprotocol/client";
import { jsonSchema } from "../../client/index.ts";
import {
  type DurableTaskHandle,
  type StructuredQuestion,
  structuredQuestion,
  type TaskHandle,
} from "../../server/fetch/index.ts";
import { isCutOff, type McpConnection } from "./connection.ts";
import { dataOf, partsOf } from "./to-parts.ts";
import { type RetryParams, ToolCall, type ToolCallOutcome } from "./tool-call.ts";

/** The key of the task's metadata, which only the agent can write, that holds its `Round`. */
const ROUND_KEY = "urn:holdfast:mcp";
/** How long a call is held open for an answer. */
const ANSWER_TIMEOUT = 600_000;
/** The pause before a retry that the server wants without asking anything. */
const RETRY_DELAY = 250;

/** The questions that the server has open, and what it gets back once they are all answered. */
interface InputRound extends RetryParams {
  forms: [key: string, form: ElicitRequestFormParams][];
  /** The server asked within the call, as before 2026-07-28, so the answer has to reach this process. */
  isHeld?: true;
}

type ToolTaskHandle = TaskHandle & { readonly input: Record<string, unknown> };

const isDurable = (task: TaskHandle): task is DurableTaskHandle => task.durable;

export class ToolRunner {
  readonly #connection: McpConnection;
  readonly #held = new Map<string, { call: ToolCall; expiry: NodeJS.Timeout }>();

  constructor(connection: McpConnection) {
    this.#connection = connection;
  }

  async run(tool: Tool, task: ToolTaskHandle): Promise<unknown> {
    const round = (await task.previousTurn())?.metadata?.[ROUND_KEY] as InputRound | undefined;
    return round ? this.#resume(tool, task, round) : this.#call(tool, task, {});
  }

  #call(tool: Tool, task: ToolTaskHandle, retry: RetryParams): Promise<unknown> {
    return this.#await(tool, task, () => new ToolCall(this.#connection, tool, task.input, retry));
  }

  /** Takes a call to its result or its next question. What the caller should hear of a failure is a value. */
  async #proceed(
    tool: Tool,
    task: ToolTaskHandle,
    call?: ToolCall,
    answer?: ElicitResult,
  ): Promise<ToolCallOutcome | { why: string }> {
    if (!call) return { why: `The call of ${tool.name} no longer waits for this answer. Start a new task.` };
    try {
      const outcome = await call.proceed(task, answer);
      if ("form" in outcome)
        this.#held.set(task.id, {
          call,
          expiry: setTimeout(() => this.#release(task.id)?.abandon(), ANSWER_TIMEOUT).unref(),
        });
      return outcome;
    } catch (error) {
      if (isCutOff(error))
        return { why: `The MCP server stopped during the call of ${tool.name}, which may or may not have had effect.` };
      if (error instanceof ProtocolError) return { why: error.message };
      throw error;
    }
  }

  async #await(
    tool: Tool,
    task: ToolTaskHandle,
    call: () => ToolCall | undefined,
    answer?: ElicitResult,
  ): Promise<unknown> {
    const proceed = (): Promise<ToolCallOutcome | { why: string }> => this.#proceed(tool, task, call(), answer);
    // It came as JSON, so the journal gives it back as it was.
    const outcome = await (isDurable(task) ? (task.step("mcp", proceed) as ReturnType<typeof proceed>) : proceed());
    if ("why" in outcome) return task.fail(outcome.why);
    if ("form" in outcome) return this.#next(tool, task, { forms: [["held", outcome.form]], isHeld: true });
    if (!isInputRequiredResult(outcome.result)) return deliver(tool, task, outcome.result);
    const round = roundOf(outcome.result);
    if (!round) return task.fail(`The tool ${tool.name} needs something other than a form, which cannot be passed on.`);
    if (round.forms.length === 0) await sleep(RETRY_DELAY, undefined, { signal: task.signal });
    return this.#next(tool, task, round);
  }

  /** Asks the round's first open question or, when there is none, calls again. */
  async #next(tool: Tool, task: ToolTaskHandle, round: InputRound): Promise<unknown> {
    const { forms, inputResponses, requestState } = round;
    if (!forms[0]) return this.#call(tool, task, { inputResponses, requestState });
    await task.annotate({ [ROUND_KEY]: round });
    return task.needInput(questionFor(forms[0][1]).parts());
  }

  async #resume(tool: Tool, task: ToolTaskHandle, round: InputRound): Promise<unknown> {
    const [open, ...forms] = round.forms;
    if (!open) return this.#next(tool, task, round);
    const [key, form] = open;
    const reading = await questionFor(form).read(task);
    if (reading.again) return task.needInput(reading.again);
    const answer: ElicitResult = { action: "accept", content: reading.value };
    if (!round.isHeld)
      return this.#next(tool, task, { ...round, forms, inputResponses: { ...round.inputResponses, [key]: answer } });
    return this.#await(tool, task, () => this.#release(task.id), answer);
  }

  #release(taskId: string): ToolCall | undefined {
    const held = this.#held.get(taskId);
    this.#held.delete(taskId);
    clearTimeout(held?.expiry);
    return held?.call;
  }
}

function roundOf({ inputRequests = {}, requestState }: InputRequiredResult): InputRound | undefined {
  const forms: InputRound["forms"] = [];
  for (const [key, request] of Object.entries(inputRequests)) {
    if (request.method !== "elicitation/create" || request.params.mode === "url") return undefined;
    forms.push([key, request.params]);
  }
  return { forms, requestState };
}

/** An elicitation is for the user, and is how a tool has a model's action confirmed. */
function questionFor(form: ElicitRequestFormParams): StructuredQuestion<ElicitResult["content"]> {
  return structuredQuestion(form.message, jsonSchema<ElicitResult["content"]>(form.requestedSchema), {
    from: "person",
  });
}

/** Each block is an artifact of its own, since the parts of one artifact are read as chunks of one text or file. */
async function deliver(tool: Tool, task: ToolTaskHandle, result: CallToolResult): Promise<unknown> {
  const { isError } = result;
  const data = dataOf(result);
  const parts = partsOf(result);
  if (isError) {
    const why = data === undefined ? parts : [...parts, { data }];
    return task.fail(why.length > 0 ? why : `The tool ${tool.name} failed`);
  }
  for (const part of parts) await task.artifact(part);
  return tool.outputSchema || data === undefined ? data : { data };
}
