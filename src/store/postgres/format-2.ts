import { SOLE } from "../sql/columns.ts";
import { tablesOfFormat2 } from "../sql/formats.ts";

/**
 * `task_id` in the index by topic. This collation sorts as the column's does, but the planner takes it for another. So
 * a query that names it can only use that index, whatever the statistics say, and never walks a journal by primary key.
 */
export const TOPIC_TASK = 'task_id COLLATE "POSIX"';

/**
 * Every lookup is by key. A plan that was made while the tables were small must not scan them once they are large. With
 * statistics of a single row, walking any whole index looks as cheap as a lookup. So a head is found as the first with
 * `id >=`, which only the primary key gives in order, and no table is joined.
 */
const BY_KEY = `
  SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off
  SET enable_mergejoin = off SET enable_bitmapscan = off SET jit = off`;

/**
 * A batch of changes, as a function, for two reasons. Its plans are kept by the server, which a transaction pooler
 * allows and a prepared statement's would not be. And its second statement gets a snapshot from after the first has
 * locked the tasks, so that it sees every webhook that was added or went idle before.
 *
 * What few batches need is in statements of their own, since every part of a statement costs time even with no rows.
 *
 * Locks are taken in one order: tasks by id, receipts by key, counts by key.
 */
const COMMIT = `
  CREATE FUNCTION holdfast_commit(existing text[], batch json, new_rows json, replacements json)
  RETURNS TABLE (place integer, new_position integer, new_fence integer, new_hooked integer)
  LANGUAGE plpgsql ${BY_KEY} AS $$
  DECLARE
    clock double precision := floor(date_part('epoch', now()) * 1000);
    locked text[];
    -- By task, the length that its log had before a change that appends.
    old_positions jsonb;
    -- What the statements after the main one need. Each is null if that statement has nothing to do.
    webhook_changes json;
    woken text[];
    moves jsonb;
    results integer[];
    it record;
  BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;
    locked := ARRAY(SELECT id FROM holdfast_heads WHERE id = ANY (existing) ORDER BY id FOR UPDATE);

    WITH allowed AS MATERIALIZED (
      SELECT c.*, t.address, t.state AS old_state, coalesce(t.position, 0) AS old_position,
        coalesce(t.agent, c.agent) AS its_agent, coalesce(t.tenant, c.tenant) AS its_tenant,
        coalesce(t.caller, c.caller) AS its_caller,
        coalesce(t.position, 0) + coalesce(c.entries, 0) AS position,
        coalesce(coalesce(t.position, 0) + c.status_entries, CASE WHEN c.state IS NULL THEN t.status_row END, 0)
          AS status_row,
        coalesce(CASE WHEN c.restart IS NULL THEN t.start ELSE t.position END, 0) AS start,
        coalesce(c.restart, t.size, 0) + coalesce(c.added, 0) AS size,
        coalesce(t.fence, 0) + (c.leased IS NOT NULL)::integer AS fence,
        greatest(t.hooked, (c.webhook IS NOT NULL)::integer) AS hooked,
        coalesce(clock + c.due_in, CASE WHEN c.leased IS NULL THEN t.due_at END) AS due_at,
        coalesce(c.queue, CASE WHEN c.leased IS NULL THEN t.queue END, '') AS its_queue
      FROM ROWS FROM (json_to_recordset(batch) AS (
        task_id text, agent text, tenant text, caller text, context text, spelling text, sole integer,
        if_fence integer, if_position integer, if_due boolean, if_open boolean,
        entries integer, added bigint, restart bigint,
        state integer, status_at float8, status_entries integer, leased integer, due_in float8, queue text,
        receipt text, receipt_value text, receipt_ttl float8, receipt_agent text, receipt_caller text,
        webhook text, webhook_spelling text, origin text, config text
      )) WITH ORDINALITY AS c
      LEFT JOIN LATERAL (
        SELECT ctid AS address, * FROM holdfast_heads WHERE id >= c.task_id ORDER BY id LIMIT 1
      ) AS t ON t.id = c.task_id
      WHERE CASE WHEN c.task_id IS NULL OR c.agent IS NOT NULL THEN
        -- Where two replicas pass this at once, the unique index fails the second, which then tries again.
        t.id IS NULL AND (c.sole IS NULL OR (
          SELECT 1 FROM holdfast_heads
          WHERE (context, agent, caller, tenant) = (c.context, c.agent, c.caller, c.tenant) AND ${SOLE}
        ) IS NULL)
      ELSE
        c.task_id = ANY (locked)
        AND t.fence = coalesce(c.if_fence, t.fence) AND t.position = coalesce(c.if_position, t.position)
        AND (c.if_due IS NULL OR t.due_at <= clock) AND (c.if_open IS NULL OR t.state NOT IN (3, 4, 5, 7))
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
      INSERT INTO holdfast_heads (id, agent, tenant, caller, context, spelling, state, status_at, status_row,
        position, start, size, fence, leased, queue, due_at, hooked, sole)
      SELECT task_id, agent, tenant, caller, context, spelling, state, status_at, status_row,
        position, start, size, 1, leased, its_queue, due_at, hooked, sole
      FROM applied WHERE agent IS NOT NULL
    ), updated AS (
      UPDATE holdfast_heads AS t SET
        position = c.position, start = c.start, size = c.size, fence = c.fence, hooked = c.hooked, due_at = c.due_at,
        leased = coalesce(c.leased, t.leased), queue = c.its_queue, state = coalesce(c.state, t.state),
        status_at = coalesce(c.status_at, t.status_at), status_row = c.status_row
      FROM applied AS c WHERE t.ctid = c.address
    )
    SELECT array_agg(ARRAY[ordinality::integer - 1, position, fence, hooked]),
      jsonb_object_agg(task_id, old_position) FILTER (WHERE entries IS NOT NULL),
      json_agg(json_build_array(task_id, webhook, webhook_spelling, its_agent, origin, config, old_position))
        FILTER (WHERE webhook IS NOT NULL),
      array_agg(task_id) FILTER (WHERE hooked = 1 AND entries IS NOT NULL),
      jsonb_agg(jsonb_build_array(its_agent, its_caller, its_tenant, state, old_state))
        FILTER (WHERE its_caller <> '' AND state <> coalesce(old_state, -1))
    INTO results, old_positions, webhook_changes, woken, moves FROM applied;

    IF replacements IS NOT NULL THEN
      FOR it IN
        SELECT * FROM json_to_recordset(replacements) AS n (task text, entries integer, topic integer, key integer)
        WHERE old_positions ? task
      LOOP
        UPDATE holdfast_rows SET replaced_at = (old_positions ->> it.task)::integer + it.entries
        WHERE ${TOPIC_TASK} = it.task AND topic = it.topic AND replaced_at = 2147483647 AND key = it.key;
      END LOOP;
    END IF;
    IF old_positions IS NOT NULL THEN
      INSERT INTO holdfast_rows (task_id, position, topic, key, size, data)
      SELECT task, (old_positions ->> task)::integer + entries, topic, key, size, data
      FROM json_to_recordset(new_rows) AS n (task text, entries integer, topic integer, key integer, size integer, data text)
      WHERE old_positions ? task;
    END IF;
    IF webhook_changes IS NOT NULL THEN
      INSERT INTO holdfast_webhooks (task_id, id, spelling, agent, origin, config, position, fence, failures, failing_since)
      SELECT w ->> 0, w ->> 1, w ->> 2, w ->> 3, w ->> 4, w ->> 5, (w ->> 6)::integer, 1, 0, 0
      FROM json_array_elements(webhook_changes) AS w
      ON CONFLICT (task_id, id) DO UPDATE
      SET origin = excluded.origin, config = excluded.config, failures = 0, failing_since = 0;
    END IF;
    IF woken IS NOT NULL THEN
      UPDATE holdfast_webhooks SET due_at = clock WHERE task_id = ANY (woken) AND due_at IS NULL;
    END IF;
    IF moves IS NOT NULL THEN
      INSERT INTO holdfast_counts AS counts (agent, caller, tenant, state, tasks)
      SELECT (m ->> 0) COLLATE "C", (m ->> 1) COLLATE "C", (m ->> 2) COLLATE "C", move.state::integer, sum(move.tasks)
      FROM jsonb_array_elements(moves) AS m, LATERAL (VALUES (m ->> 3, 1), (m ->> 4, -1)) AS move (state, tasks)
      WHERE move.state IS NOT NULL GROUP BY 1, 2, 3, 4 HAVING sum(move.tasks) <> 0 ORDER BY 1, 2, 3, 4
      ON CONFLICT (agent, caller, tenant, state) DO UPDATE SET tasks = counts.tasks + excluded.tasks;
    END IF;

    RETURN QUERY
    SELECT results[n][1], results[n][2], results[n][3], results[n][4] FROM generate_subscripts(results, 1) AS n;
  END $$;`;

