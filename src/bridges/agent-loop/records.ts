/** The results of the loop's steps. Later turns read them too, so a change here must still read the old form. */
import type { Message } from "../../index.ts";

export const MODEL_STEP = "model";
export const SUMMARY_STEP = "summary";
export const APPROVAL_STEP = "approval";
/** A failed step has no result that could say which call it was for. So this one follows it. */
export const TOOL_ERROR_STEP = "tool-error";

export interface ModelRecord<Response> {
  /** Only that framework can read the response. */
  readonly framework: string;
  readonly response: Response;
  /** Whether the call added text to the answer. */
  readonly hasText?: true;
}

/** What became of a tool call. `text` is for the model. Only a call of an earlier turn can be `omitted`. */
export type ToolOutcome<Result> =
  | { readonly status: "done"; readonly result: Result }
  | { readonly status: "failed" | "declined" | "omitted"; readonly text: string; readonly timedOut?: true };

/** Of a tool's step, of `tool-error`, and of `approval`, which has no outcome if the call was approved. */
export interface CallRecord<Result> {
  readonly toolCallId: string;
  readonly outcome?: ToolOutcome<Result>;
  /** What the task's owner said in place of yes or no. */
  readonly message?: Message;
}
