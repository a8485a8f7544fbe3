import { DelegationError, type DelegationOptions } from "../../agent/call.ts";
import { TimeoutError } from "../../agent/durable-task.ts";
import { isTransient } from "../../client/calls/retries.ts";
import type { Client, Reply } from "../../client/client.ts";
import { isMessage } from "../../client/messages/send-request.ts";
import { textOf, toParts } from "../../protocol/content.ts";
import { toMilliseconds } from "../../protocol/duration.ts";
import type { Part, Task } from "../../protocol/schema.ts";
import { type Question, questionOf, refusalOf } from "../../protocol/structured-input.ts";
import { unlessAborted } from "../../protocol/unless-aborted.ts";
import { delay } from "../../system/clock.ts";
import { uuidFrom } from "../../system/ids.ts";
import { PublicError } from "../public-error.ts";
import type { Verbs } from "../run/verbs.ts";
import { checkRetries, fingerprintOf, keyedStep, pauseAfter } from "../verbs/step.ts";
import { cancelRemote } from "./clean-up.ts";
import { DEPTH_KEY, depthOf } from "./depth.ts";
import { type Exchange, type Exchanged, exchangeUntil } from "./exchange.ts";
import { addressed, askedBy, awaitGuest, forward } from "./questions.ts";

const LOOP = "Too many agents have delegated this task to one another. They may be calling each other in a loop.";

/** One task at another agent, on behalf of a call. */
interface Delegation {
  readonly verbs: Verbs;
  readonly agent: string | Client;
  readonly options: DelegationOptions;
  /** The key of the verb in the journal. */
  readonly verb: string;
  /** Names the call within the task. */
  readonly key: string;
  /** The instant at which it times out, as far as the journal does not know better. */
  readonly until: number | undefined;
  /** Pauses and gives true, if the call has a retry left. */
  readonly mayRetry: () => Promise<boolean>;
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
  const timeout = options.timeout === undefined ? undefined : toMilliseconds(options.timeout, "The timeout of call");
  const retries = checkRetries(options.retries, "The retries of call");
  const { clock } = run.core;
  let failures = 0;

  async function mayRetry(): Promise<boolean> {
    if (++failures > retries) return false;
    const pause = pauseAfter(failures);
    if (replay) await replay.wait({ wait: { key: `${verb}/retry-${failures}/backoff`, until: clock.now() + pause } });
    else await run.whileWaiting(unlessAborted(delay(clock, pause), run.signal));
    return true;
  }

  /** A task that has failed or timed out cannot go on, so each further attempt is a new one. */
  async function withRetries(): Promise<Reply> {
    for (let attempt = 1; ; attempt++) {
      const own = attempt === 1 ? verb : `${verb}/task-${attempt}`;
      const delegation: Delegation = {
        verbs,
        agent: agent instanceof URL ? agent.href : agent,
        options,
        verb: own,
        key: `${run.record.journalNumber} ${own}`,
        until: timeout === undefined ? undefined : clock.now() + timeout,
        mayRetry,
      };
      const reply = await seeThrough(delegation, parts);
      const error = reply ? failureOf(delegation, reply) : await timedOut(delegation);
      if (reply && !error) return reply;
      const isWorthRetrying =
        !reply || (error instanceof DelegationError && reply.status?.state === "TASK_STATE_FAILED");
      if (!isWorthRetrying || !(await mayRetry())) throw error;
    }
  }
  return withRetries();
}

function failureOf({ agent }: Delegation, reply: Reply): Error | undefined {
  if (!reply.status || reply.status.state === "TASK_STATE_COMPLETED") return undefined;
  return textOf(reply.status.message) === LOOP ? new PublicError(LOOP) : new DelegationError(urlOf(agent), reply);
}

/** Cancels the other task. If its agent is out of reach, that is tried again when this task has ended. */
async function timedOut({ verbs: { run, replay }, agent, verb, key }: Delegation): Promise<TimeoutError> {
  async function cancel(): Promise<void> {
    await run.committed();
    const remote = run.record.remotes?.get(key);
    if (remote && (await cancelRemote(run.core, run.record.id, remote))) run.write({ returned: key });
  }
  await (replay ? keyedStep(replay, `${verb}/cancel`, cancel) : cancel());
  return new TimeoutError(`The task at ${urlOf(agent)} did not end in time`);
}

