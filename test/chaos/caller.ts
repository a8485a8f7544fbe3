// One caller, who sees one task through, and turns to another replica whenever one fails it.
import { setTimeout as sleep } from "node:timers/promises";
import { A2AError, type Client, isTerminal, type StreamResponse, type Task } from "holdfast-a2a";
import { isTransient } from "../../dist/client/calls/retries.js";
import { fold, type TaskFold } from "../../dist/protocol/fold.js";
import type { Fleet } from "./fleet.ts";

export const KINDS = ["plain", "steps", "steps", "ask", "cancel", "sleep", "stream"] as const;

export interface Job {
  readonly job: number;
  readonly kind: (typeof KINDS)[number];
  readonly webhook: string | undefined;
  /** Every task id that a replica gave for this job's one message. */
  readonly acknowledged: Set<string>;
  /** The fold of the events that the caller was sent. */
  followed?: Task;
  /** Whether a replica said that it had canceled the task. */
  canceled?: boolean;
}

export interface Setting {
  readonly fleet: Fleet;
  readonly random: () => number;
  readonly signal: AbortSignal;
}

/** Repeats a call, on any replica, for as long as its failure is one that callers are told to retry. */
export async function persist<T>(setting: Setting, { kind }: Job, call: (client: Client) => Promise<T>): Promise<T> {
  const { fleet, random, signal } = setting;
  for (;;) {
    try {
      return await call(fleet.client(kind === "plain" ? "plain" : "durable", random()));
    } catch (error) {
      if (!isTransient(error)) throw error;
      await sleep(100 + 200 * random(), undefined, { signal });
    }
  }
}

export async function seeThrough(setting: Setting, job: Job): Promise<void> {
  const options = { signal: setting.signal, resumeFor: 0 };
  const follow = (events: (client: Client) => AsyncIterable<StreamResponse>) =>
    persist(setting, job, async (client) => {
      let seen: TaskFold | undefined;
      for await (const event of events(client)) {
        seen = fold(seen, event);
        if (seen) job.acknowledged.add(seen.id);
      }
      if (!seen) throw new Error("A stream ended without an event");
      return seen.snapshot();
    });
  const say = (text: string, more: object) => {
    const messageId = crypto.randomUUID();
    return () => follow((client) => client.stream(text, { ...options, ...more, messageId }));
  };

  let task = await say(JSON.stringify({ job: job.job, kind: job.kind }), { webhook: job.webhook })();
  if (!isTerminal(task.status.state)) {
    const { id } = task;
    const approve = say("yes", { task });
    const cancel = async () => {
      await sleep(100 * setting.random());
      await persist(setting, job, (client) => client.cancelTask({ id }, options));
      job.canceled = true;
    };
    const [followed] = await Promise.all(
      job.kind === "cancel"
        ? [approve().catch(unless("UNSUPPORTED_OPERATION")), cancel().catch(unless("TASK_NOT_CANCELABLE"))]
        : [approve(), approve()],
    );
    task = followed ?? (await follow((client) => client.follow(id, options)));
  }
  job.followed = task;
}

/** Lets pass the refusal that the loser of a race gets. */
function unless(code: string) {
  return (error: unknown): undefined => {
    if (!(error instanceof A2AError && error.code === code)) throw error;
  };
}
