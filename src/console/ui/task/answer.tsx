import type { VNode } from "preact";
import { type Message, questionOf, type Task } from "../../../client/index.ts";
import { WAITS_FOR_OTHERS, waitsForOthers } from "../../../protocol/index.ts";
import { callApi } from "../api.ts";
import { Notice } from "../design/index.ts";
import { AnswerForm } from "../forms/answer-form.tsx";
import { useSession } from "../shell/session.ts";
import { useLoad } from "../shell/use-load.ts";
import { agentsPage } from "../tasks/list-tasks.ts";

/** Long enough for an agent to refuse an answer, so that its form stays, with what was typed. */
const REFUSAL_WAIT = 1000;
const answers = new EventTarget();

/** Calls `listener` after each answer that was given outside a chat, until the function that it returns is called. */
export function onAnswered(listener: () => void): () => void {
  answers.addEventListener("answer", listener);
  return () => answers.removeEventListener("answer", listener);
}

/** The form for the question that `task` waits at, unless that is someone else's. It does not wait for the work that follows. */
export function Answer({ task }: { task: Task }): VNode | null {
  const { target } = useSession();
  const needsGuest = questionOf(task)?.needsGuest;
  const { value: isForOthers } = useLoad(
    (signal) => waitsForOthers(task, (request) => agentsPage(target, request, signal)),
    [target, task.id, needsGuest],
  );
  async function send(message: Message): Promise<void> {
    const enough = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const onEvent = (): void => {
      timer ??= setTimeout(() => enough.abort(), REFUSAL_WAIT);
    };
    try {
      await callApi("stream", { ...target, request: { message } }, { signal: enough.signal, onEvent });
    } catch (error) {
      if (!enough.signal.aborted) throw error;
    } finally {
      clearTimeout(timer);
    }
    answers.dispatchEvent(new Event("answer"));
  }
  if (needsGuest && isForOthers === undefined) return null;
  if (isForOthers) return <Notice>{WAITS_FOR_OTHERS}</Notice>;
  return <AnswerForm task={task} onAnswer={send} />;
}
