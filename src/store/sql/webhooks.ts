import type { Webhook, WebhookStore } from "../ports/index.ts";
import { keyOf } from "./columns.ts";
import { type Driver, limitTo } from "./driver.ts";

/** The column `origin` has the receiver. */
const WEBHOOK = "task_id, id, spelling, origin, config, position, fence, failures, failing_since";

type WebhookRow = [
  taskId: string,
  id: string,
  spelling: string | null,
  receiver: string,
  config: string,
  position: number,
  fence: number,
  failures: number,
  failingSince: number,
];

function toWebhook([taskId, key, spelling, receiver, config, position, fence, failures, since]: WebhookRow): Webhook {
  const id: string = spelling ? JSON.parse(spelling)[0] : key;
  return { taskId, id, receiver, config, position, fence, failures, failingSince: since };
}

/** Webhooks and their progress. Adding one is part of a commit. */
export function webhookQueries(db: Driver): WebhookStore {
  const ofTask = `SELECT ${WEBHOOK} FROM holdfast_webhooks WHERE task_id = $1`;
  const remove = "DELETE FROM holdfast_webhooks WHERE task_id = $1 AND id = $2 RETURNING 1";
  const pending = "FROM holdfast_webhooks WHERE agent = $1 AND due_at IS NOT NULL";
  const due = `SELECT due_at - ${db.now}, ${WEBHOOK} ${pending} AND due_at <= ${db.now} + $2`;
  const earliestFirst = `ORDER BY due_at ${limitTo("$3")}`;
  const allDue = `${due} ${earliestFirst}`;
  const wanted = `NOT (${db.among("origin", "$4")})`;
  // A receiver that hangs can have any number overdue. To start past them, this hops from each origin's first to the next's.
  const firstOfOrigin = "ORDER BY origin, due_at LIMIT 1";
  const dueExcept = `
    WITH RECURSIVE origins (origin) AS (
      SELECT (SELECT origin ${pending} ${firstOfOrigin})
      UNION ALL
      SELECT (SELECT origin ${pending} AND origin > origins.origin ${firstOfOrigin}) FROM origins WHERE origin IS NOT NULL
    )
    ${due} AND ${wanted} AND due_at >= (
      SELECT min((SELECT due_at ${pending} AND origin >= origins.origin ${firstOfOrigin})) FROM origins WHERE ${wanted}
    ) ${earliestFirst}`;
  // The lock orders this against an append: either we see the longer log, or the append sees an idle webhook.
  const update = `
    WITH tasks AS MATERIALIZED (
      SELECT id, position FROM holdfast_heads WHERE ${db.among("id", "$1")} ORDER BY id ${db.lock}
    ), updates AS MATERIALIZED (
      SELECT value ->> 'taskId' AS task, value ->> 'id' AS webhook,
        CAST(value ->> 'ifFence' AS integer) AS if_fence,
        CAST(value ->> 'position' AS integer) AS position,
        CAST(value ->> 'failures' AS integer) AS failures,
        CAST(value ->> 'failingSince' AS double precision) AS failing_since,
        CAST(nullif(value ->> 'dueIn', 'idle') AS double precision) AS due_in
      FROM ${db.elements}($2)
    )
    UPDATE holdfast_webhooks SET
      fence = fence + 1, position = u.position, failures = u.failures, failing_since = u.failing_since,
      due_at = ${db.now} + coalesce(u.due_in, CASE WHEN u.position < tasks.position THEN 0 END)
    FROM updates AS u JOIN tasks ON tasks.id = u.task
    WHERE ${db.among("task_id", "$1")} AND task_id = u.task AND holdfast_webhooks.id = u.webhook AND fence = u.if_fence
    RETURNING task_id, holdfast_webhooks.id`;

  return {
    webhooks: async (taskId) => (await db.read<WebhookRow>(ofTask, [taskId])).map(toWebhook),

    async deleteWebhook(taskId, id) {
      await db.write(remove, [taskId, keyOf(id)]);
    },

    async dueWebhooks({ agent, horizon, except, limit }) {
      const rows = await (except.length > 0
        ? db.read<[number, ...WebhookRow]>(dueExcept, [agent, horizon, limit, except])
        : db.read<[number, ...WebhookRow]>(allDue, [agent, horizon, limit]));
      return rows.map(([dueIn, ...row]) => ({ ...toWebhook(row), dueIn }));
    },

    async updateWebhooks(updates) {
      const keyed = updates.map(({ taskId, id, ifFence, position, failures, failingSince, dueIn }) => {
        return { taskId, id: keyOf(id), ifFence, position, failures, failingSince, dueIn };
      });
      const rows = await db.write<[string, string]>(update, [keyed.map(({ taskId }) => taskId), JSON.stringify(keyed)]);
      const updated = new Set(rows.map(([taskId, id]) => taskId + id));
      return keyed.map(({ taskId, id }) => updated.has(taskId + id));
    },
  };
}
