/** Another agent's questions: forwarding one by Structured Input's rules for intermediaries, and waiting for a guest. */

import type { Client } from "../../client/client.ts";
import { isObject } from "../../protocol/decode.ts";
import type { Part, Task } from "../../protocol/schema.ts";
import { type Question, refusalOf, tagged, tagOf } from "../../protocol/structured-input.ts";
import type { Outcome } from "../../tasks/entries.ts";
import { reviveError } from "../recorded-error.ts";
import { ANSWERED, type RemoteQuestion } from "../remote-watcher.ts";
import type { RunContext } from "../run/context.ts";
import type { ShownQuestion } from "../run/questions.ts";
import type { Verbs } from "../run/verbs.ts";
import { putQuestion } from "../verbs/ask.ts";

/** A task at another agent that asks, and the instant until which it is waited for. */
interface AskingTask {
  readonly agent: string | Client;
  readonly task: Task;
  readonly until: number | undefined;
}

const retag = (parts: readonly Part[], fields: Record<string, unknown>): Part[] =>
  parts.map((part) => (tagOf(part, "input_schema") ? tagged(part, "input_schema", fields) : part));

/** The task, with its structured question marked as that of the agent with this name. */
export function askedBy<T extends Task>(task: T, name: string): T {
  const { message } = task.status;
  if (!message) return task;
  return {
    ...task,
    status: { ...task.status, message: { ...message, parts: retag(message.parts, { asked_by: name }) } },
  };
}

/** An answer under the id of the question that it is sent to. Its data and its `answered_by` stay as they are. */
export function addressed(parts: Part[], { id, schema }: Question): Part[] {
  if (schema === undefined) return parts;
  const data = parts.filter((part) => part.data !== undefined);
  const answer = parts.find((part) => tagOf(part, "structured_input")) ?? (data.length === 1 ? data[0] : undefined);
  return parts.map((part) => (part === answer ? tagged(part, "structured_input", { id }) : part));
}

/**
 * Puts the question to our own caller, under the id that it has here, and gives the answer. Its id and source are checked
 * here, and its data by the agent that asked. If it is answered at that agent first, it closes, and this gives no parts.
 * It gives `undefined` if the time runs out.
 */
export async function forward(
  verbs: Verbs,
  key: string,
  { agent, task, until }: AskingTask,
  question: Question,
): Promise<Part[] | undefined> {
  const { replay, questions } = verbs;
  const { id: taskId, status } = task;
  const { state, message } = status;
  const parts = message?.parts.length
    ? retag(message.parts, { id: question.id })
    : [{ text: "An agent that this task was delegated to needs an answer." }];
  // A credential is given outside A2A, and the caller then sends any message to go on.
  const remote = state === "TASK_STATE_AUTH_REQUIRED" ? undefined : { agent, taskId, status, isForwarded: true };
  let preface = questions.takeNotices();
  for (let round = 1; ; round++) {
    const as = round === 1 ? key : `${key}/${round}`;
    const { answer, expired } = replay
      ? await putQuestion(replay, as, { parts, preface, state, remote, until })
      : await askInMemory(verbs, as, { state, parts: [...preface, ...parts] }, remote, until);
    if (!answer) return expired ? undefined : [];
    const refusal = question.schema !== undefined && refusalOf(question, answer.message.parts);
    if (!refusal) return answer.message.parts;
    preface = [{ text: refusal }];
  }
}

/** Waits until the task has left its question to a guest. That may take days. False if the time runs out. */
export async function awaitGuest(
  { run, replay }: Verbs,
  key: string,
  { agent, task, until }: AskingTask,
): Promise<boolean> {
  const remote = { agent, taskId: task.id, status: task.status, isForwarded: false };
  // A journal of format 1 also has an outcome for each look that found the question still open.
  for (let count = 1; ; count++) {
    const as = `${key}-${count}`;
    const waiting = replay
      ? replay.wait({ wait: { key: as, until }, remote })
      : outcomeInMemory(run, as, remote, until);
    // A credential is only in this process's memory. A replay elsewhere would ask the caller for it again.
    const { value, error, expired } = await (replay?.journal.hasCredential
      ? replay.stayAwake(run.whileWaiting(waiting))
      : waiting);
    if (error) throw reviveError(error);
    if (expired || (isObject(value) && value.state === ANSWERED.state)) return !expired;
  }
}

/** A plain handler shows one question at a time. */
function askInMemory(
  { run, questions }: Verbs,
  key: string,
  question: ShownQuestion,
  remote: RemoteQuestion | undefined,
  until: number | undefined,
): Promise<Outcome> {
  return run.core.serial.run(run, async () => {
    questions.show({ key }, () => question);
    // An outcome that came before the question would leave it shown.
    await run.committed();
    const outcome = await outcomeInMemory(run, key, remote, until);
    if (outcome.expired) questions.withdraw(key);
    return outcome;
  });
}

/** A plain handler cannot be replayed, so it keeps its lease and waits in memory. */
function outcomeInMemory(
  run: RunContext,
  key: string,
  remote: RemoteQuestion | undefined,
  until: number | undefined,
): Promise<Outcome> {
  const { remoteWatcher, clock } = run.core;
  const { id: taskId, journalNumber, journal } = run.record;
  if (remote && run.phase === "active") remoteWatcher.watch({ taskId, journalNumber, key }, remote);
  const expire = (): void => run.write({ outcome: { key, at: clock.now(), expired: true } });
  const cancelTimer = until === undefined ? undefined : clock.after(until - clock.now(), expire);
  async function outcome(): Promise<Outcome> {
    while (run.phase === "active") {
      const ended = journal.ended.get(key);
      if (ended) {
        remoteWatcher.stop(taskId, key);
        return ended;
      }
      await run.nextCommit();
    }
    throw run.endReason;
  }
  return run.whileWaiting(outcome().finally(cancelTimer));
}
