// One caller, who sees one task through, and turns to another replica whenever one fails it.
import { setTimeout as sleep } from "node:timers/promises";
import { A2AError, type Client, isTerminal, type StreamResponse, type Task, textOf } from "holdfast-a2a";
import { isTransient } from "../../dist/client/calls/retries.js";
import { fold, type TaskFold } from "../../dist/protocol/fold.js";
import type { Fleet } from "./fleet.ts";
import type { Poison } from "./poisons.ts";

/** The usual traffic. Each is as likely as the others. */
export const KINDS = ["plain", "steps", "ask", "cancel", "signal", "sleep", "stream", "limited"] as const;

export interface Order {
  readonly kind: (typeof KINDS)[number] | "poison" | "slow" | "flood";
  readonly caller: string;
  readonly poison?: Poison;
  /** Is awaited between the question and the answer. */
  readonly beforeAnswer?: () => Promise<void>;
}

export interface Job extends Order {
  readonly job: number;
  readonly webhook: string | undefined;
  /** Every task id that a replica gave for this job's one message. */
  readonly acknowledged: Set<string>;
  /** The calls that were refused for want of room. */
  readonly refused: Set<Call>;
  /** The fold of the events that the caller was sent. */
  followed?: Task;
  /** Whether a replica said that it had canceled the task. */
  canceled?: boolean;
  /** Whether a status has said that the task is held. */
  wasHeld?: boolean;
}

export interface Setting {
  readonly fleet: Fleet;
  readonly random: () => number;
  readonly signal: AbortSignal;
}

type Call = "message" | "answer" | "signal" | "cancel" | "read";

const NO_ROOM = /too many tasks waiting|more messages than it can take in/;

export function optionsOf({ signal }: Setting, { caller }: Job) {
  return { signal, headers: { authorization: `Bearer ${caller}` } };
}

/** Repeats a call, on any replica, for as long as its failure is one that callers are told to retry. */
export async function persist<T>(
  { fleet, random, signal }: Setting,
  job: Job,
  name: Call,
  call: (client: Client, url: string) => Promise<T>,
): Promise<T> {
  for (;;) {
    const address = fleet.address(random());
    try {
      if (address) return await call(address.clients[job.kind === "plain" ? "plain" : "durable"], address.url);
    } catch (error) {
      if (!isTransient(error)) throw error;
      if (NO_ROOM.test(String(error))) job.refused.add(name);
    }
    await sleep(100 + 200 * random(), undefined, { signal });
  }
}

export async function seeThrough(setting: Setting, job: Job): Promise<void> {
  const options = optionsOf(setting, job);
  let signaled: Promise<void> | undefined;
  const follow = (name: Call, events: (client: Client) => AsyncIterable<StreamResponse>) =>
    persist(setting, job, name, async (client) => {
      let seen: TaskFold | undefined;
      for await (const event of events(client)) {
        seen = fold(seen, event);
        if (!seen) continue;
        job.acknowledged.add(seen.id);
        const { status, artifacts } = seen.snapshot();
        job.wasHeld ||= textOf(status.message).includes("This task is held");
        const callback = artifacts?.find(({ artifactId }) => artifactId === "callback");
        if (!callback || signaled) continue;
        signaled = postTo(new URL(textOf(callback)), setting, job);
        // It is awaited once the task has ended.
        signaled.catch(() => {});
      }
      if (!seen) throw new Error("A stream ended without an event");
      return seen.snapshot();
    });
  const say = (name: Call, text: string, more: object) => {
    const messageId = crypto.randomUUID();
    return () => follow(name, (client) => client.stream(text, { ...options, ...more, messageId, resumeFor: 0 }));
  };

  const order = JSON.stringify({ job: job.job, kind: job.kind, poison: job.poison });
  let task = await say("message", order, { webhook: job.webhook })();
  if (!isTerminal(task.status.state)) {
    await job.beforeAnswer?.();
    const { id } = task;
    const approve = say("answer", "yes", { task });
    const cancel = async () => {
      await sleep(100 * setting.random());
      await persist(setting, job, "cancel", (client) => client.cancelTask({ id }, options));
      job.canceled = true;
    };
    const [followed] = await Promise.all(
      job.kind === "cancel"
        ? [approve().catch(unless("UNSUPPORTED_OPERATION")), cancel().catch(unless("TASK_NOT_CANCELABLE"))]
        : [approve(), approve()],
    );
    task = followed ?? (await follow("read", (client) => client.follow(id, { ...options, resumeFor: 0 })));
  }
  await signaled;
  job.followed = task;
}

/** Posts to a callback URL, at whichever replica is up. */
function postTo({ pathname }: URL, setting: Setting, job: Job): Promise<void> {
  return persist(setting, job, "signal", async (_, url) => {
    const { status, text } = await fetch(new URL(pathname, url), { method: "POST", signal: setting.signal })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch((error) => ({ status: 503, text: String(error) }));
    if (status !== 200) throw status === 503 ? new A2AError("UNAVAILABLE", text) : new Error(text);
  });
}

/** Lets pass the refusal that the loser of a race gets. */
function unless(code: string) {
  return (error: unknown): undefined => {
    if (!(error instanceof A2AError && error.code === code)) throw error;
  };
}
