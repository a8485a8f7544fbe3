import type { QueueStore } from "../ports/index.ts";
import { type Driver, limitTo } from "./driver.ts";

/** Finding the tasks that are due. */
export function queueQueries(db: Driver): QueueStore {
  const due = `
    SELECT id, due_at - ${db.now}, size FROM holdfast_heads
    WHERE agent = $1 AND leased = $2 AND queue = $3 AND due_at <= ${db.now} + $4 ORDER BY due_at ${limitTo("$5")}`;
  const unleased = "FROM holdfast_heads WHERE agent = $1 AND leased = 0 AND due_at IS NOT NULL";
  // This hops through the index from each queue's first task to the next queue's.
  const queues = `
    WITH RECURSIVE queues (name) AS (
      SELECT (SELECT queue ${unleased} ORDER BY queue, due_at LIMIT 1)
      UNION ALL
      SELECT (SELECT queue ${unleased} AND queue > name ORDER BY queue, due_at LIMIT 1) FROM queues WHERE name IS NOT NULL
    )
    SELECT name, (SELECT due_at ${unleased} AND queue = name ORDER BY due_at LIMIT 1) - ${db.now}, (
      SELECT count(*) FROM (
        SELECT 1 ${unleased} AND queue = name AND due_at <= ${db.now} + $2 ORDER BY due_at ${limitTo("$3")}
      ) AS counted
    ) FROM queues WHERE name IS NOT NULL`;

  return {
    async due({ agent, leased, queue = "", horizon, limit }) {
      const rows = await db.read<[string, number, number | string]>(due, [
        agent,
        Number(leased),
        queue,
        horizon,
        limit,
      ]);
      return rows.map(([id, dueIn, size]) => ({ id, dueIn, size: Number(size) }));
    },

    async queues({ agent, horizon, limit }) {
      const rows = await db.read<[string, number, number | string]>(queues, [agent, horizon, limit]);
      return rows.map(([name, dueIn, length]) => ({ name, dueIn, length: Number(length) }));
    },
  };
}
