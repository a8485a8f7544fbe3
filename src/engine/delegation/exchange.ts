import type { DelegationOptions } from "../../agent/call.ts";
import type { SendOptions } from "../../client/call-options.ts";
import type { Client, Reply } from "../../client/client.ts";
import { fold } from "../../client/resumption.ts";
import { isTransient } from "../../client/retries.ts";
import { pause } from "../../client/waiting.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { TaskFold } from "../../protocol/fold.ts";
import type { Message, Part, StreamResponse, TaskStatus } from "../../protocol/schema.ts";
import { isTerminal } from "../../protocol/states.ts";
import { questionOf } from "../../protocol/structured-input.ts";
import type { Remote } from "../log/entries.ts";
import type { Run } from "../running/run.ts";
import { cancelRemote } from "./unwind.ts";

/** How long a remote task's agent may stay out of reach before the call fails. */
const PATIENCE = 60 * 60 * 1000;
const RETRY = 500;
/** The least and the most time between two looks at a task that waits for a guest. */
const LOOKS = { first: 100, last: 10_000 };

/** One message to another agent, and the wait for its task to end or to ask. */
export interface Exchange {
  /** Names the call within the task. */
  readonly key: string;
  /** 1 for the first message, and one more for each answer. */
  readonly round: number;
  readonly agent: string | Client;
  readonly parts: Part[];
  readonly send: SendOptions;
  readonly options: DelegationOptions;
}

/** It can be done again after a crash: once the remote task is in the log it is followed, not started anew. */
export async function exchange(run: Run, { key, round, agent, parts, send, options }: Exchange): Promise<Reply> {
  const { core, record } = run;
  const url = typeof agent === "string" ? agent : agent.url;
  let remote: Remote | undefined = record.remotes?.get(key);
  const client = typeof agent === "string" ? await reach(run, agent, remote !== undefined) : agent;
  // Until the remote task is known the stream is not cut, or there would be nothing to cancel it by.
  const listening = new AbortController();
  const hangUp = (): void => void (remote && listening.abort(run.signal.reason));
  const call = { signal: listening.signal, resumeFor: PATIENCE };

  /** An answer is sent only while its question is open: a crash or a cut may have hidden that it arrived. */
  async function* events(): AsyncIterable<StreamResponse> {
    if (!remote) return yield* client.stream(parts, { ...send, ...call });
    const { taskId: id } = remote;
    for (const giveUpAt = core.clock.now() + PATIENCE; remote.round !== round; await pause(RETRY, call.signal)) {
      try {
        const { status } = await client.getTask({ id, historyLength: 0 }, call);
        if (!send.task || !("status" in send.task) || !sameQuestion(status, send.task.status)) break;
        return yield* client.stream(parts, { ...send, ...call });
      } catch (error) {
        // It has moved on after all, or waits for a credential out of band.
        if (error instanceof A2AError && error.code === "UNSUPPORTED_OPERATION") break;
        if (!isTransient(error) || seen || core.clock.now() > giveUpAt) throw error;
      }
    }
    yield* client.follow(id, call);
  }

  /** A question to a guest is answered at the other agent, so the task is followed past it. */
  async function* pastGuests(): AsyncIterable<StreamResponse> {
    yield* events();
    while (seen && questionOf(seen)?.needsGuest) {
      const words = `Waiting for someone else to answer: ${questionOf(seen)?.text}`;
      if (options.progress) await run.output.progress(words, false);
      await answered(run, client, seen, call.signal);
      yield* client.follow(seen.id, call);
    }
  }

  let seen: TaskFold | undefined;
  let message: Message | undefined;
  run.signal.addEventListener("abort", hangUp);
  try {
    for await (const event of pastGuests()) {
      const first = !seen;
      seen = fold(seen, event);
      message ??= event.message;
      if (first && seen) {
        const known = remote?.round === round;
        remote = { key, round, url, taskId: seen.id };
        core.peers.remember(url, seen.id, client);
        if (!known) run.write({ remote });
      }
      if (run.phase === "ended") throw run.endReason;
      await options.onEvent?.(event);
      const status = event.statusUpdate?.status;
      if (options.progress && status?.message?.parts.length && status.state === "TASK_STATE_WORKING")
        await run.output.progress(status.message.parts, false);
      // A stream stays open while an authorization is awaited, but someone has to be told of it.
      if (status?.state === "TASK_STATE_AUTH_REQUIRED") break;
    }
  } catch (error) {
    if (remote && run.phase === "ended") await cancelIfEnded(run, remote);
    throw error;
  } finally {
    run.signal.removeEventListener("abort", hangUp);
  }
  if (seen) return seen.snapshot();
  if (message) return message;
  throw new A2AError("INVALID_AGENT_RESPONSE", `${url} answered with neither a task nor a message`);
}

/** Polls until the task has left its question. That may take days, for which no stream should stay open. */
async function answered(
  { core: { clock } }: Run,
  client: Client,
  asking: TaskFold,
  signal: AbortSignal,
): Promise<void> {
  for (let wait = LOOKS.first, heardAt = clock.now(); ; wait = Math.min(wait * 1.25, LOOKS.last)) {
    await pause(wait, signal);
    try {
      const { status } = await client.getTask({ id: asking.id, historyLength: 0 }, { signal });
      if (!sameQuestion(status, asking.status)) return;
      heardAt = clock.now();
    } catch (error) {
      if (!isTransient(error) || clock.now() > heardAt + PATIENCE) throw error;
    }
  }
}

function sameQuestion(a: TaskStatus, b: TaskStatus): boolean {
  return a.state === b.state && a.message?.messageId === b.message?.messageId;
}

/** An agent that already has our task is waited for: it may be restarting, as we just did. */
async function reach(run: Run, url: string, patiently: boolean): Promise<Client> {
  const { peers, clock } = run.core;
  for (const giveUpAt = clock.now() + PATIENCE; ; await pause(RETRY, run.signal)) {
    try {
      return await peers.at(url);
    } catch (error) {
      if (!patiently || !isTransient(error) || clock.now() > giveUpAt) throw error;
    }
  }
}

/** Only if our task is over: after a takeover or a shutdown, another process goes on with the remote one. */
async function cancelIfEnded({ core, record }: Run, remote: Remote): Promise<void> {
  const [head] = await core.store.heads([record.id]);
  if (!head || isTerminal(head.state)) await cancelRemote(core, record.id, remote);
}
