SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.holdfast_cascade() RETURNS trigger
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET search_path TO 'public', 'pg_temp'
    AS $$
  DECLARE owner record;
  BEGIN
    DELETE FROM holdfast_rows WHERE task_id = ANY (ARRAY(SELECT id FROM gone));
    DELETE FROM holdfast_webhooks WHERE task_id = ANY (ARRAY(SELECT id FROM gone));
    -- The lock comes first, so that of two who delete a context's last tasks, the second sees that the first has.
    FOR owner IN SELECT DISTINCT context, agent, caller, tenant FROM gone ORDER BY 1, 2, 3, 4 LOOP
      PERFORM FROM holdfast_context_values WHERE (context, agent, caller, tenant) = (owner.context, owner.agent, owner.caller, owner.tenant) ORDER BY key LIMIT 1 FOR UPDATE;
      CONTINUE WHEN NOT FOUND;
      DELETE FROM holdfast_context_values WHERE (context, agent, caller, tenant) = (owner.context, owner.agent, owner.caller, owner.tenant) AND NOT EXISTS (SELECT FROM holdfast_heads WHERE (context, agent, caller, tenant) = (owner.context, owner.agent, owner.caller, owner.tenant));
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
  END $$;
CREATE FUNCTION public.holdfast_commit(existing text[], batch json, new_rows json, replacements json) RETURNS TABLE(place integer, new_position integer, new_fence integer, new_hooked integer)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET search_path TO 'public', 'pg_temp'
    AS $$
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
          WHERE (context, agent, caller, tenant) = (c.context, c.agent, c.caller, c.tenant) AND sole = 1 AND state NOT IN (3, 4, 5, 7)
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
        WHERE task_id COLLATE "POSIX" = it.task AND topic = it.topic AND replaced_at = 2147483647 AND key = it.key;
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
  END $$;
CREATE FUNCTION public.holdfast_page(task text, after_position bigint, max_rows bigint, max_size bigint) RETURNS TABLE(row_position integer, row_key integer, row_size integer, row_data text)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET enable_sort TO 'off'
    SET search_path TO 'public', 'pg_temp'
    AS $$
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
  END $$;
CREATE FUNCTION public.holdfast_revise() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET search_path TO 'public', 'pg_temp'
    AS $$
  DECLARE latest bigint;
  BEGIN
    UPDATE holdfast_registry SET revision = revision + 1 RETURNING revision INTO latest;
    IF TG_OP <> 'INSERT' THEN DELETE FROM holdfast_words WHERE id BETWEEN old.revision * 4096 AND (old.revision + 1) * 4096 - 1; END IF;
    IF TG_OP <> 'DELETE' THEN
      UPDATE holdfast_agents SET revision = latest WHERE slug = new.slug;
      INSERT INTO holdfast_words
      SELECT latest * 4096 + place - 1, strip(to_tsvector('holdfast_english', words))
      FROM json_array_elements_text(new.texts::json) WITH ORDINALITY AS texts (words, place) WHERE words <> '';
    END IF;
    RETURN NULL;
  END $$;
CREATE FUNCTION public.holdfast_select(ids text[], positions integer[], status_rows integer[], topics integer[], messages bigint) RETURNS TABLE(place integer, row_position integer, row_key integer, row_data text)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET enable_sort TO 'off'
    SET search_path TO 'public', 'pg_temp'
    AS $$
  BEGIN
    RETURN QUERY
    SELECT head.ordinality::integer - 1, shown.*
    FROM unnest(ids, positions, status_rows) WITH ORDINALITY AS head (id, position, status_row), LATERAL (
      SELECT latest.* FROM unnest(topics) AS wanted, LATERAL (
        SELECT r.position, key, data FROM holdfast_rows AS r
        WHERE task_id COLLATE "POSIX" = head.id COLLATE "POSIX" AND topic = wanted
          AND replaced_at > head.position AND r.position <= head.position
        ORDER BY replaced_at DESC, key DESC, r.position DESC LIMIT CASE wanted WHEN 1 THEN messages END
      ) AS latest WHERE latest.position <> head.status_row
      UNION ALL
      (SELECT r.position, key, data FROM holdfast_rows AS r
       WHERE head.status_row > 0 AND task_id = head.id AND r.position = head.status_row LIMIT 1)
    ) AS shown;
  END $$;
