/** What a handler may read of other tasks. A durable turn fixes their versions when it begins; any other looks when asked. */

import { copyJson } from "../../protocol/json.ts";
import { isUuid } from "../../protocol/repeats.ts";
import type { Message, Task } from "../../protocol/schema.ts";
import { isTerminal } from "../../protocol/states.ts";
import { instantOfId } from "../../protocol/uuid-time.ts";
import type { Head, Owner } from "../../store/ports/index.ts";
import type { TaskVersion, Turn } from "../../tasks/entries.ts";
import { isPrivateContext, owns } from "../../tasks/ownership.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import type { Core } from "../core.ts";
import { PublicError } from "../public-error.ts";
import type { Verbs } from "../run/verbs.ts";
import { keyedStep } from "./step.ts";

/** How many tasks of its context a handler is shown unless it asks for more, and so how many a durable turn fixes. */
const USUAL_LIMIT = 100;
const HEADS_A_QUERY = 1000;

/** The latest `limit` tasks of a context that are wanted, latest first. */
async function latestIn(
  { store }: Core,
  { agent, tenant, caller }: Owner,
  contextId: string,
  limit: number,
  isWanted: (head: Head) => boolean,
): Promise<Head[]> {
  const found: Head[] = [];
  const pageSize = Math.min(Math.ceil(limit) + 1, HEADS_A_QUERY);
  for (let after: Head | undefined; found.length < limit; ) {
    const page = await store.list({ agent, tenant, caller, contextId, after, limit: pageSize });
    found.push(...page.filter(isWanted));
    if (page.length < pageSize) break;
    after = page.at(-1);
  }
  return found.slice(0, limit);
}

const versionOf = ({ id, position }: Head): TaskVersion => [id, position];
const byAge = (versions: readonly TaskVersion[]): TaskVersion[] => versions.toSorted(([a], [b]) => (a < b ? -1 : 1));

/** In the message's order. */
async function referencesOf({ store }: Core, owner: Owner, message: Message): Promise<TaskVersion[]> {
  const ids = [...new Set(message.referenceTaskIds)].filter(isUuid);
  const heads = ids.length > 0 ? await store.heads(ids) : [];
  return heads
    .filter((head) => owns(owner, head))
    .sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id))
    .map(versionOf);
}

/** What a durable turn that begins now will see of other tasks, on every replay. */
export async function fixOtherTasks(
  core: Core,
  owner: Owner,
  taskId: string,
  contextId: string | undefined,
  message: Message,
): Promise<Turn["durable"]> {
  const hasEarlier = contextId && isPrivateContext(owner, contextId);
  const latest = hasEarlier ? await latestIn(core, owner, contextId, USUAL_LIMIT + 1, ({ id }) => id !== taskId) : [];
  return {
    earlier: byAge(latest.slice(0, USUAL_LIMIT).map(versionOf)),
    more: latest.length > USUAL_LIMIT || undefined,
    referenced: await referencesOf(core, owner, message),
  };
}

/** @param what Completes "This agent cannot … this conversation". */
export function checkPrivateContext({ owner, contextId }: TaskRecord, what: string): void {
  if (isPrivateContext(owner, contextId)) return;
  throw new PublicError(
    `This agent cannot ${what} this conversation: it has no authentication, and the contextId ` +
      "could be guessed by a stranger. Send a UUID as the contextId, or send none and use the one that comes back.",
  );
}

export async function earlierTasks(verbs: Verbs, limit: number | undefined): Promise<Task[]> {
  return inOrder(verbs, tasksAt(verbs.run.core, await earlierVersions(verbs, limit, beyondFixed)));
}

/** In a durable handler, the store's speed must not decide which branch goes on first. */
export function inOrder<T>({ replay }: Verbs, reading: Promise<T>): Promise<T> {
  return replay ? replay.inOrder(reading) : reading;
}

/**
 * The latest `limit` other tasks of the context, oldest first.
 * @param beyond Finds those before the ones that a durable turn has fixed.
 */
