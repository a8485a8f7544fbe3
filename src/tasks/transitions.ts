/**
 * Every way in which a task can change. Each function takes what is known of the task, and gives the write: its entries,
 * the guards under which it may land, who holds the task afterwards, and when it is next due. They are pure, and no
 * other module builds a write.
 *
 * A task is in one of five hands. Each change of hands raises its fence.
 *
 * - `leased`: a process runs it. It is due when the lease runs out, to be recovered.
 * - `queued`: it is due now, to be run by any process that has room.
 * - `dueAt`: it sleeps until a wait or its deadline is over or, if it has ended, until its next clean-up.
 * - `blocked`: it sleeps likewise, in a queue from which it is taken sooner once it can go on.
 * - `idle`: nothing happens to it until someone writes to it.
 */
export * from "./transitions/canceling.ts";
export * from "./transitions/inbox.ts";
export * from "./transitions/recovery.ts";
export * from "./transitions/relayed.ts";
export * from "./transitions/running.ts";
export { type Attachments, addWebhook, fileReceipt, NOTHING, type Start, type Write } from "./transitions/write.ts";
