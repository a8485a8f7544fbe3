/** The chat with a script: a turn for each line of input, shown as `send --stream` would. */
import { createInterface } from "node:readline";
import { questionOf } from "../../schemas/index.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { Failure, redacted } from "../failure.ts";
import { TaskView } from "../output/task-view.ts";
import { flushed, note, printJson } from "../output/terminal.ts";
import type { Turns } from "./turns.ts";

export async function chatThroughPipe(turns: Turns, flags: AgentFlags, deadline: AbortSignal): Promise<void> {
  const view = new TaskView(flags);
  // A second Ctrl-C finds no listener, and ends the process.
  process.once("SIGINT", () => {
    lines.close();
    canceling = turns.cancel();
  });
  let canceling: Promise<string | undefined> | undefined;
  const lines = createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY, signal: deadline });
  try {
    for await (const line of lines) {
      if (canceling) break;
      if (!line.trim()) continue;
      if (turns.waiting && questionOf(turns.waiting)?.needsPerson) {
        const hint = `Answer at a terminal, with --task-id ${JSON.stringify(turns.waiting.id)}.`;
        throw new Failure("USAGE", "The question is for a person, so piped input cannot answer it", { hint });
      }
      await turns.take(line.replace(/^\ufeff/, ""), (event) =>
        flags.output === "json" ? printJson(event, { compact: true }) : view.show(event),
      );
    }
  } finally {
    view.form.end();
  }
  deadline.throwIfAborted();
  if (!canceling) return;
  const refusal = await canceling;
  if (refusal) note(redacted(refusal));
  await flushed();
  process.exit(130);
}
