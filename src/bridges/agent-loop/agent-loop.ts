import type { DurableTaskHandle, EarlierTurn, Message } from "../../index.ts";
import { approvalStep } from "./approval.ts";
import { type Input, Inputs } from "./content.ts";
import { type Counted, type Entry, readConversation, type TurnEditor } from "./conversation.ts";
import { type CodeStep, type ModelWork, modelStep, type Placement } from "./model-step.ts";
import type { LoopOptions, ToolCall } from "./options.ts";
import type { ToolOutcome } from "./records.ts";
import { isInsideTool, type ToolHandling, type ToolWork, toolStep } from "./tool-step.ts";

/** The turns whose answer has some text. All the loops of a turn share that answer. */
const withText = new WeakSet<DurableTaskHandle<unknown>>();

/**
 * One call of `runAgent`, in any framework. `Response` is the JSON that is recorded of a model call, and `Result` that of a
 * tool call. Its state follows from the results of its steps alone, so a replay rebuilds it.
 */
export class AgentLoop<Response, Result> {
  readonly #task: DurableTaskHandle<unknown>;
  readonly #framework: string;
  readonly #options: LoopOptions;
  /** An agent inside a tool answers to that tool, and not to the caller. */
  readonly isSubAgent: boolean;
  readonly #inputs: Inputs;
  /** What the task's owner has said at approvals since the model's last call. */
  readonly #said: Message[] = [];
  #lastApproval: Promise<unknown> = Promise.resolve();
  #hasDeclined = false;

  constructor(task: DurableTaskHandle<unknown>, framework: string, options: LoopOptions) {
    if (typeof task?.step !== "function") throw new TypeError("The first argument of runAgent is the task");
    if (!task.durable) {
      const why = "runAgent works only in an agent that is defined with durable: true.";
      task.fail(why);
      throw new TypeError(why);
    }
    this.#task = task;
    this.#framework = framework;
    this.#options = options;
    this.#inputs = new Inputs(task, options.budget);
    this.isSubAgent = isInsideTool(task);
  }

  /** Whether a call has been declined since the model's last call. It has to hear of that, so no tool may end the loop. */
  get hasDeclined(): boolean {
    return this.#hasDeclined;
  }

  get #placement(): Placement {
    if (this.isSubAgent) return "hidden";
    return withText.has(this.#task) ? "later" : "first";
  }

  /** The earlier turns within the budget, and then this turn's message. Read it once, outside any step. */
  async conversation(edit?: TurnEditor, counted?: Counted<Response, Result>): Promise<Entry<Response, Result>[]> {
    const task = this.#task;
    const { entries, turns } = await readConversation(task, this.#options, this.#framework, edit, counted);
    this.#inputs.setEarlier(turns);
    return [...entries, { role: "user", message: task.message }];
  }

  /** In place of `conversation`, for a framework that keeps its own history: every earlier turn, as it was recorded. */
  async earlierTurns(): Promise<EarlierTurn[]> {
    const task = this.#task;
    const limit = Number.POSITIVE_INFINITY;
    const turns = await task.earlierTurns({ limit });
    // The reading stops at `limits.logBytes`, and does not say so.
    const [oldest] = turns.length > 0 ? await task.earlierTurns({ limit, oldestFirst: true, until: () => true }) : [];
    if (oldest && !turns.some(({ taskId }) => taskId === oldest.taskId)) {
      const why =
        "This conversation is larger than the agent's limits.logBytes, and cannot be read whole. Begin a new one.";
      task.fail(why);
      throw new Error(why);
    }
    this.#inputs.setEarlier(turns);
    return turns;
  }

  /** A message of the conversation with its files. It fetches links, so it belongs in a step. */
  content(message: Message): Promise<Input[]> {
    return this.#inputs.of(message);
  }

  /** What the user has said since the last call. Take it before each call of the model, outside any step. */
  async messages(): Promise<Message[]> {
    const messages = [...this.#said.splice(0), ...(this.isSubAgent ? [] : await this.#task.messages())];
    this.#inputs.add(messages);
    return messages;
  }

  /** @param beforeRetry Runs outside the step, so it may take `messages` for the next attempt. */
  async model(work: ModelWork<Response>, code?: CodeStep, beforeRetry?: () => unknown): Promise<Response> {
    const setting = { framework: this.#framework, placement: () => this.#placement, code, beforeRetry };
    const { response, hasText } = await modelStep(this.#task, this.#options, setting, work);
    this.#inputs.hasBeenRead = true;
    this.#hasDeclined = false;
    if (hasText) withText.add(this.#task);
    return response;
  }

  /** Gives `undefined` if the call is approved. Calls are put to the approver one at a time. */
  approve(call: ToolCall): Promise<ToolOutcome<never> | undefined> {
    // The wait may be long.
    this.#inputs.release();
    const approval = this.#lastApproval.then(async () => {
      const { outcome, message } = await approvalStep(this.#task, this.#options, call, this.#said.length > 0);
      if (message) this.#said.push(message);
      if (outcome) this.#hasDeclined = true;
      return outcome;
    });
    this.#lastApproval = approval;
    return approval;
  }

  /**
   * Steps of one name are told apart by their order, so no I/O may come between the calls for parallel tools.
   * @param shown The part of a result that `show.results` shows.
   */
  tool(
    call: ToolCall,
    work: ToolWork<Result>,
    shown: (result: Result) => unknown = (result) => result,
    handling: ToolHandling<Result> = {},
  ): Promise<ToolOutcome<Result>> {
    return toolStep(this.#task, this.#options, call, work, shown, handling);
  }
}
