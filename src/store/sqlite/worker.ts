// The thread that makes every write to a SQLite store. It answers requests in the order in which they came.
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import type { FlatChange } from "../sql/changes.ts";
import type { Parameter } from "../sql/driver.ts";
import { changeApplier } from "./commit.ts";
import { explain } from "./failures.ts";
import { openForWriting } from "./file.ts";
import { statementRunner } from "./statements.ts";

type WriteRequest = { changes: readonly FlatChange[] } | { sql: string; parameters: readonly Parameter[] };
export type Request = WriteRequest | "open" | "close";
/** An error goes as text, because SQLite's own does not survive the crossing. */
export type WorkerReply = { value: unknown } | { error: string };

const port = parentPort as MessagePort;
const db = await openForWriting(workerData, (progress) => port.postMessage(progress)).catch((error: unknown) => {
  throw new Error(explain(error));
});
const apply = changeApplier(db);
const run = statementRunner(db);

const transaction = db.transaction((writes: readonly WriteRequest[]): WorkerReply[] => {
  const now = Date.now();
  return writes.map((write) => ({
    value: "sql" in write ? run(write.sql, write.parameters) : write.changes.map((change) => apply(change, now)),
  }));
});

/** Writes that have queued up share a transaction, and so one sync, but not each other's failures. */
function perform(writes: readonly WriteRequest[]): WorkerReply[] {
  if (writes.length === 0) return [];
  try {
    return transaction.immediate(writes);
  } catch (error) {
    const message = explain(error);
    if (writes.length === 1 || message === "database is locked") return writes.map(() => ({ error: message }));
    return writes.flatMap((write) => perform([write]));
  }
}

port.on("message", (first: Request) => {
  const writes: WriteRequest[] = [];
  let request: Request | undefined = first;
  for (; typeof request === "object"; request = receiveMessageOnPort(port)?.message) writes.push(request);
  const replies = perform(writes);
  if (request === "close") db.close();
  if (request !== undefined) replies.push({ value: undefined });
  port.postMessage(replies);
});
