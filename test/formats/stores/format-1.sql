SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.holdfast_cascade() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
  BEGIN
    DELETE FROM holdfast_log WHERE task_id = ANY (ARRAY(SELECT id FROM gone));
    DELETE FROM holdfast_webhooks WHERE task_id = ANY (ARRAY(SELECT id FROM gone));
    WITH lost AS (
    SELECT agent, caller, tenant, span, CAST(status_at AS bigint) >> span AS period, state, sum(tasks) AS tasks
    FROM (SELECT *, -1 AS tasks FROM gone) AS moves CROSS JOIN (SELECT 12 AS span UNION ALL SELECT 18 AS span UNION ALL SELECT 24 AS span UNION ALL SELECT 30 AS span UNION ALL SELECT 62 AS span) AS spans
    WHERE state >= 3 AND length(caller) > 0 AND (state IN (3, 4, 5, 7)) = (span <> 62) GROUP BY 1, 2, 3, 4, 5, 6
    ), held AS MATERIALIZED (
      -- By key, as a commit locks them. A deadlock would hold up all the writes of a replica for a second.
      SELECT locked.* FROM (SELECT DISTINCT agent, caller, tenant, span, period FROM lost ORDER BY 1, 2, 3, 4, 5) AS p,
      LATERAL (
        SELECT agent, caller, tenant, span, period, state, slot FROM holdfast_tallies
        WHERE (agent, caller, tenant, span, period) = (p.agent, p.caller, p.tenant, p.span, p.period)
        ORDER BY state, slot FOR UPDATE
      ) AS locked
    ), slots AS (
      DELETE FROM holdfast_tallies WHERE (agent, caller, tenant, span, period, state, slot) IN (SELECT * FROM held) RETURNING agent, caller, tenant, span, period, state, tasks
    )
    INSERT INTO holdfast_tallies AS t (agent, caller, tenant, span, period, state, slot, tasks)
    SELECT agent, caller, tenant, span, period, state, -1, sum(tasks) FROM (SELECT * FROM slots UNION ALL SELECT * FROM lost) AS moves
    GROUP BY agent, caller, tenant, span, period, state HAVING sum(tasks) <> 0 ORDER BY agent, caller, tenant, span, period, state
    ON CONFLICT (agent, caller, tenant, span, period, state, slot) DO UPDATE SET tasks = t.tasks + excluded.tasks;
    RETURN NULL;
  END $$;
CREATE FUNCTION public.holdfast_commit(existing text[], batch json) RETURNS TABLE(place integer, new_position integer, new_fence integer, new_hooked integer)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
  DECLARE
    clock double precision := floor(date_part('epoch', now()) * 1000);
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
        AND (c.if_due IS NULL OR t.due_at <= clock) AND (c.if_open IS NULL OR NOT t.state IN (3, 4, 5, 7))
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
    ), moves (agent, caller, tenant, state, status_at, tasks) AS (
      SELECT its_agent, its_caller, its_tenant, state, status_at, 1 FROM applied
      UNION ALL
      SELECT its_agent, its_caller, its_tenant, old_state, old_status_at, -1 FROM applied WHERE state IS NOT NULL
    ), tallied AS (
    INSERT INTO holdfast_tallies AS t (agent, caller, tenant, span, period, state, slot, tasks)
    SELECT agent, caller, tenant, span, period, state, pg_backend_pid() % 16, tasks FROM (
    SELECT agent, caller, tenant, span, CAST(status_at AS bigint) >> span AS period, state, sum(tasks) AS tasks
    FROM moves CROSS JOIN (SELECT 12 AS span UNION ALL SELECT 18 AS span UNION ALL SELECT 24 AS span UNION ALL SELECT 30 AS span UNION ALL SELECT 62 AS span) AS spans
    WHERE state >= 3 AND length(caller) > 0 AND (state IN (3, 4, 5, 7)) = (span <> 62) GROUP BY 1, 2, 3, 4, 5, 6) AS sums WHERE tasks <> 0 ORDER BY agent, caller, tenant, span, period, state
    ON CONFLICT (agent, caller, tenant, span, period, state, slot) DO UPDATE SET tasks = t.tasks + excluded.tasks
    )
    SELECT ordinality::integer - 1, position, fence, hooked FROM applied;
  END $$;
