import type { DelegationOptions } from "../../agent/call.ts";
import type { SendOptions } from "../../client/calls/options.ts";
import { isTransient } from "../../client/calls/retries.ts";
import type { Client, Reply } from "../../client/client.ts";
import { A2AError } from "../../protocol/errors.ts";
import { fold, type TaskFold } from "../../protocol/fold.ts";
import type { Message, Part, StreamResponse, Task } from "../../protocol/schema.ts";
import { sameQuestion } from "../../protocol/states.ts";
import { pause, unlessAborted } from "../../protocol/unless-aborted.ts";
import type { Remote } from "../../tasks/entries.ts";
import { PATIENCE } from "../peers.ts";
import type { RunContext } from "../run/context.ts";
import type { Verbs } from "../run/verbs.ts";
import { cancelIfEnded, cancelRemote } from "./clean-up.ts";

const RETRY = 500;
/** If the time ran out while no process ran the task, the other agent gets this long to say that it is done. */
const LAST_LOOK = 1000;

/** One message to another agent, and the wait for its task to end or to ask. */
export interface Exchange {
  /** Names the call within the task. */
  readonly key: string;
  /** 1 for the first message, and one more for each answer, a guest's included. */
  readonly round: number;
  readonly agent: string | Client;
  /** Empty when someone has answered at the other agent. Its task is then only followed. */
  readonly parts: Part[];
  readonly send: SendOptions & { readonly task?: Task };
  readonly options: DelegationOptions;
  /** The instant at which the call times out. */
  readonly until: number | undefined;
}

/** What came of it. With `isAnswerLate`, the message was an answer, and someone else's had come first. */
export type Exchanged = Reply & { readonly isAnswerLate?: true };

/** Gives `undefined` if the time runs out first. */
export async function exchangeUntil(verbs: Verbs, terms: Exchange): Promise<Exchanged | undefined> {
  const { core, signal } = verbs.run;
  if (terms.until === undefined) return exchange(verbs, terms, signal);
  const timeout = new AbortController();
  const left = terms.until - core.clock.now();
  const cancelTimer = core.clock.after(left > 0 ? left : LAST_LOOK, () => timeout.abort());
  try {
    return await unlessAborted(exchange(verbs, terms, AbortSignal.any([signal, timeout.signal])), timeout.signal);
  } catch (error) {
    if (timeout.signal.aborted) return undefined;
    throw error;
  } finally {
    cancelTimer();
  }
}

/** It can be done again after a crash: once the remote task is in the log it is followed, not started anew. */
async function exchange(
  { run, output }: Verbs,
  { key, round, agent, parts, send, options, until }: Exchange,
  signal: AbortSignal,
): Promise<Exchanged> {
  const { core, record } = run;
  const hasCrashed = record.suspicion.crashes > 0;
  const { task: asked } = send;
  const url = typeof agent === "string" ? agent : agent.url;
  let remote: Remote | undefined = record.remotes?.get(key);
  const client = typeof agent === "string" ? await reach(run, agent, remote !== undefined, signal) : agent;
  signal.throwIfAborted();
  // Until the remote task is known the stream is not cut, or there would be nothing to cancel it by.
  const listening = new AbortController();
  const hangUp = (): void => void (remote && listening.abort(signal.reason));
  const call = { signal: listening.signal, resumeFor: PATIENCE };
  const following = { ...call, stopAtAnyQuestion: true };
  /** What is known of an answer that has not been seen to arrive. */
  let answer: "unsent" | "maybe sent" | undefined;

  /** An answer is sent only while its question is open: a crash or a cut may have hidden that it arrived. */
  async function* events(): AsyncIterable<StreamResponse> {
    if (asked && parts.length === 0) return yield* client.follow(asked.id, following);
    if (!remote) return yield* client.stream(parts, { ...send, ...call });
    const { taskId: id } = remote;
    if (remote.round !== round && asked?.status.state === "TASK_STATE_INPUT_REQUIRED") answer = "unsent";
    for (const giveUpAt = core.clock.now() + PATIENCE; remote.round !== round; await pause(RETRY, call.signal)) {
      try {
        const { status } = await client.getTask({ id, historyLength: 0 }, call);
        if (!asked || !sameQuestion(status, asked.status)) break;
        answer &&= "maybe sent";
        for await (const event of client.stream(parts, { ...send, ...call })) {
          answer = undefined;
          yield event;
        }
        return;
      } catch (error) {
        // It has moved on after all, or waits for a credential out of band.
        if (error instanceof A2AError && error.code === "UNSUPPORTED_OPERATION") {
          answer &&= "unsent";
          break;
        }
        if (!isTransient(error) || seen || core.clock.now() > giveUpAt) throw error;
      }
    }
    yield* client.follow(id, following);
  }

  let seen: TaskFold | undefined;
  let message: Message | undefined;
  signal.addEventListener("abort", hangUp);
  try {
    for await (const event of events()) {
      const first = !seen;
      seen = fold(seen, event);
      message ??= event.message;
      if (first && seen) {
        const known = remote?.round === round;
        remote = { key, round, url, taskId: seen.id, until };
        core.peers.remember(url, seen.id, client);
        if (!known) run.write({ remote });
        // The call has timed out before there was a task to cancel.
        if (signal.aborted && !run.signal.aborted) await cancelRemote(core, record.id, remote);
      }
      if (run.phase === "ended") throw run.endReason;
      signal.throwIfAborted();
      await options.onEvent?.(event);
      const status = event.statusUpdate?.status;
      if (options.progress && status?.message?.parts.length && status.state === "TASK_STATE_WORKING")
        await output.progress(status.message.parts, false);
      // A stream stays open while an authorization is awaited, but someone has to be told of it.
      if (status?.state === "TASK_STATE_AUTH_REQUIRED") break;
    }
  } catch (error) {
    if (remote) await cancelIfEnded(run, remote);
    throw error;
  } finally {
    signal.removeEventListener("abort", hangUp);
  }
  if (seen) {
    const { history } = seen;
    // An agent that shows no history cannot tell whether an answer arrived just before a crash or a cut.
    const isAnswerLate =
      history.length > 0
        ? answer !== undefined && !history.some(({ messageId }) => messageId === send.messageId)
        : answer === "unsent" && !hasCrashed;
    return isAnswerLate ? { ...seen.snapshot(), isAnswerLate } : seen.snapshot();
  }
  if (message) return message;
  throw new A2AError("INVALID_AGENT_RESPONSE", `${url} answered with neither a task nor a message`);
}

/** An agent that already has our task is waited for: it may be restarting, as we just did. */
async function reach(run: RunContext, url: string, patiently: boolean, signal: AbortSignal): Promise<Client> {
  const { peers, clock } = run.core;
  for (const giveUpAt = clock.now() + PATIENCE; ; await pause(RETRY, signal)) {
    try {
      return await peers.at(url);
    } catch (error) {
      if (!patiently || !isTransient(error) || clock.now() > giveUpAt) throw error;
    }
  }
}
