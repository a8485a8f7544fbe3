/** The chat with a script: a turn for each line of input, shown as `send --stream` would. */
import { createInterface } from "node:readline";
import type { StreamResponse } from "../../client/index.ts";
import { WAITS_FOR_OTHERS } from "../../protocol/guest-question.ts";
import { questionOf } from "../../schemas/index.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { Failure, redacted } from "../failure.ts";
import { TaskView } from "../output/task-view.ts";
import { flushed, note, printJson } from "../output/terminal.ts";
import type { Turns } from "./turns.ts";

export async function chatThroughPipe(turns: Turns, flags: AgentFlags, deadline: AbortSignal): Promise<void> {
  const view = new TaskView(flags);
  const show = (event: StreamResponse): void =>
    flags.output === "json" ? printJson(event, { compact: true }) : view.show(event);
  const interrupted = new AbortController();
  /** The next line is no answer to a question that is someone else's. */
  async function waitForOthers(): Promise<void> {
    while (!canceling && (await turns.waitsForOthers())) {
      note(WAITS_FOR_OTHERS);
      await turns.untilAnswered(interrupted.signal);
      await turns.take(undefined, show);
    }
  }
  // A second Ctrl-C finds no listener, and ends the process.
  process.once("SIGINT", () => {
    lines.close();
    canceling = turns.cancel();
    interrupted.abort();
  });
  let canceling: Promise<string | undefined> | undefined;
  const lines = createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY, signal: deadline });
  // Lines that come before their iterator is made are lost.
  const input = lines[Symbol.asyncIterator]();
  try {
    await waitForOthers();
    for await (const line of input) {
      if (canceling) break;
      if (!line.trim()) continue;
      if (turns.waiting && questionOf(turns.waiting)?.needsPerson) {
        const hint = `Answer at a terminal, with --task-id ${JSON.stringify(turns.waiting.id)}.`;
        throw new Failure("USAGE", "The question is for a person, so piped input cannot answer it", { hint });
      }
      await turns.take(line.replace(/^\ufeff/, ""), show);
      await waitForOthers();
    }
  } catch (error) {
    if (!canceling || error !== interrupted.signal.reason) throw error;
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
