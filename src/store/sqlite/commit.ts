import type Database from "better-sqlite3";
import type { Applied } from "../ports/index.ts";
import type { FlatChange } from "../sql/changes.ts";
import { NOT_REPLACED, SOLE, TERMINAL_STATES } from "../sql/columns.ts";

type Current = [
  position: number,
  fence: number,
  hooked: number,
  state: number,
  dueAt: number | null,
  start: number,
  size: number,
  hasCaller: number,
];

const NEW_TASK: Current = [0, 0, 0, -1, null, 0, 0, 0];

/** Gives the function that applies one change, to be called within a write transaction. */
export function changeApplier(db: Database.Database): (change: FlatChange, now: number) => Applied | undefined {
  const select = db
    .prepare<[string], Current>(
      "SELECT position, fence, hooked, state, due_at, start, size, caller <> '' FROM holdfast_heads WHERE id = ?",
    )
    .raw();
  const create = db.prepare(`
    INSERT INTO holdfast_heads (position, start, size, fence, hooked, leased, queue, due_at, state, status_at, status_row,
      id, agent, tenant, caller, context, spelling, receipt, sole)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);
  const rival = db.prepare(
    `SELECT 1 FROM holdfast_heads WHERE context = ? AND agent = ? AND caller = ? AND tenant = ? AND ${SOLE}`,
  );
  // SQLite rewrites the index entries of every column that an UPDATE names, changed or not.
  const update = (columns: string): Database.Statement =>
    db.prepare(
      `UPDATE holdfast_heads SET position = ?, start = ?, size = ?, fence = ?, hooked = ? ${columns} WHERE id = ?`,
    );
  const advance = update("");
  const scheduling = ", leased = coalesce(?, leased), queue = coalesce(?, queue), due_at = ?";
  const reschedule = update(scheduling);
  const transition = update(`${scheduling}, state = ?, status_at = ?, status_row = ?`);
  const append = db.prepare(
    "INSERT INTO holdfast_rows (task_id, position, topic, key, size, data) VALUES (?, ?, ?, ?, ?, ?)",
  );
  const replace = db.prepare(`
    UPDATE holdfast_rows INDEXED BY holdfast_rows_by_topic SET replaced_at = ?
    WHERE task_id = ? AND topic = ? AND replaced_at = ${NOT_REPLACED} AND key = ? AND position <= ?`);
  const file = db.prepare(`
    INSERT INTO holdfast_receipts (key, agent, caller, expires_at, value) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (key) DO UPDATE
    SET agent = excluded.agent, caller = excluded.caller, expires_at = excluded.expires_at, value = excluded.value
    WHERE expires_at <= ?`);
  const hook = db.prepare(`
    INSERT INTO holdfast_webhooks
      (task_id, agent, id, spelling, origin, config, position, fence, failures, failing_since)
    SELECT id, agent, ?, ?, ?, ?, ?, 1, 0, 0 FROM holdfast_heads WHERE id = ?
    ON CONFLICT (task_id, id) DO UPDATE
    SET origin = excluded.origin, config = excluded.config, failures = 0, failing_since = 0`);
  const wake = db.prepare("UPDATE holdfast_webhooks SET due_at = ? WHERE task_id = ? AND due_at IS NULL");
  const ownerOf = db
    .prepare<[string], unknown[]>("SELECT agent, caller, tenant FROM holdfast_heads WHERE id = ?")
    .raw();
  const count = db.prepare(`
    INSERT INTO holdfast_counts (agent, caller, tenant, state, tasks) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (agent, caller, tenant, state) DO UPDATE SET tasks = tasks + excluded.tasks`);

  function filed(c: FlatChange, now: number): boolean {
    if (c.receipt === undefined) return true;
    const expiresAt = now + (c.receipt_ttl ?? 0);
    const caller = isFoundByTask(c) ? "" : c.receipt_caller;
    return file.run(c.receipt, c.receipt_agent, caller, expiresAt, c.receipt_value, now).changes === 1;
  }

  return (c, now) => {
    const id = c.task_id;
    if (id === undefined) return filed(c, now) ? { position: 0, fence: 0, hooked: false } : undefined;
    const current = select.get(id);
    const allowed = c.agent === undefined ? current && holds(c, current, now) : !current;
    if (!allowed || (c.sole && rival.get(c.context, c.agent, c.caller, c.tenant)) || !filed(c, now)) return undefined;

    const [oldPosition, oldFence, wasHooked, oldState, oldDueAt, oldStart, oldSize] = current ?? NEW_TASK;
    const position = oldPosition + (c.entries ?? 0);
    const start = c.restart === undefined ? oldStart : oldPosition;
    const size = (c.restart ?? oldSize) + (c.added ?? 0);
    const fence = c.leased === undefined ? oldFence : oldFence + 1;
    const hooked = c.webhook === undefined ? wasHooked : 1;
    const dueAt = c.due_in !== undefined ? now + c.due_in : c.leased === undefined ? oldDueAt : null;

    const head = [position, start, size, fence, hooked];
    const schedule = [c.leased, c.leased === undefined ? null : (c.queue ?? ""), dueAt];
    const status = [c.state, c.status_at, c.status_entries === undefined ? 0 : oldPosition + c.status_entries];
    if (!current) {
      const receipt = isFoundByTask(c) ? c.receipt : null;
      create.run(head, schedule, status, id, c.agent, c.tenant, c.caller, c.context, c.spelling, receipt, c.sole);
    } else if (c.state !== undefined) transition.run(head, schedule, status, id);
    else if (fence !== oldFence || dueAt !== oldDueAt) reschedule.run(head, schedule, id);
    else advance.run(head, id);

    if (c.webhook !== undefined) hook.run(c.webhook, c.webhook_spelling, c.origin, c.config, oldPosition, id);
    for (const [entries, topic, key, replaces, data] of c.rows ?? []) {
      if (replaces) replace.run(oldPosition + entries, id, topic, key, oldPosition);
      append.run(id, oldPosition + entries, topic, key, data.length, data);
    }
    if (c.rows && hooked) wake.run(now, id);

    const hasCaller = current ? current[7] === 1 : c.caller !== "";
    if (hasCaller && c.state !== undefined && c.state !== oldState) {
      const owner = current ? ownerOf.get(id) : [c.agent, c.caller, c.tenant];
      if (current) count.run(owner, oldState, -1);
      count.run(owner, c.state, 1);
    }
    return { position, fence, hooked: hooked === 1 };
  };
}

/**
 * Whether the change makes a caller's task, and files a receipt of the same caller that names it. The head then has the
 * receipt's key, and the receipt gets its caller only when the task is deleted. Until then it stays out of the index by
 * caller, where each send would write a page of its own: a tenth of the cost of an authenticated send.
 */
function isFoundByTask(c: FlatChange): boolean {
  return (
    c.receipt_value === c.task_id && c.receipt_agent === c.agent && c.receipt_caller === c.caller && c.caller !== ""
  );
}

function holds(c: FlatChange, [position, fence, , state, dueAt]: Current, now: number): boolean {
  return (
    (c.if_fence ?? fence) === fence &&
    (c.if_position ?? position) === position &&
    (!c.if_due || (dueAt !== null && dueAt <= now)) &&
    !(c.if_open && TERMINAL_STATES.includes(state))
  );
}
