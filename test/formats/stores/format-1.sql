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
INSERT INTO public.holdfast_agents VALUES ('billing', '["bearer","ada"]', 1, 221845392000000, '{"url":"http://billing.test:40185/card.json","publisher":"#E6nZW5XV9ZiRsEyPZfOrME","card":{"name":"Billing","description":"Handles refunds","version":"1.0.0","supportedInterfaces":[{"url":"https://billing.test/a2a","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],"capabilities":{},"defaultInputModes":["text/plain"],"defaultOutputModes":["text/plain"],"skills":[{"id":"refund","name":"Refund","description":"Pays back","tags":["money"]}]},"endpoints":["billing.test:443/a2a "],"signature":"absent","alive":true,"createdAt":1798897655865,"updatedAt":1798897655865}', '["billing","handles refunds","refund money","pays back",""]');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e802-7000-ae3e-bb948acc936e', 2, '{"turn":{"message":{"messageId":"first","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","taskId":"016f5e66-e802-7000-ae3e-bb948acc936e"},"at":"2020-01-01T00:00:00.002Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.002Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e802-7000-ae3e-bb948acc936e', 4, '0,{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.010Z"}}', '{"artifact":{"artifactId":"016f5e66-e80a-7000-858a-0d81be9960a7","parts":[{"text":"Größe 🌍"},{"data":{"total":42,"note":null}},{"raw":"AAEC/w=="}]},"lastChunk":true}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e80b-7001-a988-253926fb6f70', 2, '{"turn":{"message":{"messageId":"5ac8ef30-8b07-48f7-89eb-d2250b482172","role":"ROLE_USER","parts":[{"text":"failed"}],"contextId":"016f5e66-e80b-7000-a1f2-a637e944f4bb","taskId":"016f5e66-e80b-7001-a988-253926fb6f70"},"at":"2020-01-01T00:00:00.011Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.011Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e80b-7001-a988-253926fb6f70', 3, '{"status":{"state":"TASK_STATE_FAILED","message":{"messageId":"016f5e66-e80c-7000-86b2-b723c2582608","contextId":"016f5e66-e80b-7000-a1f2-a637e944f4bb","taskId":"016f5e66-e80b-7001-a988-253926fb6f70","role":"ROLE_AGENT","parts":[{"text":"Out of stock"}]},"timestamp":"2020-01-01T00:00:00.012Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e80d-7001-9667-cc1635e4aa3c', 2, '{"turn":{"message":{"messageId":"e183846a-55a2-4471-9142-8d24245bb31a","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e80d-7000-9c65-3b6ca0192728","taskId":"016f5e66-e80d-7001-9667-cc1635e4aa3c"},"at":"2020-01-01T00:00:00.013Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.013Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e80d-7001-9667-cc1635e4aa3c', 3, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e80e-7000-a58d-c9a4a9a7d6f8","contextId":"016f5e66-e80d-7000-9c65-3b6ca0192728","taskId":"016f5e66-e80d-7001-9667-cc1635e4aa3c","role":"ROLE_AGENT","parts":[{"text":"Which colour?"}]},"timestamp":"2020-01-01T00:00:00.014Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e810-7001-b859-e056266923ee', 2, '{"turn":{"message":{"messageId":"a73e938c-b5f1-4dda-ae48-d91065ff8d81","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e810-7000-8d6c-97a85ab506b8","taskId":"016f5e66-e810-7001-b859-e056266923ee"},"at":"2020-01-01T00:00:00.016Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.016Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e811-7001-9b88-cbbd7e594207', 2, '{"turn":{"message":{"messageId":"b52f0d86-51a0-4194-ae42-644bd1ea73f6","role":"ROLE_USER","parts":[{"text":"finished"}],"contextId":"016f5e66-e811-7000-b2bb-a06cb07b76f4","taskId":"016f5e66-e811-7001-9b88-cbbd7e594207"},"at":"2020-01-01T00:00:00.017Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.017Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e811-7001-9b88-cbbd7e594207', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800018,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e811-7001-9b88-cbbd7e594207', 6, '0,0,0', '{"artifact":{"artifactId":"ce95e9e2-eb76-8e0b-87f6-75685a2c7999","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"ce95e9e2-eb76-8e0b-87f6-75685a2c7999","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800020,"took":0,"value":{"artifactId":"ce95e9e2-eb76-8e0b-87f6-75685a2c7999"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e811-7001-9b88-cbbd7e594207', 8, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e815-7000-915e-a58ca46d05ff","contextId":"016f5e66-e811-7000-b2bb-a06cb07b76f4","taskId":"016f5e66-e811-7001-9b88-cbbd7e594207","role":"ROLE_AGENT","parts":[{"text":"626b651b-42bc-8caf-8044-f78e1973832c"}]},"timestamp":"2020-01-01T00:00:00.021Z"},"mark":"step:order#1 progress#1"},0', '{"outcome":{"key":"step:order#1","at":1577836800021,"took":0,"value":"626b651b-42bc-8caf-8044-f78e1973832c"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e811-7001-9b88-cbbd7e594207', 10, '0,{"status":{"state":"TASK_STATE_COMPLETED","timestamp":"2020-01-01T00:00:00.023Z"}}', '{"artifact":{"artifactId":"d85d7477-09f4-81d3-8d3f-72f989c92b61","parts":[{"data":{"quote":"recorded","answer":"","key":"626b651b-42bc-8caf-8044-f78e1973832c"}}]},"lastChunk":true}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e818-7001-a9b9-2bf3e70a999c', 2, '{"turn":{"message":{"messageId":"90008a3c-8378-4cb9-8df1-495d527574c7","role":"ROLE_USER","parts":[{"text":"waiting"}],"contextId":"016f5e66-e818-7000-98c2-3bc83bdf49d6","taskId":"016f5e66-e818-7001-a9b9-2bf3e70a999c"},"at":"2020-01-01T00:00:00.024Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.024Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e818-7001-a9b9-2bf3e70a999c', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800042,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e818-7001-a9b9-2bf3e70a999c', 6, '0,0,0', '{"artifact":{"artifactId":"2fc8b124-73af-8e57-8c63-39c86628bd4d","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"2fc8b124-73af-8e57-8c63-39c86628bd4d","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800043,"took":0,"value":{"artifactId":"2fc8b124-73af-8e57-8c63-39c86628bd4d"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e818-7001-a9b9-2bf3e70a999c', 7, '{"wait":{"key":"ask#1","asked":"R4lR3BM9JLkmOAlY_zGLA-"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e818-7001-a9b9-2bf3e70a999c', 8, '{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"016f5e66-e82c-7000-9625-cfbbb0680fc6","contextId":"016f5e66-e818-7000-98c2-3bc83bdf49d6","taskId":"016f5e66-e818-7001-a9b9-2bf3e70a999c","role":"ROLE_AGENT","parts":[{"text":"Approve?"}]},"timestamp":"2020-01-01T00:00:00.044Z"},"awaits":"ask#1"}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e82d-7001-9331-736b5952563b', 2, '{"turn":{"message":{"messageId":"e8d9dc26-2ac0-435e-a7dc-33aa8f76bf5d","role":"ROLE_USER","parts":[{"text":"unpaid"}],"contextId":"016f5e66-e82d-7000-a4ba-efc58a0a150f","taskId":"016f5e66-e82d-7001-9331-736b5952563b"},"at":"2020-01-01T00:00:00.045Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.045Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e82d-7001-9331-736b5952563b', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800045,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e82d-7001-9331-736b5952563b', 6, '0,0,0', '{"artifact":{"artifactId":"0f9f4c7f-feab-84da-87c1-3bb91985936d","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"0f9f4c7f-feab-84da-87c1-3bb91985936d","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800049,"took":0,"value":{"artifactId":"0f9f4c7f-feab-84da-87c1-3bb91985936d"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e82d-7001-9331-736b5952563b', 7, '{"wait":{"key":"waitFor:paid#1","name":"paid"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e838-7001-ab88-bf136fb431ed', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800057,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e838-7001-ab88-bf136fb431ed', 2, '{"turn":{"message":{"messageId":"3f5a08da-d406-46e8-9d04-b0d8fde14c7e","role":"ROLE_USER","parts":[{"text":"sleeping"}],"contextId":"016f5e66-e838-7000-a2f7-a127ec0d82d9","taskId":"016f5e66-e838-7001-ab88-bf136fb431ed"},"at":"2020-01-01T00:00:00.056Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.056Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e838-7001-ab88-bf136fb431ed', 6, '0,0,0', '{"artifact":{"artifactId":"e5d6e339-b103-8a76-8fcb-3ba30249905a","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"e5d6e339-b103-8a76-8fcb-3ba30249905a","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800058,"took":1,"value":{"artifactId":"e5d6e339-b103-8a76-8fcb-3ba30249905a"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e838-7001-ab88-bf136fb431ed', 7, '{"wait":{"key":"sleep#1","until":1577840400058}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e844-7001-a671-f745fc6c6e99', 2, '{"turn":{"message":{"messageId":"bb131c6b-aebe-4042-a650-59bf5befbf8e","role":"ROLE_USER","parts":[{"text":"half-run"}],"contextId":"016f5e66-e844-7000-b11e-483b39389430","taskId":"016f5e66-e844-7001-a671-f745fc6c6e99"},"at":"2020-01-01T00:00:00.068Z","caller":{"id":"ada","tenant":"acme","scheme":"bearer"},"durable":{"earlier":[],"referenced":[]}}},{"status":{"state":"TASK_STATE_WORKING","timestamp":"2020-01-01T00:00:00.069Z"}}', '');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e844-7001-a671-f745fc6c6e99', 3, '0', '{"outcome":{"key":"step:quote#1","at":1577836800069,"took":0,"value":"recorded"}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e844-7001-a671-f745fc6c6e99', 6, '0,0,0', '{"artifact":{"artifactId":"1f8dc261-3a88-838c-8c14-d5704e1aa9f3","parts":[{"text":"one "}]}},{"artifact":{"artifactId":"1f8dc261-3a88-838c-8c14-d5704e1aa9f3","parts":[{"text":"two"}]},"append":true,"lastChunk":true},{"outcome":{"key":"stream#1","at":1577836800070,"took":0,"value":{"artifactId":"1f8dc261-3a88-838c-8c14-d5704e1aa9f3"}}}');
INSERT INTO public.holdfast_log VALUES ('016f5e66-e844-7001-a671-f745fc6c6e99', 7, '{"status":{"state":"TASK_STATE_WORKING","message":{"messageId":"016f5e66-e846-7000-97d9-47a2205b1c44","contextId":"016f5e66-e844-7000-b11e-483b39389430","taskId":"016f5e66-e844-7001-a671-f745fc6c6e99","role":"ROLE_AGENT","parts":[{"text":"4a3b15d1-42c3-89fd-83b1-ba402e30097e"}]},"timestamp":"2020-01-01T00:00:00.070Z"},"mark":"step:order#1 progress#1"}', '');
INSERT INTO public.holdfast_migrations VALUES (1);
INSERT INTO public.holdfast_receipts VALUES ('qbMDzXtBUcBxzXMJq3bxFC', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e802-7000-ae3e-bb948acc936e');
INSERT INTO public.holdfast_receipts VALUES ('FTgWRuylYM96asB2A_V4ag', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e80b-7001-a988-253926fb6f70');
INSERT INTO public.holdfast_receipts VALUES ('GqFGgwFKi88Yj-DGwTkI8I', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e80d-7001-9667-cc1635e4aa3c');
INSERT INTO public.holdfast_receipts VALUES ('t39rNZixEvthYO0t-E3A5u', 'plain', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e810-7001-b859-e056266923ee');
INSERT INTO public.holdfast_receipts VALUES ('cIAVYgvESGma7Fb7J9ZoFa', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e811-7001-9b88-cbbd7e594207');
INSERT INTO public.holdfast_receipts VALUES ('kkwxz9IERkRPvUwxsWsUQ-', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e818-7001-a9b9-2bf3e70a999c');
INSERT INTO public.holdfast_receipts VALUES ('IWHudbQPksIrGFhmI3txVn', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e82d-7001-9331-736b5952563b');
INSERT INTO public.holdfast_receipts VALUES ('yrFJHo0SGAupQvrrxdxj4I', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e838-7001-ab88-bf136fb431ed');
INSERT INTO public.holdfast_receipts VALUES ('JYlln-lt4OipcLecyT56BK', 'durable', '["bearer","ada",null,"acme"]', 221845392000000, '016f5e66-e844-7001-a671-f745fc6c6e99');
INSERT INTO public.holdfast_registry VALUES (1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 12, 385214062, 3, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 18, 6018969, 3, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 24, 94046, 3, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 30, 1469, 3, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 12, 385214062, 4, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 18, 6018969, 4, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 24, 94046, 4, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 30, 1469, 4, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('plain', '["bearer","ada",null,"acme"]', '"acme"', 62, 0, 6, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 12, 385214062, 3, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 18, 6018969, 3, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 24, 94046, 3, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 30, 1469, 3, 14, 1);
INSERT INTO public.holdfast_tallies VALUES ('durable', '["bearer","ada",null,"acme"]', '"acme"', 62, 0, 6, 5, 1);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e802-7000-ae3e-bb948acc936e', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '#pf1PMG1O27-UJoGGaYpI2Q641KLo0odZ3SynRs8pOEQ', 3, 1577836800010, 4, 2, 0, NULL, 1, '["\"acme\"","[\"bearer\",\"ada\",null,\"acme\"]","Ünï\u0000xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"]');
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e80b-7001-a988-253926fb6f70', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e80b-7000-a1f2-a637e944f4bb', 4, 1577836800012, 3, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e80d-7001-9667-cc1635e4aa3c', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e80d-7000-9c65-3b6ca0192728', 6, 1577836800014, 3, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e811-7001-9b88-cbbd7e594207', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e811-7000-b2bb-a06cb07b76f4', 3, 1577836800023, 10, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e818-7001-a9b9-2bf3e70a999c', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e818-7000-98c2-3bc83bdf49d6', 6, 1577836800044, 8, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e82d-7001-9331-736b5952563b', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e82d-7000-a4ba-efc58a0a150f', 2, 1577836800045, 7, 2, 0, NULL, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e810-7001-b859-e056266923ee', 'plain', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e810-7000-8d6c-97a85ab506b8', 2, 1577836800016, 2, 1, 1, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e838-7001-ab88-bf136fb431ed', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e838-7000-a2f7-a127ec0d82d9', 2, 1577836800056, 7, 2, 0, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_tasks VALUES ('016f5e66-e844-7001-a671-f745fc6c6e99', 'durable', '"acme"', '["bearer","ada",null,"acme"]', '016f5e66-e844-7000-b11e-483b39389430', 2, 1577836800070, 7, 1, 1, 1577836800000, 0, NULL);
INSERT INTO public.holdfast_webhooks VALUES ('016f5e66-e802-7000-ae3e-bb948acc936e', 'db3da3df-a1c5-8b32-8679-7e1683499e2a', 'plain', 0, 3, 1, 1577836800037, 1577836800000, 'https://hooks.test', '{"id":"db3da3df-a1c5-8b32-8679-7e1683499e2a","taskId":"016f5e66-e802-7000-ae3e-bb948acc936e","url":"https://hooks.test/a2a","token":"made up"}', NULL);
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