/** A page of a log. A last row without data is the one that did not fit. A large value is only fetched when returned. */
const PAGE = `
  CREATE FUNCTION holdfast_page(task text, after_position bigint, max_rows bigint, max_size bigint)
  RETURNS TABLE (row_position integer, row_key integer, row_size integer, row_data text)
  LANGUAGE plpgsql STABLE ${BY_KEY} SET enable_sort = off AS $$
  BEGIN
    after_position := coalesce(after_position, (SELECT start FROM holdfast_heads WHERE id >= task ORDER BY id LIMIT 1));
    FOR row_position, row_key, row_size, row_data IN
      SELECT position, key, size, data FROM holdfast_rows
      WHERE task_id = task AND position > after_position ORDER BY position LIMIT max_rows
    LOOP
      max_size := max_size - row_size;
      IF max_size < 0 THEN row_data := NULL; END IF;
      RETURN NEXT;
      EXIT WHEN max_size < 0;
    END LOOP;
  END $$;`;

/** The rows that some tasks show, each with its task's place in `ids`, from 0. Topic 1 is that of messages. */
const SELECT = `
  CREATE FUNCTION holdfast_select(ids text[], positions integer[], status_rows integer[], topics integer[], messages bigint)
  RETURNS TABLE (place integer, row_position integer, row_key integer, row_data text)
  LANGUAGE plpgsql STABLE ${BY_KEY} SET enable_sort = off AS $$
  BEGIN
    RETURN QUERY
    SELECT head.ordinality::integer - 1, shown.*
    FROM unnest(ids, positions, status_rows) WITH ORDINALITY AS head (id, position, status_row), LATERAL (
      SELECT latest.* FROM unnest(topics) AS wanted, LATERAL (
        SELECT r.position, key, data FROM holdfast_rows AS r
        WHERE ${TOPIC_TASK} = head.id COLLATE "POSIX" AND topic = wanted
          AND replaced_at > head.position AND r.position <= head.position
        ORDER BY replaced_at DESC, key DESC, r.position DESC LIMIT CASE wanted WHEN 1 THEN messages END
      ) AS latest WHERE latest.position <> head.status_row
      UNION ALL
      (SELECT r.position, key, data FROM holdfast_rows AS r
       WHERE head.status_row > 0 AND task_id = head.id AND r.position = head.status_row LIMIT 1)
    ) AS shown;
  END $$;`;

