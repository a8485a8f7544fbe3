import { TERMINAL } from "../sql/columns.ts";
import { IN_SLOTS, MOVE, tallying } from "../sql/tallies.ts";

export const NOW = "floor(date_part('epoch', now()) * 1000)";

/**
 * A batch of changes, as a function, for two reasons. Its plans are kept by the server, which a transaction pooler
 * allows and a prepared statement's would not be. And its second statement gets a snapshot from after the first has
 * locked the tasks, so that it sees every webhook that was added or went idle before.
 *
 * Locks are taken in one order: tasks by id, receipts by key, tallies by key.
 */
export const FIRST_COMMIT_FUNCTION = `
  CREATE FUNCTION holdfast_commit(existing text[], batch json)
  RETURNS TABLE (place integer, new_position integer, new_fence integer, new_hooked integer)
  LANGUAGE plpgsql
  -- Every lookup is by key. A plan that was made while the tables were small must not scan them once they are large.
  SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off
  SET enable_mergejoin = off SET enable_bitmapscan = off SET jit = off
  AS $$
  DECLARE
    clock double precision := ${NOW};
    locked text[];
  BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;
    locked := ARRAY(SELECT id FROM holdfast_tasks WHERE id = ANY (existing) ORDER BY id FOR UPDATE);

    RETURN QUERY
    WITH allowed AS MATERIALIZED (
      SELECT c.*, t.state AS old_state, t.status_at AS old_status_at, coalesce(t.position, 0) AS start,
        coalesce(t.agent, c.agent) AS its_agent, coalesce(t.tenant, c.tenant) AS its_tenant,
        coalesce(t.caller, c.caller) AS its_caller,
        coalesce(t.position, 0) + coalesce(c.entries, 0) AS position,
        coalesce(t.fence, 0) + (c.leased IS NOT NULL)::integer AS fence,
        greatest(t.hooked, (c.webhook IS NOT NULL)::integer) AS hooked,
        coalesce(clock + c.due_in, CASE WHEN c.leased IS NULL THEN t.due_at END) AS due_at
      FROM ROWS FROM (json_to_recordset(batch) AS (
        task_id text, agent text, tenant text, caller text, context text, spelling text,
        if_fence integer, if_position integer, if_due boolean, if_open boolean,
        entries integer, outline text, bulk text, state integer, status_at float8, leased integer, due_in float8,
        receipt text, receipt_value text, receipt_ttl float8, receipt_agent text, receipt_caller text,
        webhook text, webhook_spelling text, origin text, config text
      )) WITH ORDINALITY AS c
      LEFT JOIN holdfast_tasks AS t ON t.id = c.task_id
      WHERE CASE WHEN c.task_id IS NULL OR c.agent IS NOT NULL THEN t.id IS NULL ELSE
        c.task_id = ANY (locked)
        AND t.fence = coalesce(c.if_fence, t.fence) AND t.position = coalesce(c.if_position, t.position)
        AND (c.if_due IS NULL OR t.due_at <= clock) AND (c.if_open IS NULL OR NOT t.${TERMINAL})
      END
    ), filed AS (
      INSERT INTO holdfast_receipts AS r (key, agent, caller, expires_at, value)
      SELECT receipt, receipt_agent, receipt_caller, clock + receipt_ttl, receipt_value
      FROM allowed WHERE receipt IS NOT NULL ORDER BY receipt COLLATE "C"
      ON CONFLICT (key) DO UPDATE
      SET agent = excluded.agent, caller = excluded.caller, expires_at = excluded.expires_at, value = excluded.value
      WHERE r.expires_at <= clock
      RETURNING key
    ), applied AS MATERIALIZED (
      SELECT * FROM allowed WHERE receipt IS NULL OR receipt IN (SELECT key FROM filed)
    ), created AS (
      INSERT INTO holdfast_tasks
        (id, agent, tenant, caller, context, spelling, state, status_at, position, fence, leased, due_at, hooked)
      SELECT task_id, agent, tenant, caller, context, spelling, state, status_at, position, 1, leased, due_at, hooked
      FROM applied WHERE agent IS NOT NULL
    ), updated AS (
      UPDATE holdfast_tasks AS t SET
        position = c.position, fence = c.fence, hooked = c.hooked, due_at = c.due_at,
        leased = coalesce(c.leased, t.leased), state = coalesce(c.state, t.state),
        status_at = coalesce(c.status_at, t.status_at)
      FROM applied AS c WHERE c.agent IS NULL AND t.id = c.task_id
    ), appended AS (
      INSERT INTO holdfast_log (task_id, position, outline, bulk)
      SELECT task_id, position, outline, bulk FROM applied WHERE entries IS NOT NULL
    ), hooks AS (
      INSERT INTO holdfast_webhooks AS w
        (task_id, id, spelling, agent, origin, config, position, fence, failures, failing_since, due_at)
      SELECT task_id, webhook, webhook_spelling, its_agent, origin, config, start, 1, 0, 0,
        CASE WHEN entries IS NOT NULL THEN clock END
      FROM applied WHERE webhook IS NOT NULL
      ON CONFLICT (task_id, id) DO UPDATE SET origin = excluded.origin, config = excluded.config,
        failures = 0, failing_since = 0, due_at = coalesce(w.due_at, excluded.due_at)
    ), woken AS (
      UPDATE holdfast_webhooks AS w SET due_at = clock FROM applied AS c
      WHERE c.hooked = 1 AND c.entries IS NOT NULL
        AND w.task_id = c.task_id AND w.due_at IS NULL AND w.id IS DISTINCT FROM c.webhook
    ), moves (${MOVE}) AS (
      SELECT its_agent, its_caller, its_tenant, state, status_at, 1 FROM applied
      UNION ALL
      SELECT its_agent, its_caller, its_tenant, old_state, old_status_at, -1 FROM applied WHERE state IS NOT NULL
    ), tallied AS (${tallying(IN_SLOTS, "moves", "pg_backend_pid() % 16")}
    )
    SELECT ordinality::integer - 1, position, fence, hooked FROM applied;
  END $$;`;