export async function earlierVersions(
  verbs: Verbs,
  limit: number = USUAL_LIMIT,
  beyond: typeof beyondFixed = endedBeyondFixed,
): Promise<TaskVersion[]> {
  const { core, record } = verbs.run;
  const { id, owner, contextId, turn } = record;
  if (turn.guest) return [];
  checkPrivateContext(record, "read the earlier tasks of");
  const { durable } = turn;
  const versions = !durable
    ? (await latestIn(core, owner, contextId, Math.max(limit, USUAL_LIMIT), (head) => head.id !== id)).map(versionOf)
    : [...durable.earlier, ...(durable.more && limit > USUAL_LIMIT ? await beyond(verbs, durable.earlier, limit) : [])];
  return byAge(versions).slice(Math.max(versions.length - limit, 0));
}

/** The tasks before those that the turn has fixed. Finding them is a step, so that every replay gets the same. */
async function beyondFixed(
  { run, replay }: Verbs,
  fixed: readonly TaskVersion[],
  limit: number,
): Promise<TaskVersion[]> {
  const { id, owner, contextId, turn } = run.record;
  const known = new Set([id, ...fixed.map(([each]) => each)]);
  const isEarlier = (head: Head): boolean => !known.has(head.id) && instantOfId(head.id) <= Date.parse(turn.at);
  const find = async (): Promise<TaskVersion[]> =>
    (await latestIn(run.core, owner, contextId, limit - fixed.length, isEarlier)).map(versionOf);
  if (!replay || replay.keys.isInStep) return find();
  return (await keyedStep(replay, replay.keys.next("earlierTasks"), find)) as TaskVersion[];
}

/** Of those, the ones that `versionsBefore` gives. They cannot change, so nothing needs to be recorded. */
async function endedBeyondFixed(verbs: Verbs, fixed: readonly TaskVersion[], limit: number): Promise<TaskVersion[]> {
  const found: TaskVersion[] = [];
  for await (const page of versionsBefore(verbs, fixed, false)) {
    found.push(...page);
    if (found.length >= limit - fixed.length) break;
  }
  return found.slice(0, limit - fixed.length);
}

/** The tasks before the usual ones, in pages. For a durable turn, only those that had ended when it began. */
export async function* versionsBefore(
  { run }: Verbs,
  usual: readonly TaskVersion[],
  oldestFirst: boolean,
): AsyncGenerator<TaskVersion[]> {
  const { id: ownId, owner, contextId, turn } = run.record;
  if (usual.length < USUAL_LIMIT) return;
  const known = new Set([ownId, ...usual.map(([id]) => id)]);
  const hadEnded = ({ id, state, statusAt }: Head): boolean =>
    id < ownId && isTerminal(state) && statusAt <= Date.parse(turn.at);
  const { agent, tenant, caller } = owner;
  const query = { agent, tenant, caller, contextId, oldestFirst, limit: USUAL_LIMIT };
  for (let after: Head | undefined; ; ) {
    const page = await run.core.store.list({ ...query, after });
    yield page.filter((head) => !known.has(head.id) && (!turn.durable || hadEnded(head))).map(versionOf);
    if (page.length < query.limit) return;
    after = page.at(-1);
  }
}

export async function referencedTasks(core: Core, { owner, turn }: TaskRecord): Promise<Task[]> {
  if (turn.guest) return [];
  return tasksAt(core, turn.durable?.referenced ?? (await referencesOf(core, owner, turn.message)));
}

export async function previousTurn(core: Core, { id, current }: TaskRecord): Promise<Task | undefined> {
  return current.logLength > 0 ? (await tasksAt(core, [[id, current.logLength]]))[0] : undefined;
}

async function tasksAt({ views }: Core, versions: readonly TaskVersion[]): Promise<Task[]> {
  return (await views.at(versions)).map(({ fold }) => copyJson(fold.snapshot()));
}
