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
    WITH lost (agent, caller, tenant, span, period, state, tasks) AS (
      SELECT agent, caller, tenant, span, CAST(status_at AS bigint) >> span, state, -count(*) FILTER (WHERE CASE span WHEN 62 THEN state IN (6, 8) ELSE state IN (3, 4, 5, 7) END)
      FROM gone, (SELECT 12 AS span UNION ALL SELECT 20 AS span UNION ALL SELECT 28 AS span UNION ALL SELECT 62 AS span) AS spans WHERE length(caller) > 0 GROUP BY 1, 2, 3, 4, 5, 6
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
    ), tallied AS (
      INSERT INTO holdfast_tallies AS t (agent, caller, tenant, span, period, state, slot, tasks)
      SELECT agent, caller, tenant, span, CAST(status_at AS bigint) >> span, state, pg_backend_pid() % 16, sum(tasks) FROM (
        SELECT its_agent, its_caller, its_tenant, state, status_at, 1 FROM applied
        UNION ALL
        SELECT its_agent, its_caller, its_tenant, old_state, old_status_at, -1 FROM applied WHERE state IS NOT NULL
      ) AS moves (agent, caller, tenant, state, status_at, tasks), (SELECT 12 AS span UNION ALL SELECT 20 AS span UNION ALL SELECT 28 AS span UNION ALL SELECT 62 AS span) AS spans
      WHERE length(caller) > 0 AND CASE span WHEN 62 THEN state IN (6, 8) ELSE state IN (3, 4, 5, 7) END GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3, 4, 5, 6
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
INSERT INTO public.holdfast_agents VALUES ('billing', '["bearer","ada"]', 1, 221845392000000, '{"url":"http://billing.test:43185/card.json","publisher":"#E6nZW5XV9ZiRsEyPZfOrME","card":{"name":"Billing","description":"Handles refunds","version":"1.0.0","supportedInterfaces":[{"url":"https://billing.test/a2a","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],"capabilities":{},"defaultInputModes":["text/plain"],"defaultOutputModes":["text/plain"],"skills":[{"id":"refund","name":"Refund","description":"Pays back","tags":["money"]}]},"endpoints":["billing.test:443/a2a "],"signature":"absent","alive":true,"createdAt":1798892649739,"updatedAt":1798892649739}', '["billing","handles refunds","refund money","pays back",""]');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e803-7000-b810-90173980279e', 2, '{"turn":{"message":{"messageId":"first","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","taskId":"016f5e66-e803-7000-b810-90173980279e"},"at":"2020-01-01T00:00:00.003Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.003Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e803-7000-b810-90173980279e', 4, '0,{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.046Z"}}', '{"artifact":{"artifactId":"016f5e66-e82e-7000-9fc5-9210767516a7","parts":[{"text":"Größe 🌍"},{"data":{"total":42,"note":null}},{"raw":"AAEC/w=="}]},"lastChunk":true}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e845-7001-897b-5cd18d6e3690', 2, '{"turn":{"message":{"messageId":"7925260c-ad2c-4bb3-a5ab-db47a5f06786","role":"ROLE_USER","parts":[{"text":"failed"}],"contextId":"016f5e66-e845-7000-a4e9-341f3afb68e2","taskId":"016f5e66-e845-7001-897b-5cd18d6e3690"},"at":"2020-01-01T00:00:00.069Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.069Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e845-7001-897b-5cd18d6e3690', 3, '{"status":{"state":"TASK_STATE_FAILED","message":{"messageId":"016f5e66-e857-7000-82a5-116950d336ea","contextId":"016f5e66-e845-7000-a4e9-341f3afb68e2","taskId":"016f5e66-e845-7001-897b-5cd18d6e3690","role":"ROLE_AGENT","parts":[{"text":"Out of stock"}]},"timestamp":"2020-01-01T00:00:00.087Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e85a-7001-9c46-31da7c844010', 2, '{"turn":{"message":{"messageId":"df9f5ea4-6641-4cdd-9e60-784789f0a6aa","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e85a-7000-9a04-f6d5aaa7f2cb","taskId":"016f5e66-e85a-7001-9c46-31da7c844010"},"at":"2020-01-01T00:00:00.090Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.091Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e85a-7001-9c46-31da7c844010', 3, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e860-7000-9147-9e34e6ced4b1","contextId":"016f5e66-e85a-7000-9a04-f6d5aaa7f2cb","taskId":"016f5e66-e85a-7001-9c46-31da7c844010","role":"ROLE_AGENT","parts":[{"text":"Which colour?"}]},"timestamp":"2020-01-01T00:00:00.096Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e865-7001-ac0f-2f79b665295e', 2, '{"turn":{"message":{"messageId":"88fb4b89-617b-43cb-9ba1-51902ac6e5ef","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e865-7000-bfc8-09e2e7e02368","taskId":"016f5e66-e865-7001-ac0f-2f79b665295e"},"at":"2020-01-01T00:00:00.101Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.101Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e86b-7001-83ed-9b0d9ea78011', 2, '{"turn":{"message":{"messageId":"047b5bed-fc36-4c1d-ba06-27a2b0678285","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"016f5e66-e86b-7000-bb60-0a566638a5b6","taskId":"016f5e66-e86b-7001-83ed-9b0d9ea78011"},"at":"2020-01-01T00:00:00.107Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.107Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e86b-7001-83ed-9b0d9ea78011', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800113,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e86b-7001-83ed-9b0d9ea78011', 6, '0,0,0', '{"artifact":{"artifactId":"d50780fd-3efe-86f5-825a-e345525da8ed","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"d50780fd-3efe-86f5-825a-e345525da8ed","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800180,"took":0,"value":{"artifactId":"d50780fd-3efe-86f5-825a-e345525da8ed"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e86b-7001-83ed-9b0d9ea78011', 8, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e8b8-7000-9d62-990ec515b5f3","contextId":"016f5e66-e86b-7000-bb60-0a566638a5b6","taskId":"016f5e66-e86b-7001-83ed-9b0d9ea78011","role":"ROLE_AGENT","parts":[{"text":"6cacfeb4-6575-8b91-8ebf-187df54e82c5"}]},"timestamp":"2020-01-01T00:00:00.184Z"},"mark":"step:order#1 progress#1"},0', '{"outcome":{"key":"step:order#1","at":1577836800185,"took":1,"value":"6cacfeb4-6575-8b91-8ebf-187df54e82c5"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e86b-7001-83ed-9b0d9ea78011', 10, '0,{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.189Z"}}', '{"artifact":{"artifactId":"8c1cd5b0-bdf1-845e-89e2-e28ab6a602e4","parts":[{"data":{"quote":"recorded","answer":"","key":"6cacfeb4-6575-8b91-8ebf-187df54e82c5"}}]},"lastChunk":true}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8be-7001-bdc2-7cc73de2059d', 2, '{"turn":{"message":{"messageId":"93f19add-14d7-4223-add9-f1fef50600ae","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e8be-7000-813d-d28ab73813a0","taskId":"016f5e66-e8be-7001-bdc2-7cc73de2059d"},"at":"2020-01-01T00:00:00.190Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.190Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8be-7001-bdc2-7cc73de2059d', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800192,"took":1,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8be-7001-bdc2-7cc73de2059d', 6, '0,0,0', '{"artifact":{"artifactId":"70ad04c2-8e16-8d6f-8a52-909d0b15d2cc","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"70ad04c2-8e16-8d6f-8a52-909d0b15d2cc","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800193,"took":0,"value":{"artifactId":"70ad04c2-8e16-8d6f-8a52-909d0b15d2cc"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8be-7001-bdc2-7cc73de2059d', 7, '{"wait":{"key":"ask#1","asked":"R4lR3BM9JLkmOAlY_zGLA-"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8be-7001-bdc2-7cc73de2059d', 8, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e8c2-7000-830b-f1967dd9ba01","contextId":"016f5e66-e8be-7000-813d-d28ab73813a0","taskId":"016f5e66-e8be-7001-bdc2-7cc73de2059d","role":"ROLE_AGENT","parts":[{"text":"Approve?"}]},"timestamp":"2020-01-01T00:00:00.194Z"},"awaits":"ask#1"}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8c3-7001-b7f5-938636ada598', 2, '{"turn":{"message":{"messageId":"0550d0be-b16c-4d78-8e1f-9b20b95ce9b0","role":"ROLE_USER","parts":[{"text":"unpaid"}],"contextId":"016f5e66-e8c3-7000-9b59-7d6f4bfcfa71","taskId":"016f5e66-e8c3-7001-b7f5-938636ada598"},"at":"2020-01-01T00:00:00.195Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.195Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8c3-7001-b7f5-938636ada598', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800197,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8c3-7001-b7f5-938636ada598', 6, '0,0,0', '{"artifact":{"artifactId":"d4cb8170-060d-831f-8ffa-7d7aeca1ed15","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"d4cb8170-060d-831f-8ffa-7d7aeca1ed15","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800208,"took":0,"value":{"artifactId":"d4cb8170-060d-831f-8ffa-7d7aeca1ed15"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8c3-7001-b7f5-938636ada598', 7, '{"wait":{"key":"waitFor:paid#1","name":"paid"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8e0-7001-ac5a-54f228879f72', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800231,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8e0-7001-ac5a-54f228879f72', 2, '{"turn":{"message":{"messageId":"7f3c0299-927a-40a3-a29a-2a31e9fec955","role":"ROLE_USER","parts":[{"text":"sleeping"}],"contextId":"016f5e66-e8e0-7000-90f7-ada0198c90b7","taskId":"016f5e66-e8e0-7001-ac5a-54f228879f72"},"at":"2020-01-01T00:00:00.224Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.224Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8e0-7001-ac5a-54f228879f72', 6, '0,0,0', '{"artifact":{"artifactId":"a471b0cd-db39-8abb-8d58-1d9c94fecb6d","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"a471b0cd-db39-8abb-8d58-1d9c94fecb6d","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800235,"took":1,"value":{"artifactId":"a471b0cd-db39-8abb-8d58-1d9c94fecb6d"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8e0-7001-ac5a-54f228879f72', 7, '{"wait":{"key":"sleep#1","until":1577840400238}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8f5-7001-876c-97c5180d7cee', 2, '{"turn":{"message":{"messageId":"e1aeeaa3-2eaf-4835-8d22-7724b9ee53be","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e8f5-7000-9e83-f1a3f55189ae","taskId":"016f5e66-e8f5-7001-876c-97c5180d7cee"},"at":"2020-01-01T00:00:00.245Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.245Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8f5-7001-876c-97c5180d7cee', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800247,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8f5-7001-876c-97c5180d7cee', 6, '0,0,0', '{"artifact":{"artifactId":"a13e274a-a1f9-80fe-81a5-7b4985ca3f7a","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"a13e274a-a1f9-80fe-81a5-7b4985ca3f7a","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800249,"took":0,"value":{"artifactId":"a13e274a-a1f9-80fe-81a5-7b4985ca3f7a"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e8f5-7001-876c-97c5180d7cee', 7, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e8fa-7000-ac6a-d70629f67963","contextId":"016f5e66-e8f5-7000-9e83-f1a3f55189ae","taskId":"016f5e66-e8f5-7001-876c-97c5180d7cee","role":"ROLE_AGENT","parts":[{"text":"c5b09a39-8e36-831e-878c-185c0a34a167"}]},"timestamp":"2020-01-01T00:00:00.250Z"},"mark":"step:order#1 progress#1"}', '');
INSERT INTO public.holdfast_migrations VALUES (1);
INSERT INTO public.holdfast_receipts VALUES ('qbMDzXtBUcBxzXMJq3bxFC', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e803-7000-b810-90173980279e');
INSERT INTO public.holdfast_receipts VALUES ('tIDaBxM7fB4mMDeE1trViL', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e845-7001-897b-5cd18d6e3690');
INSERT INTO public.holdfast_receipts VALUES ('eCs3IFZEzfcry20NSZBvNM', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e85a-7001-9c46-31da7c844010');
INSERT INTO public.holdfast_receipts VALUES ('SBBnHE7-AlFk-8GHnWcWfF', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e865-7001-ac0f-2f79b665295e');
INSERT INTO public.holdfast_receipts VALUES ('ONtNLMVHWjtPAEMny2y2o7', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e86b-7001-83ed-9b0d9ea78011');
INSERT INTO public.holdfast_receipts VALUES ('vGgao2_JDs9e0TJjjONzJx', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e8be-7001-bdc2-7cc73de2059d');
INSERT INTO public.holdfast_receipts VALUES ('o5ADMw2lgTmVkTEzuG6HxV', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e8c3-7001-b7f5-938636ada598');
INSERT INTO public.holdfast_receipts VALUES ('WPju-Xpwn0f32zE93CFDx_', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e8e0-7001-ac5a-54f228879f72');
INSERT INTO public.holdfast_receipts VALUES ('9UoFcBjzUIDhVEYlCI9xBj', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e8f5-7001-876c-97c5180d7cee');
INSERT INTO public.holdfast_registry VALUES (1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 12, 385214062, 3, 3, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 20, 1504742, 3, 3, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 28, 5877, 3, 3, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 12, 385214062, 4, 3, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 20, 1504742, 4, 3, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 28, 5877, 4, 3, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 62, 0, 6, 3, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 12, 385214062, 3, 10, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 20, 1504742, 3, 10, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 28, 5877, 3, 10, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 62, 0, 6, 10, 1);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e803-7000-b810-90173980279e', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '#pf1PMG1O27-UJoGGaYpI2Q641KLo0odZ3SynRs8pOEQ', 3, 1577836800046, 4, 2, 0, NULL, 1, '["\"acme\"","[\"bearer\",\"ada\",null,\"acme\"]","Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"]');
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e845-7001-897b-5cd18d6e3690', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e845-7000-a4e9-341f3afb68e2', 4, 1577836800087, 3, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e85a-7001-9c46-31da7c844010', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e85a-7000-9a04-f6d5aaa7f2cb', 6, 1577836800096, 3, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e86b-7001-83ed-9b0d9ea78011', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e86b-7000-bb60-0a566638a5b6', 3, 1577836800189, 10, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e8be-7001-bdc2-7cc73de2059d', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e8be-7000-813d-d28ab73813a0', 6, 1577836800194, 8, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e8c3-7001-b7f5-938636ada598', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e8c3-7000-9b59-7d6f4bfcfa71', 2, 1577836800195, 7, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e865-7001-ac0f-2f79b665295e', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e865-7000-bfc8-09e2e7e02368', 2, 1577836800101, 2, 1, 1, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e8e0-7001-ac5a-54f228879f72', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e8e0-7000-90f7-ada0198c90b7', 2, 1577836800224, 7, 2, 0, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e8f5-7001-876c-97c5180d7cee', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e8f5-7000-9e83-f1a3f55189ae', 2, 1577836800250, 7, 1, 1, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_webhooks VALUES ('016f5e66-e803-7000-b810-90173980279e', 'fca94c03-b867-8bed-8f82-2d5f2509245e', 'plain', 0, 3, 1, 1577836800158, 1577836800000, 'https://hooks.test', '{"id":"fca94c03-b867-8bed-8f82-2d5f2509245e","taskId":"016f5e66-e803-7000-b810-90173980279e","url":"https://hooks.test/a2a","token":"made up"}', NULL);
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
CREATE INDEX holdfast_tasks_by_owner ON public.holdfast_tasks USING btree (agent, caller, tenant, status_at, id, state) WHERE (length(caller) > 0);
CREATE INDEX holdfast_tasks_by_state ON public.holdfast_tasks USING btree (state, agent, caller, tenant, status_at, id) WHERE (state <> 3);
CREATE INDEX holdfast_tasks_due ON public.holdfast_tasks USING btree (agent, leased, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_tasks_finished ON public.holdfast_tasks USING btree (agent, status_at) WHERE (state = ANY (ARRAY[3, 4, 5, 7]));
CREATE INDEX holdfast_webhooks_by_origin ON public.holdfast_webhooks USING btree (agent, origin, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_webhooks_due ON public.holdfast_webhooks USING btree (agent, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX holdfast_words_by_word ON public.holdfast_words USING gin (words) WITH (fastupdate=off);
CREATE TRIGGER holdfast_agents_revised AFTER INSERT OR DELETE OR UPDATE OF record ON public.holdfast_agents FOR EACH ROW EXECUTE FUNCTION public.holdfast_revise();
CREATE TRIGGER holdfast_tasks_deleted AFTER DELETE ON public.holdfast_tasks REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION public.holdfast_cascade();
