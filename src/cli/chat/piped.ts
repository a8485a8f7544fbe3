/** The chat with a script: a turn for each line of input, shown as `send --stream` would. */
import { createInterface } from "node:readline";
import { questionOf, type StreamResponse } from "../../client/node.ts";
import { WAITS_FOR_OTHERS } from "../../protocol/index.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { CliError } from "../errors.ts";
import { printJson } from "../output/json.ts";
import { TaskPrinter } from "../output/task-printer.ts";
import { flushed, note, redacted } from "../output/terminal.ts";
import type { ChatSession } from "./session.ts";

export async function chatThroughPipe(session: ChatSession, flags: AgentFlags, deadline: AbortSignal): Promise<void> {
  const view = new TaskPrinter(flags);
  const show = (event: StreamResponse): void =>
    flags.output === "json" ? printJson(event, { compact: true }) : view.show(event);
  const interrupted = new AbortController();
  /** The next line is no answer to a question that is someone else's. */
  async function waitForOthers(): Promise<void> {
    while (!canceling && (await session.waitsForOthers())) {
      note(WAITS_FOR_OTHERS);
      await session.untilAnswered(interrupted.signal);
      await session.take(undefined, show);
    }
  }
  // A second Ctrl-C finds no listener, and ends the process.
  process.once("SIGINT", () => {
    lines.close();
    canceling = session.cancel();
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
      if (session.waiting && questionOf(session.waiting)?.needsPerson) {
        const hint = `Answer at a terminal, with --task-id ${JSON.stringify(session.waiting.id)}.`;
        throw new CliError("USAGE", "The question is for a person, so piped input cannot answer it", { hint });
      }
      await session.take(line.replace(/^\ufeff/, ""), show);
      await waitForOthers();
    }
  } catch (error) {
    if (!canceling || error !== interrupted.signal.reason) throw error;
  } finally {
    view.out.end();
  }
  deadline.throwIfAborted();
  if (!canceling) return;
  const refusal = await canceling;
  if (refusal) note(redacted(refusal));
  await flushed();
  process.exit(130);
}