CREATE FUNCTION public.holdfast_revise() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
CREATE TABLE public.holdfast_log (
    task_id text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    outline text NOT NULL,
    bulk text NOT NULL
);
CREATE TABLE public.holdfast_migrations (
    format integer NOT NULL
);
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
CREATE TABLE public.holdfast_settings (
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE public.holdfast_tallies (
    agent text NOT NULL COLLATE pg_catalog."C",
    caller text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    span integer NOT NULL,
    period bigint NOT NULL,
    state integer NOT NULL,
    slot integer NOT NULL,
    tasks bigint NOT NULL
);
CREATE TABLE public.holdfast_tasks (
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
    spelling text
)
WITH (autovacuum_vacuum_scale_factor='0.02');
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
INSERT INTO public.holdfast_agents VALUES ('billing', '["bearer","ada"]', 1, 221845392000000, '{"url":"http://billing.test:36387/card.json","publisher":"#E6nZW5XV9ZiRsEyPZfOrME","card":{"name":"Billing","description":"Handles refunds","version":"1.0.0","supportedInterfaces":[{"url":"https://billing.test/a2a","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],"capabilities":{},"defaultInputModes":["text/plain"],"defaultOutputModes":["text/plain"],"skills":[{"id":"refund","name":"Refund","description":"Pays back","tags":["money"]}]},"endpoints":["billing.test:443/a2a "],"signature":"absent","alive":true,"createdAt":1798899182968,"updatedAt":1798899182968}', '["billing","handles refunds","refund money","pays back",""]');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e803-7000-bfe3-da694ebd5bac', 2, '{"turn":{"message":{"messageId":"first","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","taskId":"016f5e66-e803-7000-bfe3-da694ebd5bac"},"at":"2020-01-01T00:00:00.004Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.004Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e803-7000-bfe3-da694ebd5bac', 4, '0,{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.019Z"}}', '{"artifact":{"artifactId":"016f5e66-e813-7000-a12b-c14216630e72","parts":[{"text":"Größe 🌍"},{"data":{"total":42,"note":null}},{"raw":"AAEC/w=="}]},"lastChunk":true}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e817-7001-bb41-a5e963599046', 2, '{"turn":{"message":{"messageId":"46db452a-80c4-47e4-a07f-4c5b871a283e","role":"ROLE_USER","parts":[{"text":"failed"}],"contextId":"016f5e66-e817-7000-9069-a6256730707a","taskId":"016f5e66-e817-7001-bb41-a5e963599046"},"at":"2020-01-01T00:00:00.023Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.023Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e817-7001-bb41-a5e963599046', 3, '{"status":{"state":"TASK_STATE_FAILED","message":{"messageId":"016f5e66-e81b-7000-8b2e-be4afe98ed6c","contextId":"016f5e66-e817-7000-9069-a6256730707a","taskId":"016f5e66-e817-7001-bb41-a5e963599046","role":"ROLE_AGENT","parts":[{"text":"Out of stock"}]},"timestamp":"2020-01-01T00:00:00.027Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e81e-7001-8c47-4294c1ae65ad', 2, '{"turn":{"message":{"messageId":"584f0930-ecfd-4224-a681-0bfa0d033d1a","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e81e-7000-bfd7-9fc2be56ef15","taskId":"016f5e66-e81e-7001-8c47-4294c1ae65ad"},"at":"2020-01-01T00:00:00.030Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.030Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e81e-7001-8c47-4294c1ae65ad', 3, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e821-7000-8c57-efbcb1e34a4e","contextId":"016f5e66-e81e-7000-bfd7-9fc2be56ef15","taskId":"016f5e66-e81e-7001-8c47-4294c1ae65ad","role":"ROLE_AGENT","parts":[{"text":"Which colour?"}]},"timestamp":"2020-01-01T00:00:00.033Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e823-7001-bf20-1ca9599c1c18', 2, '{"turn":{"message":{"messageId":"20902e2c-72bc-4a7d-9172-6b4349287558","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e823-7000-b51f-cca9dc76fe24","taskId":"016f5e66-e823-7001-bf20-1ca9599c1c18"},"at":"2020-01-01T00:00:00.035Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.035Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e827-7001-bb05-edaf0d8310ac', 2, '{"turn":{"message":{"messageId":"d4a7682b-cefd-4c67-8bea-d6a9351eae7a","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"016f5e66-e827-7000-b14a-f21d725436cc","taskId":"016f5e66-e827-7001-bb05-edaf0d8310ac"},"at":"2020-01-01T00:00:00.039Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.039Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e827-7001-bb05-edaf0d8310ac', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800051,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e827-7001-bb05-edaf0d8310ac', 6, '0,0,0', '{"artifact":{"artifactId":"61f9f413-a5e7-8b0a-833b-81b3f5ca006b","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"61f9f413-a5e7-8b0a-833b-81b3f5ca006b","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800054,"took":0,"value":{"artifactId":"61f9f413-a5e7-8b0a-833b-81b3f5ca006b"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e827-7001-bb05-edaf0d8310ac', 8, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e83a-7000-952f-55bac5a17564","contextId":"016f5e66-e827-7000-b14a-f21d725436cc","taskId":"016f5e66-e827-7001-bb05-edaf0d8310ac","role":"ROLE_AGENT","parts":[{"text":"7a2084b8-6523-8e02-8f0f-2422986f107f"}]},"timestamp":"2020-01-01T00:00:00.058Z"},"mark":"step:order#1 progress#1"},0', '{"outcome":{"key":"step:order#1","at":1577836800058,"took":0,"value":"7a2084b8-6523-8e02-8f0f-2422986f107f"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e827-7001-bb05-edaf0d8310ac', 10, '0,{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.061Z"}}', '{"artifact":{"artifactId":"1101c4ad-b744-8c4a-8f19-55b46f4be6ff","parts":[{"data":{"quote":"recorded","answer":"","key":"7a2084b8-6523-8e02-8f0f-2422986f107f"}}]},"lastChunk":true}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e842-7001-b820-7e3cb875dbc3', 2, '{"turn":{"message":{"messageId":"3e276421-9561-433f-b37c-763db51e736f","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e842-7000-8c04-fa025ce9b2c4","taskId":"016f5e66-e842-7001-b820-7e3cb875dbc3"},"at":"2020-01-01T00:00:00.066Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.066Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e842-7001-b820-7e3cb875dbc3', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800076,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e842-7001-b820-7e3cb875dbc3', 6, '0,0,0', '{"artifact":{"artifactId":"521d68f0-f970-8a23-8c5a-50625721326d","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"521d68f0-f970-8a23-8c5a-50625721326d","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800079,"took":0,"value":{"artifactId":"521d68f0-f970-8a23-8c5a-50625721326d"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e842-7001-b820-7e3cb875dbc3', 7, '{"wait":{"key":"ask#1","asked":"R4lR3BM9JLkmOAlY_zGLA-"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e842-7001-b820-7e3cb875dbc3', 8, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e850-7000-9cec-9b9ff3575497","contextId":"016f5e66-e842-7000-8c04-fa025ce9b2c4","taskId":"016f5e66-e842-7001-b820-7e3cb875dbc3","role":"ROLE_AGENT","parts":[{"text":"Approve?"}]},"timestamp":"2020-01-01T00:00:00.080Z"},"awaits":"ask#1"}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e851-7001-83ac-aba2e6b0cc63', 2, '{"turn":{"message":{"messageId":"5f200d2d-1a6a-48b5-85e7-234fb614e734","role":"ROLE_USER","parts":[{"text":"unpaid"}],"contextId":"016f5e66-e851-7000-85c6-fa3c4752e9e6","taskId":"016f5e66-e851-7001-83ac-aba2e6b0cc63"},"at":"2020-01-01T00:00:00.081Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.081Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e851-7001-83ac-aba2e6b0cc63', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800082,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e851-7001-83ac-aba2e6b0cc63', 6, '0,0,0', '{"artifact":{"artifactId":"b22d6fd9-d066-8474-84bb-5940f6442027","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"b22d6fd9-d066-8474-84bb-5940f6442027","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800087,"took":0,"value":{"artifactId":"b22d6fd9-d066-8474-84bb-5940f6442027"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e851-7001-83ac-aba2e6b0cc63', 7, '{"wait":{"key":"waitFor:paid#1","name":"paid"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e85f-7001-bbd0-778b21f6efd1', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800097,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e85f-7001-bbd0-778b21f6efd1', 2, '{"turn":{"message":{"messageId":"5c1d13a7-8c3c-4bd4-b98b-5135e234c644","role":"ROLE_USER","parts":[{"text":"sleeping"}],"contextId":"016f5e66-e85f-7000-8376-c6744685457d","taskId":"016f5e66-e85f-7001-bbd0-778b21f6efd1"},"at":"2020-01-01T00:00:00.096Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.096Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e85f-7001-bbd0-778b21f6efd1', 6, '0,0,0', '{"artifact":{"artifactId":"0bf963d5-8e51-868c-823f-2a8438566df3","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"0bf963d5-8e51-868c-823f-2a8438566df3","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800099,"took":1,"value":{"artifactId":"0bf963d5-8e51-868c-823f-2a8438566df3"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e85f-7001-bbd0-778b21f6efd1', 7, '{"wait":{"key":"sleep#1","until":1577840400099}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e86e-7001-a7d7-8aaaefe981bc', 2, '{"turn":{"message":{"messageId":"fa025ad5-aa93-4c54-a911-40461869ee39","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e86e-7000-a62d-6d75852c4c51","taskId":"016f5e66-e86e-7001-a7d7-8aaaefe981bc"},"at":"2020-01-01T00:00:00.110Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.110Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e86e-7001-a7d7-8aaaefe981bc', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800111,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e86e-7001-a7d7-8aaaefe981bc', 6, '0,0,0', '{"artifact":{"artifactId":"4b20767a-ca45-85ad-8c17-3864a5b017be","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"4b20767a-ca45-85ad-8c17-3864a5b017be","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800112,"took":1,"value":{"artifactId":"4b20767a-ca45-85ad-8c17-3864a5b017be"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e86e-7001-a7d7-8aaaefe981bc', 7, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e870-7000-a4ac-a0f8cb060de4","contextId":"016f5e66-e86e-7000-a62d-6d75852c4c51","taskId":"016f5e66-e86e-7001-a7d7-8aaaefe981bc","role":"ROLE_AGENT","parts":[{"text":"567519ed-f748-8407-884d-a83ff5838d18"}]},"timestamp":"2020-01-01T00:00:00.112Z"},"mark":"step:order#1 progress#1"}', '');
INSERT INTO public.holdfast_migrations VALUES (1);
INSERT INTO public.holdfast_receipts VALUES ('qbMDzXtBUcBxzXMJq3bxFC', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e803-7000-bfe3-da694ebd5bac');
INSERT INTO public.holdfast_receipts VALUES ('uuAEJDT83if7Wz5DjPFQ2D', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e817-7001-bb41-a5e963599046');
INSERT INTO public.holdfast_receipts VALUES ('EVBU5SQmZAUqS90M-2l6hw', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e81e-7001-8c47-4294c1ae65ad');
INSERT INTO public.holdfast_receipts VALUES ('HY8NV-dLrN8jy70YQGrqRJ', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e823-7001-bf20-1ca9599c1c18');
INSERT INTO public.holdfast_receipts VALUES ('joCGSqUZO0xksRpK9UY38g', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e827-7001-bb05-edaf0d8310ac');
INSERT INTO public.holdfast_receipts VALUES ('cbum_m_BJSEnVqNt-ekt46', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e842-7001-b820-7e3cb875dbc3');
INSERT INTO public.holdfast_receipts VALUES ('QzAexs_QSpR3X7Q8JD4s7W', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e851-7001-83ac-aba2e6b0cc63');
INSERT INTO public.holdfast_receipts VALUES ('3prUHJBcv67Kqk2W2r8K-F', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e85f-7001-bbd0-778b21f6efd1');
INSERT INTO public.holdfast_receipts VALUES ('03kO5vgLwDMu9PR4ip6oec', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e86e-7001-a7d7-8aaaefe981bc');
INSERT INTO public.holdfast_registry VALUES (1);
INSERT INTO public.holdfast_settings VALUES ('webhook-keys "plain"', '[{"key":{"kty":"EC","x":"ZG0cQvJbgOlwg47MLKo977-LOQ5wzka-lbKYmE4YQmE","y":"wtpPB1sDWe3IE_Rv2XBZ812pKgsANs7p_R82CzMOZi8","crv":"P-256","d":"2vE-keKAhRzonACqzE0jBrWy0uAi6H98wUwR7od_K3I","alg":"ES256","kid":"1bcfc574-5df1-4adb-aada-5cfce08f9f8a"},"from":0},{"key":{"kty":"EC","x":"mk-K4LLMOu-8Y5ulFMePy8HWyWZQN0_EdEoeD9jHYis","y":"IGfdzDEGgoNSG9TzbCa4UF3rk6EGXSfhKH4F2408fck","crv":"P-256","d":"jnnpVrLMMFk_mZBPYdf3YemaOXGSGXrO1kN-c1g9FQI","alg":"ES256","kid":"ccdf8406-73ba-4527-8659-30f38b6f5659"},"from":1577837400114}]');
INSERT INTO public.holdfast_settings VALUES ('what the receiver knows', '{"keys":[{"kty":"EC","x":"ZG0cQvJbgOlwg47MLKo977-LOQ5wzka-lbKYmE4YQmE","y":"wtpPB1sDWe3IE_Rv2XBZ812pKgsANs7p_R82CzMOZi8","crv":"P-256","alg":"ES256","kid":"1bcfc574-5df1-4adb-aada-5cfce08f9f8a","use":"sig"},{"kty":"EC","x":"mk-K4LLMOu-8Y5ulFMePy8HWyWZQN0_EdEoeD9jHYis","y":"IGfdzDEGgoNSG9TzbCa4UF3rk6EGXSfhKH4F2408fck","crv":"P-256","alg":"ES256","kid":"ccdf8406-73ba-4527-8659-30f38b6f5659","use":"sig"}],"id":"ceb4d7aa-36fb-873c-84ba-5441d14c114d"}');
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 12, 385214062, 3, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 18, 6018969, 3, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 24, 94046, 3, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 30, 1469, 3, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 12, 385214062, 4, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 18, 6018969, 4, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 24, 94046, 4, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 30, 1469, 4, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 62, 0, 6, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 12, 385214062, 3, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 18, 6018969, 3, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 24, 94046, 3, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 30, 1469, 3, 6, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 62, 0, 6, 12, 1);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e803-7000-bfe3-da694ebd5bac', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '#pf1PMG1O27-UJoGGaYpI2Q641KLo0odZ3SynRs8pOEQ', 3, 1577836800019, 4, 2, 0, NULL, 1, '["\"acme\"","[\"bearer\",\"ada\",null,\"acme\"]","Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"]');
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e817-7001-bb41-a5e963599046', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e817-7000-9069-a6256730707a', 4, 1577836800027, 3, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e81e-7001-8c47-4294c1ae65ad', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e81e-7000-bfd7-9fc2be56ef15', 6, 1577836800033, 3, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e827-7001-bb05-edaf0d8310ac', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e827-7000-b14a-f21d725436cc', 3, 1577836800061, 10, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e842-7001-b820-7e3cb875dbc3', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e842-7000-8c04-fa025ce9b2c4', 6, 1577836800080, 8, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e851-7001-83ac-aba2e6b0cc63', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e851-7000-85c6-fa3c4752e9e6', 2, 1577836800081, 7, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e823-7001-bf20-1ca9599c1c18', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e823-7000-b51f-cca9dc76fe24', 2, 1577836800035, 2, 1, 1, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e85f-7001-bbd0-778b21f6efd1', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e85f-7000-8376-c6744685457d', 2, 1577836800096, 7, 2, 0, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e86e-7001-a7d7-8aaaefe981bc', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e86e-7000-a62d-6d75852c4c51', 2, 1577836800112, 7, 1, 1, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_webhooks VALUES ('016f5e66-e803-7000-bfe3-da694ebd5bac', '27d22c52-ecc5-8c00-80cd-1abcc6ca46f1', 'plain', 0, 3, 1, 1577836800066, 1577836800000, 'https://hooks.test', '{"id":"27d22c52-ecc5-8c00-80cd-1abcc6ca46f1","taskId":"016f5e66-e803-7000-bfe3-da694ebd5bac","url":"https://hooks.test/a2a","token":"made up"}', NULL);
INSERT INTO public.holdfast_words VALUES (4096, '''bill''');
INSERT INTO public.holdfast_words VALUES (4097, '''handl'' ''refund''');
INSERT INTO public.holdfast_words VALUES (4098, '''money'' ''refund''');
INSERT INTO public.holdfast_words VALUES (4099, '''back'' ''pay''');
ALTER TABLE ONLY public.holdfast_agents
    ADD CONSTRAINT holdfast_agents_pkey PRIMARY KEY (slug);
ALTER TABLE ONLY public.holdfast_log
    ADD CONSTRAINT holdfast_log_pkey PRIMARY KEY (task_id, "position");
ALTER TABLE ONLY public.holdfast_migrations
    ADD CONSTRAINT holdfast_migrations_pkey PRIMARY KEY (format);
ALTER TABLE ONLY public.holdfast_receipts
    ADD CONSTRAINT holdfast_receipts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.holdfast_settings
    ADD CONSTRAINT holdfast_settings_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.holdfast_tallies
    ADD CONSTRAINT holdfast_tallies_pkey PRIMARY KEY (agent, caller, tenant, span, period, state, slot);
ALTER TABLE ONLY public.holdfast_tasks
    ADD CONSTRAINT holdfast_tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.holdfast_webhooks
    ADD CONSTRAINT holdfast_webhooks_pkey PRIMARY KEY (task_id, id);
ALTER TABLE ONLY public.holdfast_words
    ADD CONSTRAINT holdfast_words_pkey PRIMARY KEY (id);
CREATE INDEX holdfast_agents_by_revision ON public.holdfast_agents USING btree (revision);
CREATE INDEX holdfast_agents_due ON public.holdfast_agents USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_receipts_by_caller ON public.holdfast_receipts USING btree (agent, caller) WHERE (length(caller) > 0);
CREATE INDEX holdfast_receipts_by_expiry ON public.holdfast_receipts USING btree (expires_at);
CREATE INDEX holdfast_tasks_by_context ON public.holdfast_tasks USING btree (context, agent, caller, tenant, status_at, id);
CREATE INDEX holdfast_tasks_by_owner ON public.holdfast_tasks USING btree (agent, caller, tenant, status_at, id, state) WHERE ((state >= 3) AND (length(caller) > 0));
CREATE INDEX holdfast_tasks_by_state ON public.holdfast_tasks USING btree (state, agent, caller, tenant, status_at, id) WHERE (state <> 3);
CREATE INDEX holdfast_tasks_due ON public.holdfast_tasks USING btree (agent, leased, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_tasks_finished ON public.holdfast_tasks USING btree (agent, status_at) WHERE (state = ANY (ARRAY[3, 4, 5, 7]));
CREATE INDEX holdfast_webhooks_by_origin ON public.holdfast_webhooks USING btree (agent, origin, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_webhooks_due ON public.holdfast_webhooks USING btree (agent, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_words_by_word ON public.holdfast_words USING gin (words) WITH (fastupdate=off);
CREATE TRIGGER holdfast_agents_revised AFTER INSERT OR DELETE OR UPDATE OF record ON public.holdfast_agents FOR EACH ROW EXECUTE FUNCTION public.holdfast_revise();
CREATE TRIGGER holdfast_tasks_deleted AFTER DELETE ON public.holdfast_tasks REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION public.holdfast_cascade();
