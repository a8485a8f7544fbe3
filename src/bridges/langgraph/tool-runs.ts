import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { v5 } from "@langchain/core/utils/uuid";
import { getConfig } from "@langchain/langgraph";
import { asJson } from "../agent-loop/index.ts";

/** Watches the tools that run in one attempt at a step, among them those that a node or another tool calls by itself. */
export class ToolRuns extends BaseCallbackHandler {
  readonly name = "holdfast-tools";
  override awaitHandlers = true;
  /** The latest error of a tool, which a ToolNode turns into a message. */
  error: unknown;
  /** For each of LangChain's runs inside a tool, the calls around it, outermost first. */
  readonly #calls = new Map<string | undefined, string[]>();
  readonly #counts = new Map<string, number>();

  isInside(runId: string | undefined): boolean {
    return this.#calls.has(runId);
  }

  /**
   * An idempotency key for the tool in which the code that asks runs, unless that is the step's own. One step may make two
   * payments, which must not share a key. It follows from the arguments, since a model gives a call a new id when it is asked again.
   */
  keyWithin(stepKey: string, isToolStep: boolean): string | undefined {
    const callbacks = getConfig()?.callbacks;
    const calls = (!Array.isArray(callbacks) && this.#calls.get(callbacks?.getParentRunId())) || [];
    return calls.length > (isToolStep ? 1 : 0) ? v5(JSON.stringify(calls), stepKey) : undefined;
  }

  override handleToolStart(
    _tool: unknown,
    input: unknown,
    runId: string,
    parentRunId?: string,
    _tags?: string[],
    _metadata?: unknown,
    name?: string,
  ): void {
    const call = JSON.stringify([name, asJson(input)]);
    const count = (this.#counts.get(call) ?? 0) + 1;
    this.#counts.set(call, count);
    this.#calls.set(runId, [...(this.#calls.get(parentRunId) ?? []), call + count]);
  }

  override handleChainStart(_chain: unknown, _inputs: unknown, runId: string, parentRunId?: string): void {
    const calls = this.#calls.get(parentRunId);
    if (calls) this.#calls.set(runId, calls);
  }

  override handleToolError(error: unknown): void {
    this.error = error;
  }
}
