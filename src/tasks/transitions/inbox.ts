import type { Head } from "../../store/ports/index.ts";
import { digest, type Time } from "../../system/ids.ts";
import type { Entry, Outcome, Signal, Turn } from "../entries.ts";
import { isPrivateContext } from "../ownership.ts";
import type { Loaded } from "../read.ts";
import type { TaskRecord } from "../record.ts";
import { encode } from "../rows.ts";
import {
  type Attachments,
  appending,
  ownerOf,
  queued,
  runsNow,
  type Start,
  starting,
  status,
  unchanged,
  type Write,
} from "./write.ts";

/** A message makes a task. */
export function create(record: TaskRecord, { receipt, webhook }: Attachments, start: Start): Write {
  const { id, owner, contextId, firstTurn: turn } = record;
  const entries: Entry[] = runsNow(start) ? [{ turn }, status("TASK_STATE_WORKING", start.now)] : [{ turn }];
  const create = { agent: owner.agent, tenant: owner.tenant, caller: owner.caller, contextId };
  const sole = turn.conversational && isPrivateContext(owner, contextId);
  return starting({ taskId: id, create, sole, receipt, webhook }, entries, start);
}

/** Whether a message for this task goes to a handler that is at work on another branch, and so needs no room to run. */
export function hasRunningHandler({ head, record }: Loaded): boolean {
  return head.leased && record.awaits !== undefined;
}

function entryOf(turn: Turn, { awaits: key }: TaskRecord, now: Time): Entry {
  const { message, caller, trace } = turn;
  return key ? { outcome: { key, at: now.instant, answer: { message, caller }, trace } } : { turn };
}

/** A message answers the question of a wait, or else begins a turn. */
export function answer({ head, record }: Loaded, turn: Turn, attachments: Attachments, start: Start): Write {
  const state = runsNow(start) ? "TASK_STATE_WORKING" : "TASK_STATE_SUBMITTED";
  const entries = [entryOf(turn, record, start.now), status(state, start.now)];
  return starting({ ...unchanged(head), ...attachments }, entries, start);
}

/** A message answers a task that `hasRunningHandler`. It stays in the same hands, which find the answer in the log. */
export function answerRunning({ head, record }: Loaded, turn: Turn, attachments: Attachments, now: Time): Write {
  const entries = [entryOf(turn, record, now), status("TASK_STATE_WORKING", now)];
  return appending({ ...unchanged(head), ...attachments }, entries.map(encode), now);
}

/**
 * A message joins a task's inbox. It does not guard the log's length, so a busy handler cannot hold it up. A run cannot
 * complete the task without seeing it, and if the run is first, the fence refuses it.
 */
export function addToInbox({ id, fence }: Head, inbox: Turn, attachments: Attachments, now: Time): Write {
  return appending({ taskId: id, ifFence: fence, ...attachments }, [encode({ inbox })], now);
}

// Signals and callbacks

/** For how long a signal's id is known, even if its task has continued as new. */
const SIGNAL_RECEIPT = 7 * 24 * 60 * 60 * 1000;

export function signalReceiptKey(taskId: string, id: string): string {
  return digest(JSON.stringify(["signal", taskId, id]));
}

/**
 * A signal joins the log. It does not guard the log's length, so a busy handler cannot hold it up, and a receipt keeps
 * out a second one with its id. A process that runs the task cannot suspend it without seeing the signal.
 */
export function signal(head: Head, signal: Signal, isAwaited: boolean, now: Time): Write {
  const { id: taskId, fence: ifFence } = head;
  const key = signal.id === undefined ? undefined : signalReceiptKey(taskId, signal.id);
  const receipt = key === undefined ? undefined : { key, value: taskId, ttl: SIGNAL_RECEIPT, scope: ownerOf(head) };
  const assign = isAwaited && !head.leased ? queued : undefined;
  return appending({ taskId, ifFence, receipt, assign }, [encode({ signal })], now);
}

function endOfWait({ awaits }: TaskRecord, outcome: Omit<Outcome, "at">, now: Time): Entry[] {
  const entry = { outcome: { ...outcome, at: now.instant } };
  return awaits === outcome.key ? [entry, status("TASK_STATE_WORKING", now)] : [entry];
}

/** Something outside the handler ends one of its waits, and the question that shows it. */
export function endWait({ head, record }: Loaded, outcome: Omit<Outcome, "at">, now: Time): Write {
  const assign = head.leased || record.betweenTurns ? undefined : queued;
  return appending({ ...unchanged(head), assign }, endOfWait(record, outcome, now).map(encode), now);
}

/** A credential ends a wait. It stays in this process, so this process takes the task. */
export function endWaitAndRun({ head, record }: Loaded, outcome: Omit<Outcome, "at">, start: Start): Write {
  return starting(unchanged(head), endOfWait(record, outcome, start.now), start);
}
