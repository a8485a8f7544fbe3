import { isTerminal } from "../../protocol/states.ts";
import type { Head } from "../../store/ports/index.ts";
import { type Time, uuidFrom } from "../../system/ids.ts";
import { damagedStatus } from "../damage.ts";
import { agentMessage, type CrashEntry, type Entry } from "../entries.ts";
import type { Loaded } from "../read.ts";
import type { TaskRecord } from "../record.ts";
import { encode } from "../rows.ts";
import { appending, idle, queued, queuedIn, unchanged, type Write, write } from "./write.ts";

/** Each crash after the first leaves a task among this many times fewer suspects. */
const NARROWING = 4;
/** One crash that a task was alone in may still have been the doing of a new task. */
const CRASHES_ALONE = 2;

/**
 * The lease of a task has run out. A durable task is queued again, and any other fails. One that crashes again and again
 * runs among ever fewer like it, and is given up only once it has crashed alone.
 * @param together How many tasks lost their process with it, itself included.
 */
export function recover({ head, record }: Loaded, together: number, crashLimit: number, now: Time): Write {
  const { crashes, among = Infinity } = record.suspicion;
  const suspects = Math.min(among, together);
  const crash: CrashEntry = record.isInLine
    ? { crash: now.instant, among: record.suspicion.among, excused: true }
    : {
        crash: now.instant,
        among: crashes > 0 ? Math.ceil(suspects / NARROWING) : undefined,
        alone: suspects === 1 || undefined,
      };
  const entries: Entry[] = [...record.withoutDraft, crash];
  let assign = crash.among === undefined ? queued : queuedIn({ kind: "suspect", among: crash.among });
  const failure = failureOf(record, crash, crashLimit);
  if (failure) {
    const message = agentMessage(uuidFrom(`${head.id} lost`), head.contextId, head.id, [{ text: failure }]);
    entries.push({ status: { state: "TASK_STATE_FAILED", message, timestamp: now.timestamp } });
    assign = record.remotes?.size ? queued : idle;
  }
  return appending({ ...unchanged(head), ifDue: true, assign }, entries.map(encode), now, record.rowKeys);
}

function failureOf(record: TaskRecord, crash: CrashEntry, crashLimit: number): string | undefined {
  // Between two turns, or after the end, no handler was running.
  if (record.betweenTurns || isTerminal(record.state) || crash.excused) return undefined;
  if (!record.turn.durable) {
    return "The agent's process stopped while it was working on this task. Part of the work may have been done, so it was not run again.";
  }
  const { crashes, alone } = record.suspicion;
  const timesAlone = crash.alone ? alone + 1 : 0;
  if (crashes < crashLimit || timesAlone < Math.min(CRASHES_ALONE, crashLimit)) return undefined;
  return `The agent's process stopped ${crashes + 1} times in a row at the same point of this task, so it was given up.`;
}

/** A task's log cannot be read. It fails, unless it has ended, and is never due again. */
export function giveUp(head: Head, now: Time): Write {
  if (isTerminal(head.state)) return write({ taskId: head.id, ifDue: true, assign: idle });
  const entry = { status: damagedStatus(head, "TASK_STATE_FAILED", now.instant) };
  return appending({ taskId: head.id, ifFence: head.fence, assign: idle }, [encode(entry)], now);
}
