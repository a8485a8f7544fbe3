/** How a task says that it is held: that no running code matches its journal. It keeps its state, and its open question. */
import { type Time, uuidFrom } from "../system/ids.ts";
import { agentMessage, type StatusEntry } from "./entries.ts";
import type { TaskRecord } from "./record.ts";

export function heldStatus(record: TaskRecord, reason: string, { instant, timestamp }: Time): StatusEntry {
  const notice = {
    text: `This task is held, because the agent's code does not match what it has done so far. It goes on by itself once matching code is running. ${reason}`,
  };
  const { state, message } = record.fold.status;
  if (record.awaits !== undefined && message) {
    const status = { state, message: { ...message, parts: [notice, ...message.parts] }, timestamp };
    return { ...restatement(record), status, heldSince: instant };
  }
  const messageId = uuidFrom(`${record.id} held ${record.position}`);
  const status = { state, message: agentMessage(messageId, record.contextId, record.id, [notice]), timestamp };
  return { status, heldSince: instant };
}

/** The status that takes the notice back. */
export function unheldStatus(record: TaskRecord, { timestamp }: Time): StatusEntry {
  const { state, message } = record.fold.status;
  if (record.awaits === undefined || !message) return { status: { state, timestamp } };
  return {
    ...restatement(record),
    status: { state, message: { ...message, parts: message.parts.slice(1) }, timestamp },
  };
}

function restatement({ awaits, outOfBand, confidential }: TaskRecord): Omit<StatusEntry, "status"> {
  return { awaits, confidential, outOfBand: outOfBand || undefined, restated: true };
}
