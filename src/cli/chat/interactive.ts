/** The chat with a person at a terminal. */
import type { AgentCard, Content } from "../../client/index.ts";
import { WAITS_FOR_OTHERS } from "../../protocol/guest-question.ts";
import { answerPart, questionOf } from "../../schemas/index.ts";
import { messageOf, redacted } from "../failure.ts";
import { oneLine, shellWord } from "../output/terminal.ts";
import { fillIn } from "./form.ts";
import { Keyboard, NoLine } from "./keyboard.ts";
import { Screen } from "./screen.ts";
import { Transcript } from "./transcript.ts";
import type { Turns } from "./turns.ts";

export async function chatAtTerminal(card: AgentCard, turns: Turns, deadline: AbortSignal): Promise<void> {
  const screen = new Screen();
  const keyboard = new Keyboard();
  let transcript = new Transcript(screen);
  let canceling: Promise<void> | undefined;
  let hasFailed = false;

  function leave(): void {
    screen.rest();
    keyboard.close();
    const { waiting, contextId } = turns;
    const flag = waiting ? `--task-id ${shellWord(waiting.id)}` : contextId && `--context-id ${shellWord(contextId)}`;
    if (flag) screen.line(`To go on later, add ${oneLine(flag)}`, "dim");
  }

  function interrupt(): void {
    if (canceling) {
      leave();
      process.exit(130);
    }
    keyboard.forget();
    screen.endLine();
    screen.progress("Canceling. Ctrl-C again leaves.");
    canceling = turns.cancel().then((refusal) => {
      if (refusal) screen.line(redacted(refusal), "red");
    });
  }

  /** Gives `undefined` to go on waiting for an authorization. */
  async function read(): Promise<Content | undefined> {
    const question = turns.waiting && questionOf(turns.waiting);
    // What was typed before a question was seen is no answer to it.
    if (question) keyboard.forget();
    if (question?.schema !== undefined)
      return answerPart(question, await fillIn(question.schema, keyboard, screen), { by: "person" });
    for (;;) {
      const line = await keyboard.ask("> ");
      if (line.trim()) return line;
      if (turns.waiting?.status.state === "TASK_STATE_AUTH_REQUIRED") return undefined;
    }
  }

  async function waitForOthers(): Promise<undefined> {
    screen.line(WAITS_FOR_OTHERS, "dim");
    // Left to itself, it would only fail again.
    if (hasFailed) await keyboard.ask("Press Enter to go on waiting. ");
    screen.progress("Waiting. Ctrl-D leaves.");
    await turns.untilAnswered(keyboard.closed);
    keyboard.forget();
  }

  async function turn(): Promise<void> {
    const content = await ((await turns.waitsForOthers()) ? waitForOthers() : read());
    if (!turns.waiting && content !== undefined) transcript = new Transcript(screen);
    screen.progress("Working");
    await turns.take(content, (event) => transcript.event(event));
  }

  keyboard.onInterrupt = interrupt;
  process.on("SIGINT", interrupt);
  deadline.addEventListener("abort", () => keyboard.close());
  screen.line(oneLine(card.name), "bold");
  screen.line(`${card.description}\nCtrl-C cancels a task.\nCtrl-D leaves.`, "dim");
  if (turns.task) transcript.outcome(turns.task);
  try {
    for (;;) {
      if (!turns.waiting) screen.line("");
      try {
        await turn();
        hasFailed = false;
      } catch (error) {
        deadline.throwIfAborted();
        if (!(error instanceof NoLine)) {
          screen.line(`Error: ${redacted(messageOf(error))}`, "red");
          hasFailed = true;
          await turns.refresh();
        } else if (error.isEnd || !turns.waiting) return;
        else {
          interrupt();
          await canceling;
          // An agent that will not cancel must not hold the chat at its question.
          if (turns.waiting) turns.task = undefined;
        }
      }
      await canceling;
      canceling = undefined;
      screen.rest();
      if (turns.task) transcript.outcome(turns.task);
    }
  } finally {
    leave();
  }
}
