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
INSERT INTO public.holdfast_agents VALUES ('billing', '["bearer","ada"]', 1, 221845392000000, '{"url":"http://billing.test:36355/card.json","publisher":"#E6nZW5XV9ZiRsEyPZfOrME","card":{"name":"Billing","description":"Handles refunds","version":"1.0.0","supportedInterfaces":[{"url":"https://billing.test/a2a","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],"capabilities":{},"defaultInputModes":["text/plain"],"defaultOutputModes":["text/plain"],"skills":[{"id":"refund","name":"Refund","description":"Pays back","tags":["money"]}]},"endpoints":["billing.test:443/a2a "],"signature":"absent","alive":true,"createdAt":1798898410423,"updatedAt":1798898410423}', '["billing","handles refunds","refund money","pays back",""]');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e804-7000-aaad-11a7f57ed454', 2, '{"turn":{"message":{"messageId":"first","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","taskId":"016f5e66-e804-7000-aaad-11a7f57ed454"},"at":"2020-01-01T00:00:00.004Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.004Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e804-7000-aaad-11a7f57ed454', 4, '0,{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.014Z"}}', '{"artifact":{"artifactId":"016f5e66-e80e-7000-9897-ee40de763912","parts":[{"text":"Größe 🌍"},{"data":{"total":42,"note":null}},{"raw":"AAEC/w=="}]},"lastChunk":true}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e811-7001-9768-3a81dfd08a33', 2, '{"turn":{"message":{"messageId":"6fce0e23-25bf-4779-b783-b5e30c5a6ce3","role":"ROLE_USER","parts":[{"text":"failed"}],"contextId":"016f5e66-e811-7000-8504-1ecc7d82ba95","taskId":"016f5e66-e811-7001-9768-3a81dfd08a33"},"at":"2020-01-01T00:00:00.017Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.017Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e811-7001-9768-3a81dfd08a33', 3, '{"status":{"state":"TASK_STATE_FAILED","message":{"messageId":"016f5e66-e815-7000-8e87-c1149308a91f","contextId":"016f5e66-e811-7000-8504-1ecc7d82ba95","taskId":"016f5e66-e811-7001-9768-3a81dfd08a33","role":"ROLE_AGENT","parts":[{"text":"Out of stock"}]},"timestamp":"2020-01-01T00:00:00.021Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e818-7001-a3e9-dd670e32a2ff', 2, '{"turn":{"message":{"messageId":"2a5a7f00-7581-491e-9ad9-f17ef7eeba7b","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e818-7000-a6cd-18e98863f554","taskId":"016f5e66-e818-7001-a3e9-dd670e32a2ff"},"at":"2020-01-01T00:00:00.024Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.024Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e818-7001-a3e9-dd670e32a2ff', 3, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e81b-7000-8f5f-fde409eaac31","contextId":"016f5e66-e818-7000-a6cd-18e98863f554","taskId":"016f5e66-e818-7001-a3e9-dd670e32a2ff","role":"ROLE_AGENT","parts":[{"text":"Which colour?"}]},"timestamp":"2020-01-01T00:00:00.027Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e81f-7001-86ae-1b0dbc0ec8b5', 2, '{"turn":{"message":{"messageId":"163daf17-614c-4ba3-9230-618946c49fe1","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e81f-7000-919f-d0ad79477874","taskId":"016f5e66-e81f-7001-86ae-1b0dbc0ec8b5"},"at":"2020-01-01T00:00:00.031Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.031Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e822-7001-8b4b-739aa29d439f', 2, '{"turn":{"message":{"messageId":"7ed39b04-e3d4-45d5-9157-f9eea8dd5a96","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"016f5e66-e822-7000-a93e-ebaa78ed7275","taskId":"016f5e66-e822-7001-8b4b-739aa29d439f"},"at":"2020-01-01T00:00:00.034Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.034Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e822-7001-8b4b-739aa29d439f', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800038,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e822-7001-8b4b-739aa29d439f', 6, '0,0,0', '{"artifact":{"artifactId":"a52cfb09-058a-8301-8be1-8f921c7b27e4","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"a52cfb09-058a-8301-8be1-8f921c7b27e4","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800043,"took":0,"value":{"artifactId":"a52cfb09-058a-8301-8be1-8f921c7b27e4"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e822-7001-8b4b-739aa29d439f', 8, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e830-7000-bc7e-56d6f8775d56","contextId":"016f5e66-e822-7000-a93e-ebaa78ed7275","taskId":"016f5e66-e822-7001-8b4b-739aa29d439f","role":"ROLE_AGENT","parts":[{"text":"43f0d6b9-4df8-825e-8b62-d92ca7ad5210"}]},"timestamp":"2020-01-01T00:00:00.048Z"},"mark":"step:order#1 progress#1"},0', '{"outcome":{"key":"step:order#1","at":1577836800048,"took":0,"value":"43f0d6b9-4df8-825e-8b62-d92ca7ad5210"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e822-7001-8b4b-739aa29d439f', 10, '0,{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.053Z"}}', '{"artifact":{"artifactId":"10ad7d89-e3e8-86e0-8ed6-48657c52f541","parts":[{"data":{"quote":"recorded","answer":"","key":"43f0d6b9-4df8-825e-8b62-d92ca7ad5210"}}]},"lastChunk":true}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e837-7001-98a4-82129d5e05d5', 2, '{"turn":{"message":{"messageId":"8ed5b1db-22df-4d0c-a13a-3bbc1143da02","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e837-7000-aebf-ad9e78651d6e","taskId":"016f5e66-e837-7001-98a4-82129d5e05d5"},"at":"2020-01-01T00:00:00.055Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.055Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e837-7001-98a4-82129d5e05d5', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800058,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e837-7001-98a4-82129d5e05d5', 6, '0,0,0', '{"artifact":{"artifactId":"17386d57-8fea-8af1-8d0a-237529a6508a","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"17386d57-8fea-8af1-8d0a-237529a6508a","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800060,"took":0,"value":{"artifactId":"17386d57-8fea-8af1-8d0a-237529a6508a"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e837-7001-98a4-82129d5e05d5', 7, '{"wait":{"key":"ask#1","asked":"R4lR3BM9JLkmOAlY_zGLA-"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e837-7001-98a4-82129d5e05d5', 8, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e83f-7000-b9a5-e1979066e4ac","contextId":"016f5e66-e837-7000-aebf-ad9e78651d6e","taskId":"016f5e66-e837-7001-98a4-82129d5e05d5","role":"ROLE_AGENT","parts":[{"text":"Approve?"}]},"timestamp":"2020-01-01T00:00:00.063Z"},"awaits":"ask#1"}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e84e-7001-bf9e-fd607d81268a', 2, '{"turn":{"message":{"messageId":"288500c8-355b-4546-b521-3d32c2a8f5c9","role":"ROLE_USER","parts":[{"text":"unpaid"}],"contextId":"016f5e66-e84e-7000-b37f-84ca95e3bbc5","taskId":"016f5e66-e84e-7001-bf9e-fd607d81268a"},"at":"2020-01-01T00:00:00.078Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.078Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e84e-7001-bf9e-fd607d81268a', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800079,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e84e-7001-bf9e-fd607d81268a', 6, '0,0,0', '{"artifact":{"artifactId":"bf8edc82-c28a-8b05-8d61-f5da6fea4c3f","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"bf8edc82-c28a-8b05-8d61-f5da6fea4c3f","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800081,"took":0,"value":{"artifactId":"bf8edc82-c28a-8b05-8d61-f5da6fea4c3f"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e84e-7001-bf9e-fd607d81268a', 7, '{"wait":{"key":"waitFor:paid#1","name":"paid"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e87c-7001-befb-fe428eeff723', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800125,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e87c-7001-befb-fe428eeff723', 2, '{"turn":{"message":{"messageId":"1a1aa15b-c948-4723-b312-be54f9c4230c","role":"ROLE_USER","parts":[{"text":"sleeping"}],"contextId":"016f5e66-e87c-7000-8c63-56a8fe521749","taskId":"016f5e66-e87c-7001-befb-fe428eeff723"},"at":"2020-01-01T00:00:00.124Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.124Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e87c-7001-befb-fe428eeff723', 6, '0,0,0', '{"artifact":{"artifactId":"913d19af-e669-8a19-844a-84de06d095d7","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"913d19af-e669-8a19-844a-84de06d095d7","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800127,"took":0,"value":{"artifactId":"913d19af-e669-8a19-844a-84de06d095d7"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e87c-7001-befb-fe428eeff723', 7, '{"wait":{"key":"sleep#1","until":1577840400129}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e88a-7000-8873-3858b70611a5', 2, '{"turn":{"message":{"messageId":"166f5d90-b051-4727-81e9-2ce2a86e65c7","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e889-7000-9d32-27eed9db1cfa","taskId":"016f5e66-e88a-7000-8873-3858b70611a5"},"at":"2020-01-01T00:00:00.138Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.138Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e88a-7000-8873-3858b70611a5', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800141,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e88a-7000-8873-3858b70611a5', 6, '0,0,0', '{"artifact":{"artifactId":"3f098556-ae88-87dc-87eb-05e25ad8e2fc","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"3f098556-ae88-87dc-87eb-05e25ad8e2fc","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800146,"took":1,"value":{"artifactId":"3f098556-ae88-87dc-87eb-05e25ad8e2fc"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e88a-7000-8873-3858b70611a5', 7, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e896-7000-bd6f-63654280fec3","contextId":"016f5e66-e889-7000-9d32-27eed9db1cfa","taskId":"016f5e66-e88a-7000-8873-3858b70611a5","role":"ROLE_AGENT","parts":[{"text":"248cf1ee-d996-8acf-8d45-552dabdf1875"}]},"timestamp":"2020-01-01T00:00:00.150Z"},"mark":"step:order#1 progress#1"}', '');
INSERT INTO public.holdfast_migrations VALUES (1);
INSERT INTO public.holdfast_receipts VALUES ('qbMDzXtBUcBxzXMJq3bxFC', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e804-7000-aaad-11a7f57ed454');
INSERT INTO public.holdfast_receipts VALUES ('gtSCGD14JVMWdDrBMCrlLp', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e811-7001-9768-3a81dfd08a33');
INSERT INTO public.holdfast_receipts VALUES ('_FuhLKTVC5yhFaR9OF6UIg', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e818-7001-a3e9-dd670e32a2ff');
INSERT INTO public.holdfast_receipts VALUES ('m6RA4Z_62MzLZlrQRbKQdj', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e81f-7001-86ae-1b0dbc0ec8b5');
INSERT INTO public.holdfast_receipts VALUES ('b0j12OkVxToYGBJKc7houc', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e822-7001-8b4b-739aa29d439f');
INSERT INTO public.holdfast_receipts VALUES ('HL3tLC-BNd0Z_n-3SBnFOD', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e837-7001-98a4-82129d5e05d5');
INSERT INTO public.holdfast_receipts VALUES ('7Pp5utJwVjd4H2YjonewJb', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e84e-7001-bf9e-fd607d81268a');
INSERT INTO public.holdfast_receipts VALUES ('fWnoOHz5-HiuG1HkflaDbn', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e87c-7001-befb-fe428eeff723');
INSERT INTO public.holdfast_receipts VALUES ('Q3p4vyioTrLdw7Pc-s29zu', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e88a-7000-8873-3858b70611a5');
INSERT INTO public.holdfast_registry VALUES (1);
INSERT INTO public.holdfast_settings VALUES ('webhook-keys "plain"', '[{"key":{"kty":"EC","x":"iDJMBwwDUhbZgVaVKi1HU5w3PGV7rIrdytRB3Bulm3U","y":"BdqSO9frjCkxlHmW1nb3L6dAis87fuLdAOiudLXm-7Q","crv":"P-256","d":"NXQFHwbt-9cqXAiXhS1XDWB7X_52naMgtHjGDxI7rfM","alg":"ES256","kid":"78b85b4d-e460-47dd-ac31-49b44e9aa4e2"},"from":0},{"key":{"kty":"EC","x":"jFQR6O1wNl29u8zMovXyQwrHw7_hhsGZUqTOtaLpMLc","y":"G-x3sQZz2YXg1QUHUk6CF175lfECqHnSUfabsGQ-yvg","crv":"P-256","d":"3hnH71yJofK9uj9N5yqFdTr7-tAm4YPvwpo_kX8jVIM","alg":"ES256","kid":"498d840f-497d-4cfb-97e7-194c02f04982"},"from":1577837400152}]');
INSERT INTO public.holdfast_settings VALUES ('what the receiver knows', '{"keys":[{"kty":"EC","x":"iDJMBwwDUhbZgVaVKi1HU5w3PGV7rIrdytRB3Bulm3U","y":"BdqSO9frjCkxlHmW1nb3L6dAis87fuLdAOiudLXm-7Q","crv":"P-256","alg":"ES256","kid":"78b85b4d-e460-47dd-ac31-49b44e9aa4e2","use":"sig"},{"kty":"EC","x":"jFQR6O1wNl29u8zMovXyQwrHw7_hhsGZUqTOtaLpMLc","y":"G-x3sQZz2YXg1QUHUk6CF175lfECqHnSUfabsGQ-yvg","crv":"P-256","alg":"ES256","kid":"498d840f-497d-4cfb-97e7-194c02f04982","use":"sig"}],"id":"cefb9bb4-7652-8265-87b1-3f3a9a6784f0"}');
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
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e804-7000-aaad-11a7f57ed454', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '#pf1PMG1O27-UJoGGaYpI2Q641KLo0odZ3SynRs8pOEQ', 3, 1577836800014, 4, 2, 0, NULL, 1, '["\"acme\"","[\"bearer\",\"ada\",null,\"acme\"]","Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"]');
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e811-7001-9768-3a81dfd08a33', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e811-7000-8504-1ecc7d82ba95', 4, 1577836800021, 3, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e818-7001-a3e9-dd670e32a2ff', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e818-7000-a6cd-18e98863f554', 6, 1577836800027, 3, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e822-7001-8b4b-739aa29d439f', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e822-7000-a93e-ebaa78ed7275', 3, 1577836800053, 10, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e837-7001-98a4-82129d5e05d5', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e837-7000-aebf-ad9e78651d6e', 6, 1577836800063, 8, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e84e-7001-bf9e-fd607d81268a', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e84e-7000-b37f-84ca95e3bbc5', 2, 1577836800078, 7, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e81f-7001-86ae-1b0dbc0ec8b5', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e81f-7000-919f-d0ad79477874', 2, 1577836800031, 2, 1, 1, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e87c-7001-befb-fe428eeff723', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e87c-7000-8c63-56a8fe521749', 2, 1577836800124, 7, 2, 0, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e88a-7000-8873-3858b70611a5', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e889-7000-9d32-27eed9db1cfa', 2, 1577836800150, 7, 1, 1, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_webhooks VALUES ('016f5e66-e804-7000-aaad-11a7f57ed454', 'c29fc1f8-1d2b-8c72-828d-52ed6248a0d8', 'plain', 0, 3, 1, 1577836800063, 1577836800000, 'https://hooks.test', '{"id":"c29fc1f8-1d2b-8c72-828d-52ed6248a0d8","taskId":"016f5e66-e804-7000-aaad-11a7f57ed454","url":"https://hooks.test/a2a","token":"made up"}', NULL);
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
