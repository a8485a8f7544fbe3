/** One `tools/call` on an MCP server. It may outlast a turn, when the server asks something while it works. */
import type {
  CallToolResult,
  ElicitRequestFormParams,
  ElicitResult,
  InputRequiredResult,
  Progress,
  Tool,
} from "@modelcontextprotocol/client";
import type { TaskHandle } from "../../server/fetch/index.ts";
import type { McpConnection } from "./connection.ts";

/** The task's `deadline` and its cancellation bound a call, so the client's own timer is set as far off as it goes. */
const NO_TIMEOUT = 2 ** 31 - 1;

/** What the retry of a call brings back to the server, from 2026-07-28. */
export interface RetryParams {
  inputResponses?: Record<string, ElicitResult>;
  requestState?: string;
}

export type ToolCallOutcome = { result: CallToolResult | InputRequiredResult } | { form: ElicitRequestFormParams };

function inWords({ progress, total, message }: Progress): string {
  return message ?? (total === undefined ? `${progress}` : `${progress} of ${total}`);
}

export class ToolCall {
  readonly #abort = new AbortController();
  readonly #result: Promise<ToolCallOutcome>;
  /** Set while a turn waits for the call. */
  #turn: { task: TaskHandle; onForm(outcome: ToolCallOutcome): void } | undefined;
  #answer: ((answer: ElicitResult) => void) | undefined;

  constructor(connection: McpConnection, tool: Tool, input: Record<string, unknown>, retry: RetryParams) {
    const { signal } = this.#abort;
    const options = {
      signal,
      timeout: NO_TIMEOUT,
      allowInputRequired: !connection.isBorrowed,
      // The skill checks the output with bounded work. The client would run the server's own patterns.
      toolDefinition: { ...tool, outputSchema: undefined },
      onprogress: (progress: Progress): void => void this.#turn?.task.progress(inWords(progress)).catch(() => {}),
    };
    const params = { name: tool.name, arguments: input, ...retry };
    this.#result = connection
      .call(
        (client) => client.callTool(params, options),
        (form) => this.#ask(form),
        signal,
      )
      .then((result) => ({ result }));
    // Between turns nobody is listening. The next turn gets the error.
    this.#result.catch(() => {});
  }

  /** Gives the open question its answer, if there is one, and waits for the result or the next question. */
  async proceed(task: TaskHandle, answer?: ElicitResult): Promise<ToolCallOutcome> {
    const abandon = (): void => this.abandon();
    const asked = new Promise<ToolCallOutcome>((onForm) => {
      this.#turn = { task, onForm };
    });
    if (task.signal.aborted) abandon();
    else if (answer) this.#answer?.(answer);
    task.signal.addEventListener("abort", abandon);
    try {
      return await Promise.race([this.#result, asked]);
    } finally {
      this.#turn = undefined;
      task.signal.removeEventListener("abort", abandon);
    }
  }

  abandon(): void {
    this.#answer?.({ action: "cancel" });
    this.#abort.abort();
  }

  async #ask(form: ElicitRequestFormParams): Promise<ElicitResult> {
    const turn = this.#turn;
    if (!turn) return { action: "cancel" };
    this.#turn = undefined;
    turn.onForm({ form });
    return new Promise((resolve) => {
      this.#answer = resolve;
    });
  }
}
