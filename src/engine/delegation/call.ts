import { DelegationError, type DelegationOptions } from "../../agent/call.ts";
import type { Client, Reply } from "../../client/client.ts";
import { isMessage } from "../../client/send-request.ts";
import { textOf, toParts } from "../../protocol/content.ts";
import type { Part, Task, TaskState } from "../../protocol/schema.ts";
import { isInterrupted } from "../../protocol/states.ts";
import { PublicError } from "../core.ts";
import { putQuestion } from "../durable/ask.ts";
import { keyedStep } from "../durable/step.ts";
import type { Run } from "../run.ts";
import { uuidFrom } from "../stamps.ts";
import { exchange } from "./exchange.ts";

/** The message metadata that counts the delegations which led to a task. */
const DEPTH_KEY = "urn:holdfast:depth";
const LOOP = "Too many agents have delegated this task to one another. They may be calling each other in a loop.";

/** Delegates to another agent and sees its task through, questions included. Each message to it is a step. */
export async function call(
  run: Run,
  agent: string | URL | Client,
  content: unknown,
  options: DelegationOptions = {},
): Promise<Reply> {
  const { core, record, replay } = run;
  const depth = Math.max(Number(record.firstTurn.message.metadata?.[DEPTH_KEY]) || 0, 0) + 1;
  if (depth > core.limits.delegations) throw new PublicError(LOOP);
  if (run.phase === "ended") throw run.endReason;
  const peer = agent instanceof URL ? agent.href : agent;
  const verb = replay?.keys.next("call") ?? core.stamps.id();
  const key = `${record.turnNumber} ${verb}`;
  const { contextId, referenceTaskIds, acceptedOutputModes } = options;
  let parts = isMessage(content) ? content.parts : toParts(content);
  let task: Task | undefined;
  for (let round = 1; ; round++) {
    const send = {
      // The same on every replay, so that an agent which detects repeats starts one task.
      messageId: uuidFrom(`${record.id} ${key} ${round}`),
      acceptedOutputModes,
      ...(task ? { task } : { contextId, referenceTaskIds, metadata: { ...options.metadata, [DEPTH_KEY]: depth } }),
    };
    const work = (): Promise<Reply> => exchange(run, { key, round, agent: peer, parts, send, options });
    const reply = (await (replay ? keyedStep(replay, `${verb}/round-${round}`, work) : work())) as Reply;
    if (!reply.status) return reply;
    task = reply;
    if (!isInterrupted(task.status.state)) break;
    const answer = await options.onQuestion?.(task);
    parts = answer === undefined ? await passUp(run, `${verb}/question-${round}`, task) : toParts(answer);
  }
  if (record.remotes?.has(key) || !replay) run.write({ returned: key });
  if (task.status.state === "TASK_STATE_COMPLETED") return task;
  if (textOf(task.status.message) === LOOP) throw new PublicError(LOOP);
  throw new DelegationError(typeof peer === "string" ? peer : peer.url, task);
}

/** Puts the other agent's question to our own caller, and gives the answer. */
async function passUp(run: Run, key: string, { status }: Task): Promise<Part[]> {
  const { state, message } = status;
  const parts = message?.parts.length
    ? message.parts
    : [{ text: "An agent that this task was delegated to needs an answer." }];
  if (run.replay) return (await putQuestion(run.replay, key, { parts, state })).message.parts;
  return askInPlace(run, key, state, parts);
}

/** The question that each plain run has open, or queued last. */
const asking = new WeakMap<Run, Promise<unknown>>();

/** A plain handler cannot be replayed, so it keeps its lease and waits in memory. One question is open at a time. */
function askInPlace(run: Run, key: string, state: TaskState, parts: Part[]): Promise<Part[]> {
  const { record, output } = run;
  const ask = async (): Promise<Part[]> => {
    output.ask({ key }, () => ({ state, parts }));
    while (run.phase === "active") {
      const answer = record.journal.outcomes.find((outcome) => outcome.key === key)?.answer;
      if (answer) return answer.message.parts;
      await run.nextCommit();
    }
    throw run.endReason;
  };
  const answered = (asking.get(run) ?? Promise.resolve()).then(ask, ask);
  asking.set(run, answered);
  return answered;
}