/** Gives the other agent's last reply, or `undefined` if the time runs out first. */
async function seeThrough(delegation: Delegation, content: Part[]): Promise<Reply | undefined> {
  const { verbs, options, key } = delegation;
  const { run, replay } = verbs;
  const { core, record } = run;
  const depth = depthOf(record.firstTurn.message) + 1;
  if (depth > core.limits.delegations) throw new PublicError(LOOP);
  const { contextId, referenceTaskIds, acceptedOutputModes } = options;
  let parts: Part[] | undefined = content;
  let task: Task | undefined;
  for (let round = 1; parts; round++) {
    const send = {
      // The same on every replay, so that an agent which detects repeats starts one task.
      messageId: uuidFrom(`${record.id} ${key} ${round}`),
      acceptedOutputModes,
      ...(task ? { task } : { contextId, referenceTaskIds, metadata: { ...options.metadata, [DEPTH_KEY]: depth } }),
    };
    const exchanged = await sendAndFollow(delegation, round, parts, send);
    if (!exchanged) break;
    const { isAnswerLate, ...rest } = exchanged;
    const reply: Reply = rest;
    if (isAnswerLate && task) await tellOfLateAnswer(verbs, task);
    if (!reply.status) return reply;
    task = reply;
    const question = questionOf(task);
    if (!question) {
      if (record.remotes?.has(key) || !replay) run.write({ returned: key });
      return task;
    }
    parts = await answerTo(delegation, round, task, question);
  }
  return undefined;
}

/** One round, as a step. An agent that was out of reach may have got the message, so it is sent the same one again. */
async function sendAndFollow(
  delegation: Delegation,
  round: number,
  parts: Part[],
  send: Exchange["send"],
): Promise<Exchanged | undefined> {
  const { verbs, agent, options, verb, key, mayRetry } = delegation;
  const { run, replay } = verbs;
  async function work(): Promise<Exchanged | undefined> {
    const until = untilOf(delegation);
    const reply = await run.whileWaiting(exchangeUntil(verbs, { key, round, agent, parts, send, options, until }));
    const question = reply?.status && questionOf(reply);
    if (!reply?.status || question?.schema === undefined || question.askedBy !== undefined) return reply;
    return askedBy(reply, (typeof agent === "string" ? await run.core.peers.at(agent) : agent).card.name);
  }
  const fingerprint = replay && round === 1 ? fingerprintOf(JSON.stringify([urlOf(agent), parts])) : undefined;
  for (let attempt = 1; ; attempt++) {
    const step = `${verb}/round-${round}${attempt === 1 ? "" : `/${attempt}`}`;
    try {
      return (await (replay ? keyedStep(replay, step, work, {}, fingerprint) : work())) as Exchanged | undefined;
    } catch (error) {
      if (!isTransient(error) || !(await mayRetry())) throw error;
    }
  }
}

function untilOf({ verbs, key, until }: Delegation): number | undefined {
  return verbs.run.record.remotes?.get(key)?.until ?? until;
}

function urlOf(agent: string | Client): string {
  return typeof agent === "string" ? agent : agent.url;
}

/**
 * Gets the answer from the handler or from our own caller. It has no parts if someone has answered at the other agent, and is
 * `undefined` if the time runs out first.
 */
async function answerTo(
  delegation: Delegation,
  round: number,
  task: Task,
  question: Question,
): Promise<Part[] | undefined> {
  const { verbs, agent, options, verb, key } = delegation;
  const asking = { agent, task, until: untilOf(delegation) };
  if (question.needsGuest) {
    if (options.progress) await verbs.output.progress(`Waiting for someone else to answer: ${question.text}`);
    return (await awaitGuest(verbs, `${verb}/guest-${round}`, asking)) ? [] : undefined;
  }
  const given = await options.onQuestion?.(task);
  const own = given === undefined ? undefined : addressed(toParts(given), question);
  if (own && !(question.needsPerson && refusalOf(question, own))) return own;
  // A repeated question keeps its id, so ours follows from theirs.
  const id = uuidFrom(`${verbs.run.record.id} ${key} question ${question.id ?? round}`);
  const answer = await forward(verbs, `${verb}/question-${round}`, asking, { ...question, id });
  return answer && addressed(answer, question);
}

async function tellOfLateAnswer({ output, questions }: Verbs, { status }: Task): Promise<void> {
  const text = `The answer to ${JSON.stringify(textOf(status.message))} came too late and was not used: the question had been answered at the agent that asked it.`;
  questions.addNotice(text);
  await output.progress(text);
}