const OF_OWNER = "(context, agent, caller, tenant) = (owner.context, owner.agent, owner.caller, owner.tenant)";

/** A cascade like a foreign key's, without the check that one would add to every append. */
const CASCADE = `
  CREATE OR REPLACE FUNCTION holdfast_cascade() RETURNS trigger LANGUAGE plpgsql ${BY_KEY} AS $$
  DECLARE owner record;
  BEGIN
    DELETE FROM holdfast_rows WHERE task_id = ANY (ARRAY(SELECT id FROM gone));
    DELETE FROM holdfast_webhooks WHERE task_id = ANY (ARRAY(SELECT id FROM gone));
    -- The lock comes first, so that of two who delete a context's last tasks, the second sees that the first has.
    FOR owner IN SELECT DISTINCT context, agent, caller, tenant FROM gone ORDER BY 1, 2, 3, 4 LOOP
      PERFORM FROM holdfast_context_values WHERE ${OF_OWNER} ORDER BY key LIMIT 1 FOR UPDATE;
      CONTINUE WHEN NOT FOUND;
      DELETE FROM holdfast_context_values WHERE ${OF_OWNER} AND NOT EXISTS (SELECT FROM holdfast_heads WHERE ${OF_OWNER});
    END LOOP;
    -- By key, as a commit locks them. A deadlock would hold up all the writes of a replica for a second.
    FOR owner IN
      SELECT agent, caller, tenant, array_agg(state) AS states FROM gone WHERE caller <> '' GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    LOOP
      PERFORM FROM holdfast_counts WHERE (agent, caller, tenant) = (owner.agent, owner.caller, owner.tenant)
        ORDER BY state FOR UPDATE;
      UPDATE holdfast_counts SET tasks = tasks - cardinality(array_positions(owner.states, state))
        WHERE (agent, caller, tenant) = (owner.agent, owner.caller, owner.tenant) AND state = ANY (owner.states);
      DELETE FROM holdfast_counts WHERE (agent, caller, tenant) = (owner.agent, owner.caller, owner.tenant) AND tasks = 0;
    END LOOP;
    RETURN NULL;
  END $$;`;

/** Gives each role on a new object what it has on the one whose work that takes over. */
const GRANTS = `
  DO $$
  DECLARE it record;
  BEGIN
    FOR it IN
      SELECT object, privilege_type, is_grantable, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
      FROM (
        SELECT 'TABLE holdfast_rows, holdfast_context_values', relacl FROM pg_class WHERE oid = 'holdfast_old_log'::regclass
        UNION ALL
        SELECT 'TABLE holdfast_counts', relacl FROM pg_class WHERE oid = 'holdfast_tallies'::regclass
        UNION ALL
        SELECT 'FUNCTION holdfast_commit(text[], json, json, json), holdfast_page, holdfast_select', proacl
        FROM pg_proc WHERE oid = 'holdfast_commit(text[], json)'::regprocedure
      ) AS old (object, acl), aclexplode(acl)
    LOOP
      EXECUTE format('GRANT %s ON %s TO %s %s', it.privilege_type, it.object, it.role,
        CASE WHEN it.is_grantable THEN 'WITH GRANT OPTION' END);
    END LOOP;
  END $$;`;

/** Brings a store from format 1 to format 2, but for its log, which `convertLog` then converts. */
export const FORMAT_2 = `
  ${tablesOfFormat2({ key: 'text COLLATE "C"', compact: "", topicTask: TOPIC_TASK })}
  ${COMMIT}
  ${PAGE}
  ${SELECT}
  ${CASCADE}
  ${GRANTS}
  DROP FUNCTION holdfast_commit(text[], json);
  DROP TABLE holdfast_tallies;`;
