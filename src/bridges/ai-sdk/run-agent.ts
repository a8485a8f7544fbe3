/**
 * The tool loop. It is Holdfast's and not the SDK's, so a replay only reads results: it calls neither the SDK nor the
 * author's callbacks, and its time grows with the number of steps.
 */
import { type InferGenerateOutput, type ModelMessage, type OutputInterface, stepCountIs, type ToolSet } from "ai";
import type { DurableTaskHandle } from "../../index.ts";
import { AgentLoop, type ModelContext, type ToolOutcome } from "../agent-loop/index.ts";
import { COUNTED, messagesOf, openCalls } from "./messages.ts";
import { callModel, isStructured } from "./model-call.ts";
import { type RunAgentOptions, readOptions, type Settings } from "./options.ts";
import type { Loop, LoopEntry, ModelResponse, Round, ToolResult } from "./records.ts";
import { finishEvent, type Step, stepResult, toolOutput, withoutFailedCalls, withoutTools } from "./step-results.ts";
import { callTool, type ToolRequest } from "./tool-call.ts";

const MOST_STEPS = 50;
/** The provider runs the tool, and gives its result with its next response. */
const LEFT_TO_PROVIDER: ToolOutcome<ToolResult> = {
  status: "done",
  result: { forModel: { type: "json", value: null } },
};

/**
 * Runs a model and its tools on the task's conversation until the model answers, with each call as a step. The answer streams
 * to the caller. It resolves to the answer's text, or to the parsed `output`.
 * @example run: (task) => runAgent(task, { model, system, tools })
 */
export function runAgent<
  TOOLS extends ToolSet,
  OUTPUT extends OutputInterface = OutputInterface<string, string, never>,
>(task: DurableTaskHandle<unknown>, options: RunAgentOptions<TOOLS, OUTPUT>): Promise<InferGenerateOutput<OUTPUT>>;
export async function runAgent(task: DurableTaskHandle<unknown>, options: unknown): Promise<unknown> {
  let { shared, settings } = readOptions(options);
  const loop: Loop = new AgentLoop(task, "ai-sdk", shared);
  const { prompt, messages = typeof prompt === "string" ? [{ role: "user", content: prompt }] : prompt } = settings;
  const { stopWhen, prepareStep, onStepFinish, onFinish, output } = settings;
  const keepsOutput = [stopWhen, prepareStep, onStepFinish, onFinish].some(Boolean);
  const initial = messages ? [] : await loop.conversation(undefined, COUNTED);
  const added: LoopEntry[] = [];
  const steps: Step[] = [];
  const read = async (entries: LoopEntry[]): Promise<ModelMessage[]> => [
    ...(messages ?? []),
    ...(await messagesOf(loop, entries)),
  ];

  let stop: Stop;

  async function takeMessages(): Promise<void> {
    for (const message of await loop.messages()) added.push({ role: "user", message });
  }

  async function attempt(context: ModelContext): Promise<ModelResponse> {
    // Here, so that a deploy which lowers the limit does not hold the tasks that are past it.
    if (stop === "limit")
      throw new Error(`The model had not answered after ${steps.length} calls. stopWhen sets that limit.`);
    const [initialMessages, all] = [await read(initial), await read([...initial, ...added])];
    return callModel({ task, settings, messages: all, initialMessages, steps: [...steps] }, context);
  }

  for (;;) {
    await takeMessages();
    const response = await loop.model(attempt, undefined, takeMessages);
    settings = { ...settings, ...response.carried };
    const round = await settleCalls(loop, response, settings, async (call) => {
      const messages = await read([...initial, ...added]);
      return { call, settings, messages, stepNumber: steps.length, model: response.model, keepsOutput };
    });
    added.push(round);
    const step = stepResult(round, steps, settings);
    steps.push(step);
    if (response.isReported) await callBack(task, "onStepFinish", () => onStepFinish?.(step));
    stop = response.goesOn ? ((await stopAfter(round, steps, settings)) ?? stop) : "done";
    if (stop !== "done") continue;

    const answer: unknown =
      output && isStructured(settings)
        ? await output.parseCompleteOutput({ text: step.text }, step)
        : (steps.findLast(({ text }) => text)?.text ?? "");
    if (onFinish)
      await callBack(task, "onFinish", () =>
        onFinish({ ...finishEvent(steps, step), ...(output && { output: answer }) }),
      );
    return answer;
  }
}

/** Has each open call of a response approved and run. */
async function settleCalls(
  loop: Loop,
  response: ModelResponse,
  { toolCallConcurrency = Infinity }: Settings,
  requestFor: (call: ToolRequest["call"]) => Promise<ToolRequest>,
): Promise<Round> {
  const calls = openCalls(response);
  const outcomes = new Map<string, ToolOutcome<ToolResult>>();
  const queue = calls.values();
  async function work(): Promise<void> {
    for (const call of queue) {
      const named = { id: call.id, name: call.toolName, input: call.input };
      const refusal = call.needsApproval && (await loop.approve(named));
      if (refusal) outcomes.set(call.id, refusal);
      else if (call.approvalId === undefined)
        outcomes.set(
          call.id,
          await loop.tool(named, async (step) => callTool(await requestFor(call), step), toolOutput),
        );
    }
  }
  await Promise.all(calls.slice(0, toolCallConcurrency).map(work));
  return { role: "model", response, outcomeOf: (id) => outcomes.get(id) ?? LEFT_TO_PROVIDER };
}

type Stop = "done" | "limit" | undefined;

/**
 * Whether `stopWhen` ends the loop though the model has not answered. It may, because of a tool's call or result. A condition
 * that holds without those is a limit, and to reach a limit is to fail. A call that was declined or has failed ends nothing:
 * the model has to hear of it, and of what the user said in place of approving it.
 */
async function stopAfter(round: Round, steps: Step[], { stopWhen = stepCountIs(MOST_STEPS) }: Settings): Promise<Stop> {
  const isDeclined = openCalls(round.response).some(({ id }) => round.outcomeOf(id).status === "declined");
  const succeeded = steps.map((step) => (step === steps.at(-1) ? withoutFailedCalls(step) : step));
  let stop: Stop;
  for (const condition of [stopWhen].flat()) {
    if (!(await condition({ steps }))) continue;
    if (await condition({ steps: steps.map(withoutTools) })) stop = "limit";
    else if (!isDeclined && (await condition({ steps: succeeded }))) return "done";
  }
  return stop;
}

/** It is a step, so that a replay does not call it again. As in the SDK its error changes nothing, but it is logged. */
async function callBack(task: DurableTaskHandle<unknown>, name: string, call: () => unknown): Promise<void> {
  await task.step(name, async () => void (await call())).catch(() => {});
}
