/** The chat with a person at a terminal. */
import { type AgentCard, answerPart, type Content, questionOf } from "../../client/node.ts";
import { isConversational, WAITS_FOR_OTHERS } from "../../protocol/index.ts";
import { messageOf } from "../errors.ts";
import { oneLine, redacted, shellWord } from "../output/terminal.ts";
import { FreeText, fillIn } from "./form.ts";
import { Keyboard, PromptAborted } from "./keyboard.ts";
import { Screen } from "./screen.ts";
import type { ChatSession } from "./session.ts";
import { Transcript } from "./transcript.ts";

export async function chatAtTerminal(card: AgentCard, session: ChatSession, deadline: AbortSignal): Promise<void> {
  const screen = new Screen();
  const keyboard = new Keyboard();
  let transcript = new Transcript(screen);
  let canceling: Promise<void> | undefined;
  let hasFailed = false;

  function leave(): void {
    screen.rest();
    keyboard.close();
    const { waiting, contextId } = session;
    const flag = waiting ? `--task-id ${shellWord(waiting.id)}` : contextId && `--context-id ${shellWord(contextId)}`;
    if (flag) screen.line(`To go on later, add ${oneLine(flag)}`, "dim");
  }

  function interrupt(): void {
    if (canceling) {
      leave();
      process.exit(130);
    }
    keyboard.discardInput();
    screen.endLine();
    screen.progress("Canceling. Ctrl-C again leaves.");
    canceling = session.cancel().then((refusal) => {
      if (refusal) screen.line(redacted(refusal), "red");
    });
  }

  /** Gives `undefined` to go on waiting for an authorization. */
  async function read(): Promise<Content | undefined> {
    const question = session.waiting && questionOf(session.waiting);
    // What was typed before a question was seen is no answer to it.
    if (question) keyboard.discardInput();
    if (question?.schema !== undefined) {
      const takesFreeText = isConversational(card) && !question.needsPerson;
      try {
        const value = await fillIn({ root: question.schema, keyboard, screen, takesFreeText });
        return answerPart(question, value, { by: "person" });
      } catch (error) {
        if (error instanceof FreeText) return error.text;
        throw error;
      }
    }
    for (;;) {
      const line = await keyboard.ask("> ");
      if (line.trim()) return line;
      if (session.waiting?.status.state === "TASK_STATE_AUTH_REQUIRED") return undefined;
    }
  }

  async function waitForOthers(): Promise<undefined> {
    screen.line(WAITS_FOR_OTHERS, "dim");
    // Left to itself, it would only fail again.
    if (hasFailed) await keyboard.ask("Press Enter to go on waiting. ");
    screen.progress("Waiting. Ctrl-D leaves.");
    await session.untilAnswered(keyboard.closed);
    keyboard.discardInput();
  }

  async function turn(): Promise<void> {
    const content = await ((await session.waitsForOthers()) ? waitForOthers() : read());
    if (!session.waiting && content !== undefined) transcript = new Transcript(screen);
    screen.progress("Working");
    await session.take(content, (event) => transcript.event(event));
  }

  keyboard.onInterrupt = interrupt;
  process.on("SIGINT", interrupt);
  deadline.addEventListener("abort", () => keyboard.close());
  screen.line(oneLine(card.name), "bold");
  screen.line(`${card.description}\nCtrl-C cancels a task.\nCtrl-D leaves.`, "dim");
  if (session.task) transcript.outcome(session.task);
  try {
    for (;;) {
      if (!session.waiting) screen.line("");
      try {
        await turn();
        hasFailed = false;
      } catch (error) {
        deadline.throwIfAborted();
        if (!(error instanceof PromptAborted)) {
          screen.line(`Error: ${redacted(messageOf(error))}`, "red");
          hasFailed = true;
          await session.refresh();
        } else if (error.isEnd || !session.waiting) return;
        else {
          interrupt();
          await canceling;
          // An agent that will not cancel must not hold the chat at its question.
          if (session.waiting) session.task = undefined;
        }
      }
      await canceling;
      canceling = undefined;
      screen.rest();
      if (session.task) transcript.outcome(session.task);
    }
  } finally {
    leave();
  }
}
