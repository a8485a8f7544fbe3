/** `task.memory`. In a durable handler each use but `peek` is a step, unless it is inside one. */
import { toJson } from "../../protocol/json.ts";
import { PublicError } from "../public-error.ts";
import type { Verbs } from "../run/verbs.ts";
import { checkPrivateContext, inOrder } from "./other-tasks.ts";
import { keyedStep } from "./step.ts";

/** Enough for a store to be away for some minutes, which is not the task's doing. */
const RETRIES = 8;

export function recall(verbs: Verbs, key: string): Promise<unknown> {
  check(verbs, key);
  if (verbs.run.record.turn.guest) return Promise.resolve(undefined);
  return recorded(verbs, `get ${key}`, () => read(verbs, key));
}

export function peek(verbs: Verbs, key: string): Promise<unknown> {
  check(verbs, key);
  if (verbs.run.record.turn.guest) return Promise.resolve(undefined);
  return inOrder(verbs, read(verbs, key));
}

async function read({ run: { core, record } }: Verbs, key: string): Promise<unknown> {
  const { agent, tenant, caller } = record.owner;
  const json = await core.store.contextValue({ agent, tenant, caller, contextId: record.contextId }, key);
  return json === undefined ? undefined : JSON.parse(json);
}

/** `undefined` deletes the value. */
export function remember(verbs: Verbs, key: string, value: unknown): Promise<void> {
  const { run } = verbs;
  const { core, record } = run;
  check(verbs, key);
  if (record.turn.guest) throw new PublicError("A turn that a guest has begun cannot change the owner's task.memory.");
  const json = value === undefined ? undefined : JSON.stringify(toJson(value));
  if (json && json.length > core.limits.outputBytes)
    throw new PublicError(`A value of task.memory is larger than limits.outputBytes of ${core.limits.outputBytes}.`);
  return recorded(verbs, `set ${key}`, async () => {
    if (run.phase === "ended") throw run.endReason;
    if (await core.store.setContextValue({ id: record.id, fence: run.fence }, key, json)) return;
    // The task is in other hands. Learning that first ends the run, so that this error is not recorded.
    await run.committed();
    throw run.endReason;
  }).then(() => {});
}

function check({ run }: Verbs, key: string): void {
  if (typeof key !== "string") throw new TypeError("A key of task.memory is a string");
  checkPrivateContext(run.record, "keep a memory of");
}

function recorded({ replay }: Verbs, name: string, work: () => Promise<unknown>): Promise<unknown> {
  if (!replay || replay.keys.isInStep) return work();
  return keyedStep(replay, replay.keys.next(`memory:${name}`), work, { retries: RETRIES });
}