CREATE TEXT SEARCH DICTIONARY public.holdfast_stems (
    TEMPLATE = pg_catalog.snowball,
    language = 'english' );
CREATE TEXT SEARCH CONFIGURATION public.holdfast_english (
    PARSER = pg_catalog."default" );
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR asciiword WITH public.holdfast_stems;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR word WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR numword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR email WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR url WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR host WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR sfloat WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR version WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR hword_numpart WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR hword_part WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR hword_asciipart WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR numhword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR asciihword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR hword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR url_path WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR file WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR "float" WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR "int" WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.holdfast_english
    ADD MAPPING FOR uint WITH simple;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.holdfast_agents (
    slug text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    revision bigint DEFAULT 0 NOT NULL,
    due_at double precision,
    record text NOT NULL,
    texts text NOT NULL
);
CREATE TABLE public.holdfast_context_values (
    context text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    caller text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE public.holdfast_counts (
    agent text NOT NULL COLLATE pg_catalog."C",
    caller text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    state integer NOT NULL,
    tasks bigint NOT NULL
);
CREATE TABLE public.holdfast_heads (
    id text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    caller text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    state integer NOT NULL,
    status_at double precision NOT NULL,
    "position" integer NOT NULL,
    fence integer NOT NULL,
    leased integer NOT NULL,
    due_at double precision,
    hooked integer NOT NULL,
    spelling text,
    status_row integer DEFAULT 0 NOT NULL,
    start integer DEFAULT 0 NOT NULL,
    size bigint DEFAULT 0 NOT NULL,
    queue text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    sole integer
)
WITH (autovacuum_vacuum_scale_factor='0.02');
CREATE TABLE public.holdfast_migrations (
    format integer NOT NULL
);
COMMENT ON TABLE public.holdfast_migrations IS 'Made for this schema. Closed to other roles as table 16384.';
CREATE TABLE public.holdfast_receipts (
    key text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    caller text NOT NULL COLLATE pg_catalog."C",
    expires_at double precision NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.holdfast_registry (
    revision bigint NOT NULL
);
CREATE TABLE public.holdfast_rows (
    task_id text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    topic integer,
    key integer NOT NULL,
    replaced_at integer DEFAULT 2147483647 NOT NULL,
    size integer NOT NULL,
    data text NOT NULL
);
CREATE TABLE public.holdfast_settings (
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE public.holdfast_webhooks (
    task_id text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    fence integer NOT NULL,
    failures integer NOT NULL,
    failing_since double precision NOT NULL,
    due_at double precision,
    origin text NOT NULL,
    config text NOT NULL,
    spelling text
);
CREATE TABLE public.holdfast_words (
    id bigint NOT NULL,
    words tsvector NOT NULL
);
INSERT INTO public.holdfast_agents VALUES ('billing', '["bearer","ada"]', 1, 221845392000000, '{"url":"http://billing.test:38959/card.json","publisher":"#E6nZW5XV9ZiRsEyPZfOrME","card":{"name":"Billing","description":"Handles refunds","version":"1.0.0","supportedInterfaces":[{"url":"https://billing.test/a2a","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],"capabilities":{},"defaultInputModes":["text/plain"],"defaultOutputModes":["text/plain"],"skills":[{"id":"refund","name":"Refund","description":"Pays back","tags":["money"]}]},"endpoints":["billing.test:443/a2a "],"signature":"absent","alive":true,"createdAt":1799100274133,"updatedAt":1799100274133}', '["billing","handles refunds","refund money","pays back",""]');
INSERT INTO public.holdfast_counts VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 3, 1);
INSERT INTO public.holdfast_counts VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 4, 1);
INSERT INTO public.holdfast_counts VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 6, 1);
INSERT INTO public.holdfast_counts VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 2, 1);
INSERT INTO public.holdfast_counts VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 3, 1);
INSERT INTO public.holdfast_counts VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 6, 1);
INSERT INTO public.holdfast_counts VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 2, 3);
INSERT INTO public.holdfast_heads VALUES ('016f5e66-e803-7000-bcea-c7d149cc9d6b', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '#pf1PMG1O27-UJoGGaYpI2Q641KLo0odZ3SynRs8pOEQ', 3, 1577836800012, 4, 2, 0, NULL, 1, '["\"acme\"","[\"bearer\",\"ada\",null,\"acme\"]","Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"]', 0, 0, 781, '', NULL);
INSERT INTO public.holdfast_heads VALUES ('016f5e66-e817-7001-9c4a-3c5647f61374', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e817-7000-a6ca-5fdf0fe76a6e', 4, 1577836800031, 3, 2, 0, NULL, 0, NULL, 3, 0, 683, '', NULL);
INSERT INTO public.holdfast_heads VALUES ('016f5e66-e82c-7001-9213-30951fc538db', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e82c-7000-b4a8-6d0d55ff9a1b', 6, 1577836800046, 3, 2, 0, NULL, 0, NULL, 3, 0, 693, '', NULL);
INSERT INTO public.holdfast_heads VALUES ('016f5e66-e844-7001-8770-aba4f9a260c0', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e844-7000-bdcd-d00af25f05c2', 3, 1577836800096, 10, 2, 0, NULL, 0, NULL, 0, 0, 1649, '', NULL);
INSERT INTO public.holdfast_heads VALUES ('016f5e66-e863-7001-a5df-2db0bb6ce167', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e863-7000-ba4a-557749250263', 6, 1577836800123, 8, 2, 0, NULL, 0, NULL, 8, 0, 1270, '', NULL);
INSERT INTO public.holdfast_heads VALUES ('016f5e66-e87d-7001-93df-a24bb69f8d16', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e87d-7000-be55-9af8fcf03376', 2, 1577836800125, 7, 2, 0, NULL, 0, NULL, 0, 0, 943, '', NULL);
INSERT INTO public.holdfast_heads VALUES ('016f5e66-e83b-7001-8718-5890462032bb', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e83b-7000-b3a5-aad7325c9751', 2, 1577836800059, 2, 1, 1, 1577836800000, 0, NULL, 0, 0, 390, '', NULL);
INSERT INTO public.holdfast_heads VALUES ('016f5e66-e89a-7001-829f-38ab97719f1f', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e89a-7000-9603-4b38679a385e', 2, 1577836800154, 7, 2, 0, 1577836800000, 0, NULL, 0, 0, 946, '', NULL);
INSERT INTO public.holdfast_heads VALUES ('016f5e66-e8a2-7001-bf63-c7514611051d', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e8a2-7000-8551-b35247c62462', 2, 1577836800165, 8, 1, 1, 1577836800000, 0, NULL, 7, 0, 1275, '', NULL);
INSERT INTO public.holdfast_migrations VALUES (1);
INSERT INTO public.holdfast_migrations VALUES (2);
INSERT INTO public.holdfast_receipts VALUES ('qbMDzXtBUcBxzXMJq3bxFC', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e803-7000-bcea-c7d149cc9d6b');
INSERT INTO public.holdfast_receipts VALUES ('HBbgpoFbhoQHb8OtcopUN5', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e817-7001-9c4a-3c5647f61374');
INSERT INTO public.holdfast_receipts VALUES ('VpFuqOW1mfF0tmMtHyRQV4', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e82c-7001-9213-30951fc538db');
INSERT INTO public.holdfast_receipts VALUES ('D1_tEfVYYDDXV3M7DRypAN', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e83b-7001-8718-5890462032bb');
INSERT INTO public.holdfast_receipts VALUES ('br22Uwb-eb2Lxd_PYi4a_z', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e844-7001-8770-aba4f9a260c0');
INSERT INTO public.holdfast_receipts VALUES ('ertz9RMaoaeP4dpzMLlfoQ', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e863-7001-a5df-2db0bb6ce167');
INSERT INTO public.holdfast_receipts VALUES ('IxohAPRjD4eLM_TMkVrOtd', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e87d-7001-93df-a24bb69f8d16');
INSERT INTO public.holdfast_receipts VALUES ('YtPZDKTGe0GbQAHEzSUtNu', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e89a-7001-829f-38ab97719f1f');
INSERT INTO public.holdfast_receipts VALUES ('4XrDA3qsT-ooDRLd5DnsZr', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e8a2-7001-bf63-c7514611051d');
INSERT INTO public.holdfast_registry VALUES (1);
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e803-7000-bcea-c7d149cc9d6b', 2, 1, 0, 2147483647, 532, '{"turn":{"message":{"messageId":"first","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","taskId":"016f5e66-e803-7000-bcea-c7d149cc9d6b"},"at":"2020-01-01T00:00:00.003Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.003Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e803-7000-bcea-c7d149cc9d6b', 4, 2, 1, 2147483647, 249, '{"artifact":{"artifactId":"016f5e66-e80c-7000-ad57-c202f510b8f1","parts":[{"text":"Größe 🌍"},{"data":{"total":42,"note":null}},{"raw":"AAEC/w=="}]},"lastChunk":true},{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.012Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e817-7001-9c4a-3c5647f61374', 2, 1, 0, 2147483647, 388, '{"turn":{"message":{"messageId":"2189fd64-f16c-4d5f-842f-742864f96667","role":"ROLE_USER","parts":[{"text":"failed"}],"contextId":"016f5e66-e817-7000-a6ca-5fdf0fe76a6e","taskId":"016f5e66-e817-7001-9c4a-3c5647f61374"},"at":"2020-01-01T00:00:00.023Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.023Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e817-7001-9c4a-3c5647f61374', 3, 1, 0, 2147483647, 295, '{"status":{"state":"TASK_STATE_FAILED","message":{"messageId":"016f5e66-e81f-7000-8876-22dc260a868e","contextId":"016f5e66-e817-7000-a6ca-5fdf0fe76a6e","taskId":"016f5e66-e817-7001-9c4a-3c5647f61374","role":"ROLE_AGENT","parts":[{"text":"Out of stock"}]},"timestamp":"2020-01-01T00:00:00.031Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e82c-7001-9213-30951fc538db', 2, 1, 0, 2147483647, 389, '{"turn":{"message":{"messageId":"734f1b43-bb49-4e84-9e12-9aaff73fb933","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e82c-7000-b4a8-6d0d55ff9a1b","taskId":"016f5e66-e82c-7001-9213-30951fc538db"},"at":"2020-01-01T00:00:00.044Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.044Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e82c-7001-9213-30951fc538db', 3, 1, 0, 2147483647, 304, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e82e-7000-9c02-276e20264c8f","contextId":"016f5e66-e82c-7000-b4a8-6d0d55ff9a1b","taskId":"016f5e66-e82c-7001-9213-30951fc538db","role":"ROLE_AGENT","parts":[{"text":"Which colour?"}]},"timestamp":"2020-01-01T00:00:00.046Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e83b-7001-8718-5890462032bb', 2, 1, 0, 2147483647, 390, '{"turn":{"message":{"messageId":"81021a30-e0dd-4cb1-8064-b7f7a85a31d9","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e83b-7000-b3a5-aad7325c9751","taskId":"016f5e66-e83b-7001-8718-5890462032bb"},"at":"2020-01-01T00:00:00.059Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.059Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e844-7001-8770-aba4f9a260c0', 2, 1, 0, 2147483647, 431, '{"turn":{"message":{"messageId":"fcef461d-aa65-40fc-b914-939a5b10a1a8","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"016f5e66-e844-7000-bdcd-d00af25f05c2","taskId":"016f5e66-e844-7001-8770-aba4f9a260c0"},"at":"2020-01-01T00:00:00.068Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.068Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e844-7001-8770-aba4f9a260c0', 3, NULL, 0, 2147483647, 106, '{"outcome":{"key":"step:quote#1","at":1577836800080,"took":0,"fingerprint":"yUYX3Da2","value":"recorded"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e844-7001-8770-aba4f9a260c0', 6, 2, 1, 2147483647, 361, '{"artifact":{"artifactId":"80fd8c15-74ba-8675-811c-fba950db684c","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"80fd8c15-74ba-8675-811c-fba950db684c","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800091,"took":0,"fingerprint":"QuTgaq04","value":{"artifactId":"80fd8c15-74ba-8675-811c-fba950db684c"}}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e844-7001-8770-aba4f9a260c0', 8, NULL, 0, 2147483647, 488, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e85f-7000-89cd-36e18aeb3e78","contextId":"016f5e66-e844-7000-bdcd-d00af25f05c2","taskId":"016f5e66-e844-7001-8770-aba4f9a260c0","role":"ROLE_AGENT","parts":[{"text":"c10adc2a-8f56-8075-89b1-14995f38305f"}]},"timestamp":"2020-01-01T00:00:00.095Z"},"mark":"step:order#1 progress#1"},{"outcome":{"key":"step:order#1","at":1577836800095,"took":0,"fingerprint":"DmJw5s5o","value":"c10adc2a-8f56-8075-89b1-14995f38305f"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e844-7001-8770-aba4f9a260c0', 10, 2, 2, 2147483647, 263, '{"artifact":{"artifactId":"96e3e170-b2c4-8dab-8fb5-3fa8548b034b","parts":[{"data":{"quote":"recorded","answer":"","key":"c10adc2a-8f56-8075-89b1-14995f38305f"}}]},"lastChunk":true},{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.096Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e863-7001-a5df-2db0bb6ce167', 2, 1, 0, 2147483647, 430, '{"turn":{"message":{"messageId":"09953194-6c97-4e89-be68-c62f070cb386","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e863-7000-ba4a-557749250263","taskId":"016f5e66-e863-7001-a5df-2db0bb6ce167"},"at":"2020-01-01T00:00:00.099Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.099Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e863-7001-a5df-2db0bb6ce167', 3, NULL, 0, 2147483647, 106, '{"outcome":{"key":"step:quote#1","at":1577836800104,"took":2,"fingerprint":"yUYX3Da2","value":"recorded"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e863-7001-a5df-2db0bb6ce167', 6, 2, 1, 2147483647, 361, '{"artifact":{"artifactId":"546be3f2-f622-88f3-8016-07315cc3a763","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"546be3f2-f622-88f3-8016-07315cc3a763","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800118,"took":1,"fingerprint":"QuTgaq04","value":{"artifactId":"546be3f2-f622-88f3-8016-07315cc3a763"}}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e863-7001-a5df-2db0bb6ce167', 7, NULL, 0, 2147483647, 57, '{"wait":{"key":"ask#1","asked":"R4lR3BM9JLkmOAlY_zGLA-"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e863-7001-a5df-2db0bb6ce167', 8, 1, 0, 2147483647, 316, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e87b-7000-98fc-aec1bbef418e","contextId":"016f5e66-e863-7000-ba4a-557749250263","taskId":"016f5e66-e863-7001-a5df-2db0bb6ce167","role":"ROLE_AGENT","parts":[{"text":"Approve?"}]},"timestamp":"2020-01-01T00:00:00.123Z"},"awaits":"ask#1"}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e87d-7001-93df-a24bb69f8d16', 2, 1, 0, 2147483647, 429, '{"turn":{"message":{"messageId":"132fee8c-3ae6-4831-8824-9ad36ca13378","role":"ROLE_USER","parts":[{"text":"unpaid"}],"contextId":"016f5e66-e87d-7000-be55-9af8fcf03376","taskId":"016f5e66-e87d-7001-93df-a24bb69f8d16"},"at":"2020-01-01T00:00:00.125Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.125Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e87d-7001-93df-a24bb69f8d16', 3, NULL, 0, 2147483647, 106, '{"outcome":{"key":"step:quote#1","at":1577836800131,"took":0,"fingerprint":"yUYX3Da2","value":"recorded"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e89a-7001-829f-38ab97719f1f', 3, NULL, 0, 2147483647, 106, '{"outcome":{"key":"step:quote#1","at":1577836800155,"took":0,"fingerprint":"yUYX3Da2","value":"recorded"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e87d-7001-93df-a24bb69f8d16', 6, 2, 1, 2147483647, 361, '{"artifact":{"artifactId":"223476f0-da62-848d-890f-bdbc957c9c59","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"223476f0-da62-848d-890f-bdbc957c9c59","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800142,"took":0,"fingerprint":"QuTgaq04","value":{"artifactId":"223476f0-da62-848d-890f-bdbc957c9c59"}}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e87d-7001-93df-a24bb69f8d16', 7, NULL, 0, 2147483647, 47, '{"wait":{"key":"waitFor:paid#1","name":"paid"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e89a-7001-829f-38ab97719f1f', 2, 1, 0, 2147483647, 431, '{"turn":{"message":{"messageId":"c1ed4505-c92f-4dfd-9686-0365445805b9","role":"ROLE_USER","parts":[{"text":"sleeping"}],"contextId":"016f5e66-e89a-7000-9603-4b38679a385e","taskId":"016f5e66-e89a-7001-829f-38ab97719f1f"},"at":"2020-01-01T00:00:00.154Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.154Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e8a2-7001-bf63-c7514611051d', 2, 1, 0, 2147483647, 431, '{"turn":{"message":{"messageId":"69696851-ee50-4dea-985c-90ad1e3b647f","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e8a2-7000-8551-b35247c62462","taskId":"016f5e66-e8a2-7001-bf63-c7514611051d"},"at":"2020-01-01T00:00:00.162Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.162Z"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e8a2-7001-bf63-c7514611051d', 3, NULL, 0, 2147483647, 106, '{"outcome":{"key":"step:quote#1","at":1577836800163,"took":0,"fingerprint":"yUYX3Da2","value":"recorded"}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e8a2-7001-bf63-c7514611051d', 6, 2, 1, 2147483647, 361, '{"artifact":{"artifactId":"31d9460b-e774-828f-8507-26eb6bab2fba","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"31d9460b-e774-828f-8507-26eb6bab2fba","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800164,"took":0,"fingerprint":"QuTgaq04","value":{"artifactId":"31d9460b-e774-828f-8507-26eb6bab2fba"}}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e8a2-7001-bf63-c7514611051d', 7, NULL, 0, 2147483647, 353, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e8a5-7000-a1d9-05ad526eb078","contextId":"016f5e66-e8a2-7000-8551-b35247c62462","taskId":"016f5e66-e8a2-7001-bf63-c7514611051d","role":"ROLE_AGENT","parts":[{"text":"4f6c6825-bb97-8b93-8ddf-7491799ef0c5"}]},"timestamp":"2020-01-01T00:00:00.165Z"},"mark":"step:order#1 progress#1"}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e89a-7001-829f-38ab97719f1f', 6, 2, 1, 2147483647, 361, '{"artifact":{"artifactId":"68e49c25-8cc2-8d9a-899f-3c984053e27a","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"68e49c25-8cc2-8d9a-899f-3c984053e27a","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800156,"took":0,"fingerprint":"QuTgaq04","value":{"artifactId":"68e49c25-8cc2-8d9a-899f-3c984053e27a"}}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e89a-7001-829f-38ab97719f1f', 7, NULL, 0, 2147483647, 48, '{"wait":{"key":"sleep#1","until":1577840400157}}');
INSERT INTO public.holdfast_rows VALUES ('016f5e66-e8a2-7001-bf63-c7514611051d', 8, NULL, 0, 2147483647, 24, '{"began":"step:order#1"}');
INSERT INTO public.holdfast_settings VALUES ('webhook-keys "plain"', '[{"key":{"kty":"EC","x":"7fn37uCW7VlTqq68Orei4C6rbo9fMHn-LkG5DKrj__U","y":"RYuWV9uuzKXnWnlgwV04Y7J0zIzu3VayV0Zl-7cWEJM","crv":"P-256","d":"180p4myMv4qLtkLAqZkDpDxlZRL9aw17irj22EnX4BE","alg":"ES256","kid":"7136326c-9113-459b-9973-81a7d6800673"},"from":0},{"key":{"kty":"EC","x":"dvA-_V_-03vaRZIzhfOroT54ksR_VQfqO6QvfzbOfKc","y":"3IAsW0jGDyRqE4-KXIGC6p2kn2-skH_iz1OCF5lgC-Y","crv":"P-256","d":"k4E8MUnNmKlWLScsJQCwgXvldiDM5MDnJcpmi-fkBy0","alg":"ES256","kid":"a9a48140-c1da-4127-973a-af42bc7906f8"},"from":1577837400169}]');
INSERT INTO public.holdfast_settings VALUES ('what the receiver knows', '{"keys":[{"kty":"EC","x":"7fn37uCW7VlTqq68Orei4C6rbo9fMHn-LkG5DKrj__U","y":"RYuWV9uuzKXnWnlgwV04Y7J0zIzu3VayV0Zl-7cWEJM","crv":"P-256","alg":"ES256","kid":"7136326c-9113-459b-9973-81a7d6800673","use":"sig"},{"kty":"EC","x":"dvA-_V_-03vaRZIzhfOroT54ksR_VQfqO6QvfzbOfKc","y":"3IAsW0jGDyRqE4-KXIGC6p2kn2-skH_iz1OCF5lgC-Y","crv":"P-256","alg":"ES256","kid":"a9a48140-c1da-4127-973a-af42bc7906f8","use":"sig"}],"id":"048bcb75-ed89-8345-8251-aa49f110d6e7"}');
INSERT INTO public.holdfast_webhooks VALUES ('016f5e66-e803-7000-bcea-c7d149cc9d6b', 'aa03d72b-b034-8fbb-8a74-a0e94abc7122', 'plain', 0, 3, 1, 1577836800084, 1577836800000, 'https://hooks.test jNEN49ngInKy-sJVZuZPGr', '{"id":"aa03d72b-b034-8fbb-8a74-a0e94abc7122","taskId":"016f5e66-e803-7000-bcea-c7d149cc9d6b","url":"https://hooks.test/a2a","token":"made up"}', NULL);
INSERT INTO public.holdfast_words VALUES (4096, '''bill''');
INSERT INTO public.holdfast_words VALUES (4097, '''handl'' ''refund''');
INSERT INTO public.holdfast_words VALUES (4098, '''money'' ''refund''');
INSERT INTO public.holdfast_words VALUES (4099, '''back'' ''pay''');
ALTER TABLE ONLY public.holdfast_agents
    ADD CONSTRAINT holdfast_agents_pkey PRIMARY KEY (slug);
ALTER TABLE ONLY public.holdfast_context_values
    ADD CONSTRAINT holdfast_context_values_pkey PRIMARY KEY (context, agent, caller, tenant, key);
ALTER TABLE ONLY public.holdfast_counts
    ADD CONSTRAINT holdfast_counts_pkey PRIMARY KEY (agent, caller, tenant, state);
ALTER TABLE ONLY public.holdfast_migrations
    ADD CONSTRAINT holdfast_migrations_pkey PRIMARY KEY (format);
ALTER TABLE ONLY public.holdfast_receipts
    ADD CONSTRAINT holdfast_receipts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.holdfast_rows
    ADD CONSTRAINT holdfast_rows_pkey PRIMARY KEY (task_id, "position");
ALTER TABLE ONLY public.holdfast_settings
    ADD CONSTRAINT holdfast_settings_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.holdfast_heads
    ADD CONSTRAINT holdfast_tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.holdfast_webhooks
    ADD CONSTRAINT holdfast_webhooks_pkey PRIMARY KEY (task_id, id);
ALTER TABLE ONLY public.holdfast_words
    ADD CONSTRAINT holdfast_words_pkey PRIMARY KEY (id);
CREATE INDEX holdfast_agents_by_revision ON public.holdfast_agents USING btree (revision);
CREATE INDEX holdfast_agents_due ON public.holdfast_agents USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_receipts_by_caller ON public.holdfast_receipts USING btree (agent, caller) WHERE (length(caller) > 0);
CREATE INDEX holdfast_receipts_by_expiry ON public.holdfast_receipts USING btree (expires_at);
CREATE INDEX holdfast_rows_by_topic ON public.holdfast_rows USING btree (task_id COLLATE "POSIX", topic, replaced_at, key, "position") WHERE (topic IS NOT NULL);
CREATE INDEX holdfast_tasks_by_context ON public.holdfast_heads USING btree (context, agent, caller, tenant, status_at, id);
CREATE INDEX holdfast_tasks_by_owner ON public.holdfast_heads USING btree (agent, caller, tenant, status_at, id, state) WHERE ((state >= 3) AND (length(caller) > 0));
CREATE INDEX holdfast_tasks_by_state ON public.holdfast_heads USING btree (state, agent, caller, tenant, status_at, id) WHERE (state <> 3);
CREATE INDEX holdfast_tasks_due ON public.holdfast_heads USING btree (agent, leased, queue, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_tasks_finished ON public.holdfast_heads USING btree (agent, status_at) WHERE (state = ANY (ARRAY[3, 4, 5, 7]));
CREATE UNIQUE INDEX holdfast_tasks_sole ON public.holdfast_heads USING btree (context, agent, caller, tenant) WHERE ((sole = 1) AND (state <> ALL (ARRAY[3, 4, 5, 7])));
CREATE INDEX holdfast_webhooks_by_origin ON public.holdfast_webhooks USING btree (agent, origin, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_webhooks_due ON public.holdfast_webhooks USING btree (agent, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_words_by_word ON public.holdfast_words USING gin (words) WITH (fastupdate=off);
CREATE TRIGGER holdfast_agents_revised AFTER INSERT OR DELETE OR UPDATE OF record ON public.holdfast_agents FOR EACH ROW EXECUTE FUNCTION public.holdfast_revise();
CREATE TRIGGER holdfast_tasks_deleted AFTER DELETE ON public.holdfast_heads REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION public.holdfast_cascade();
