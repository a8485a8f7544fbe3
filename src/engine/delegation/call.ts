import { DelegationError, type DelegationOptions } from "../../agent/call.ts";
import type { Client, Reply } from "../../client/client.ts";
import { isMessage } from "../../client/messages/send-request.ts";
import { textOf, toParts } from "../../protocol/content.ts";
import type { Part, Task } from "../../protocol/schema.ts";
import { type Question, questionOf, refusalOf } from "../../protocol/structured-input.ts";
import { uuidFrom } from "../../system/ids.ts";
import { PublicError } from "../public-error.ts";
import type { Verbs } from "../run/verbs.ts";
import { keyedStep } from "../verbs/step.ts";
import { type Exchanged, exchange } from "./exchange.ts";
import { addressed, askedBy, awaitGuest, forward } from "./questions.ts";

/** The message metadata that counts the delegations which led to a task. */
const DEPTH_KEY = "urn:holdfast:depth";
const LOOP = "Too many agents have delegated this task to one another. They may be calling each other in a loop.";

interface Delegation {
  readonly verbs: Verbs;
  readonly agent: string | Client;
  readonly options: DelegationOptions;
  /** The key of the verb in the journal. */
  readonly verb: string;
  /** Names the call within the task. */
  readonly key: string;
}

export function checkAgent(agent: unknown): void {
  if (!agent)
    throw new TypeError(`task.call takes an agent's address or a client, but was given ${JSON.stringify(agent)}`);
}

/** Delegates to another agent and sees its task through, questions included. Each message to it is a step. */
export function call(
  verbs: Verbs,
  agent: string | URL | Client,
  content: unknown,
  options: DelegationOptions = {},
): Promise<Reply> {
  const { run, replay } = verbs;
  checkAgent(agent);
  if (run.phase === "ended") throw run.endReason;
  const parts = isMessage(content) ? content.parts : toParts(content);
  const verb = replay?.keys.next("call") ?? run.core.ids.next();
  const key = `${run.record.journalNumber} ${verb}`;
  return seeThrough({ verbs, agent: agent instanceof URL ? agent.href : agent, options, verb, key }, parts);
}

async function seeThrough(delegation: Delegation, content: Part[]): Promise<Reply> {
  const { verbs, agent, options, verb, key } = delegation;
  const { run, replay } = verbs;
  const { core, record } = run;
  const depth = Math.max(Number(record.firstTurn.message.metadata?.[DEPTH_KEY]) || 0, 0) + 1;
  if (depth > core.limits.delegations) throw new PublicError(LOOP);
  const { contextId, referenceTaskIds, acceptedOutputModes } = options;
  let parts = content;
  let task: Task | undefined;
  for (let round = 1; ; round++) {
    const send = {
      // The same on every replay, so that an agent which detects repeats starts one task.
      messageId: uuidFrom(`${record.id} ${key} ${round}`),
      acceptedOutputModes,
      ...(task ? { task } : { contextId, referenceTaskIds, metadata: { ...options.metadata, [DEPTH_KEY]: depth } }),
    };
    const work = async (): Promise<Exchanged> => {
      const reply = await exchange(verbs, { key, round, agent, parts, send, options });
      const question = reply.status && questionOf(reply);
      if (!reply.status || question?.schema === undefined || question.askedBy !== undefined) return reply;
      return askedBy(reply, (typeof agent === "string" ? await core.peers.at(agent) : agent).card.name);
    };
    const { isAnswerLate, ...rest } = (await (replay
      ? keyedStep(replay, `${verb}/round-${round}`, work)
      : work())) as Exchanged;
    const reply: Reply = rest;
    if (isAnswerLate && task) await tellOfLateAnswer(verbs, task);
    if (!reply.status) return reply;
    task = reply;
    const question = questionOf(task);
    if (!question) break;
    parts = await answerTo(delegation, round, task, question);
  }
  if (record.remotes?.has(key) || !replay) run.write({ returned: key });
  if (task.status.state === "TASK_STATE_COMPLETED") return task;
  if (textOf(task.status.message) === LOOP) throw new PublicError(LOOP);
  throw new DelegationError(typeof agent === "string" ? agent : agent.url, task);
}

/** Gets the answer from the handler or from our own caller. It has no parts if someone has answered at the other agent. */
async function answerTo(delegation: Delegation, round: number, task: Task, question: Question): Promise<Part[]> {
  const { verbs, agent, options, verb, key } = delegation;
  if (question.needsGuest) {
    if (options.progress) await verbs.output.progress(`Waiting for someone else to answer: ${question.text}`);
    await awaitGuest(verbs, `${verb}/guest-${round}`, agent, task);
    return [];
  }
  const given = await options.onQuestion?.(task);
  const own = given === undefined ? undefined : addressed(toParts(given), question);
  if (own && !(question.needsPerson && refusalOf(question, own))) return own;
  // A repeated question keeps its id, so ours follows from theirs.
  const id = uuidFrom(`${verbs.run.record.id} ${key} question ${question.id ?? round}`);
  return addressed(await forward(verbs, `${verb}/question-${round}`, agent, task, { ...question, id }), question);
}

async function tellOfLateAnswer({ output, questions }: Verbs, { status }: Task): Promise<void> {
  const text = `The answer to ${JSON.stringify(textOf(status.message))} came too late and was not used: the question had been answered at the agent that asked it.`;
  questions.addNotice(text);
  await output.progress(text);
}
