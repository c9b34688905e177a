-- Names that start with an underscore, and all tables, are internal; the other functions and views are public.

-- The job tables go from empty to thousands of rows in one transaction, so their statistics mislead. The functions that
-- run for every step therefore query one table at a time, and turn off every plan but an index scan.

-- A step that must end before this one can run, or NULL. If there are several it is the latest, so that in a queue of
-- jobs each waits for the one before, and the end of one wakes only the next.
CREATE OR REPLACE FUNCTION _blocker(step job_step) RETURNS bigint
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    own job;
    needed text;
    ahead bigint;
    blocker bigint;
BEGIN
    SELECT id INTO blocker FROM job_step WHERE job_id = step.job_id AND stage < step.stage AND state <> 'done'
    ORDER BY stage DESC LIMIT 1;
    IF FOUND THEN
        RETURN blocker;
    END IF;
    SELECT id INTO ahead FROM job WHERE id = step.awaited_job_id AND finished_at IS NULL;
    SELECT * INTO own FROM job WHERE id = step.job_id;
    IF ahead IS NULL AND own.state = 'queued' THEN
        FOREACH needed IN ARRAY array_remove(own.inputs || own.target, NULL) LOOP
            -- This compares rows, so that the planner cannot choose the primary key's index.
            ahead := greatest(ahead, (
                SELECT id FROM job WHERE finished_at IS NULL AND target >= needed AND (target, id) < (needed, own.id)
                ORDER BY target DESC, id DESC LIMIT 1));
        END LOOP;
        -- A job with a later id may be running already, if it started before this one was committed or retried.
        ahead := coalesce(ahead, (SELECT id FROM job WHERE target = own.target AND state = 'running' LIMIT 1));
    END IF;
    RETURN (SELECT id FROM job_step WHERE job_id = ahead AND state <> 'done' ORDER BY stage DESC LIMIT 1);
END $$;

CREATE OR REPLACE VIEW _ready_step AS
SELECT id, job_id, queue FROM job_step s WHERE state = 'queued' AND not_before <= now() AND _blocker(s) IS NULL;

-- What a job reads, such as corpus:tickets, by the arguments that its kind declares.
CREATE OR REPLACE FUNCTION _inputs(kind text, arguments jsonb) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT input.noun || ':' || split_part(name #>> '{}', '@', 1)
        FROM job_kind k, jsonb_each_text(k.inputs) input (argument, noun),
             jsonb_path_query(arguments -> input.argument, '$[*]') name
        WHERE k.kind = $1 AND jsonb_typeof(name) = 'string')
$$;

-- The corpora that a job works on, directly or through an index, a space or a schedule.
CREATE OR REPLACE FUNCTION _corpora_of(worked job) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    WITH given AS (
        SELECT split_part(each, ':', 1) AS noun, substr(each, strpos(each, ':') + 1) AS name
        FROM unnest(worked.inputs || worked.target) each
    ), named AS (
        TABLE given
        UNION ALL
        SELECT its.* FROM given JOIN schedule s USING (name), LATERAL (VALUES ('index', s.index), ('space', s.space)) its
        WHERE given.noun = 'schedule')
    SELECT ARRAY(
        SELECT id FROM named JOIN corpus USING (name) WHERE noun = 'corpus'
        UNION SELECT corpus_id FROM named JOIN index_version USING (name) WHERE noun IN ('index', 'refresh')
        UNION SELECT corpus_id FROM named JOIN space_version USING (name) WHERE noun = 'space' AND corpus_id IS NOT NULL)
$$;

-- Record a job and its first step. Returns NULL if another job has that idempotency key already.
CREATE OR REPLACE FUNCTION _record_job(kind text, arguments jsonb, parent bigint, key text)
RETURNS bigint LANGUAGE sql SET enable_seqscan = off SET jit = off AS $$
    WITH made AS (
        INSERT INTO job (kind, arguments, target, inputs, parent_id, idempotency_key, request_digest)
        VALUES ($1, $2, (SELECT k.target || ':' || ($2 ->> 'name') FROM job_kind k WHERE k.kind = $1),
                _inputs($1, $2), parent, key, sha256(convert_to($1 || $2::text, 'UTF8')))
        ON CONFLICT (idempotency_key) DO NOTHING
        RETURNING id
    ), room AS (INSERT INTO workspace SELECT id FROM made)
    INSERT INTO job_step (job_id) SELECT id FROM made RETURNING job_id
$$;

-- Record a job as _record_job does. If it names the space `multilingual`, which has not been made, a job that makes the
-- space is recorded first. The job waits for that one, and is its parent, so that it shows its progress.
CREATE OR REPLACE FUNCTION _submit(kind text, arguments jsonb, parent bigint DEFAULT NULL, key text DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    making bigint;
    submitted bigint;
BEGIN
    IF strpos(_submit.arguments::text, @multilingual@) > 0
       AND 'space:' || @multilingual@ = ANY (_inputs(_submit.kind, _submit.arguments))
       AND NOT EXISTS (SELECT FROM space_version WHERE name = @multilingual@ AND is_current)
       AND NOT EXISTS (SELECT FROM job WHERE finished_at IS NULL AND target = 'space:' || @multilingual@)
       AND NOT EXISTS (SELECT FROM job WHERE idempotency_key = key) THEN
        making := _record_job('space.build', jsonb_build_object('name', @multilingual@::text), NULL, NULL);
    END IF;
    submitted := _record_job(kind, arguments, parent, key);
    IF making IS NOT NULL THEN
        UPDATE job SET parent_id = submitted WHERE id = making;
    END IF;
    RETURN submitted;
END $$;

-- End a job, or return false if it had ended already. A job's row is always locked before those of its steps.
CREATE OR REPLACE FUNCTION _stop_job(stopped bigint, outcome text, cause text) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    UPDATE job SET state = outcome, error = cause, finished_at = clock_timestamp()
    WHERE id = stopped AND finished_at IS NULL;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE job_step SET state = 'stopped' WHERE job_id = stopped AND state IN ('queued', 'running');
    UPDATE workspace SET is_abandoned = true WHERE job_id = stopped;
    PERFORM _stop_job(awaited.id, 'cancelled', format('job %s, which started it, ended', stopped))
    FROM job_step s JOIN job awaited ON awaited.id = s.awaited_job_id AND awaited.parent_id = stopped
    WHERE s.job_id = stopped;
    RETURN true;
END $$;

-- Claiming is one statement, so that a worker which freezes half-way through holds no lock.
CREATE OR REPLACE FUNCTION _claim_step(wanted bigint, holder text, lease interval) RETURNS SETOF job_step
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    owner bigint := (SELECT job_id FROM _ready_step WHERE id = wanted);
BEGIN
    UPDATE job SET state = 'running', started_at = coalesce(started_at, now()),
                   corpora = CASE state WHEN 'queued' THEN _corpora_of(job) ELSE corpora END
    WHERE id = owner AND finished_at IS NULL;
    IF FOUND THEN
        RETURN QUERY
        UPDATE job_step
        SET state = 'running', attempts = attempts + 1, worker = holder, progress = 0, note = NULL,
            lease_until = clock_timestamp() + lease
        WHERE id = wanted AND state = 'queued' AND not_before <= now()
        RETURNING *;
    END IF;
END $$;

-- Mark a step done and add `outcome` to the job's result. Return false if this attempt no longer holds the step.
CREATE OR REPLACE FUNCTION _finish_step(owner bigint, finished bigint, attempt integer, outcome jsonb) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    -- Steps of one job finish one at a time, so exactly one of them finds that it is the last.
    PERFORM FROM job WHERE id = owner FOR NO KEY UPDATE;
    UPDATE job_step SET state = 'done', progress = 1 WHERE id = finished AND attempts = attempt AND state = 'running';
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE job SET result = coalesce(result, '{}') || outcome WHERE id = owner;
    IF NOT EXISTS (SELECT FROM job_step WHERE job_id = owner AND state <> 'done') THEN
        DELETE FROM workspace WHERE job_id = owner;
        DELETE FROM job_upload WHERE job_id = owner;
        -- Texts that came as arguments are dropped, so that erasing them from their corpus leaves no copy.
        UPDATE job SET state = 'succeeded', finished_at = clock_timestamp(), arguments = arguments - 'texts'
        WHERE id = owner;
    END IF;
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION _fail_step(failed bigint, attempt integer, cause text, final boolean) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    most_failures CONSTANT integer := 4;
    step job_step;
BEGIN
    PERFORM FROM job WHERE id = (SELECT job_id FROM job_step WHERE id = failed) FOR NO KEY UPDATE;
    UPDATE job_step
    SET state = 'queued', failures = failures + 1, sent_at = NULL, progress = 0, note = cause,
        not_before = now() + 2 ^ failures * interval '0.5 s'
    WHERE id = failed AND attempts = attempt AND state = 'running'
    RETURNING * INTO step;
    IF FOUND AND final THEN
        PERFORM _stop_job(step.job_id, 'failed', cause);
    ELSIF step.failures >= most_failures THEN
        PERFORM _stop_job(step.job_id, 'failed', format('%s (tried %s times)', cause, step.failures));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION enqueue(kind text, arguments jsonb DEFAULT '{}') RETURNS bigint
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM job_kind k WHERE k.kind = enqueue.kind AND from_arguments) THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            '%L is not a kind of job that SQL can start; choose from %s', kind,
            (SELECT string_agg(k.kind, ', ' ORDER BY k.kind) FROM job_kind k WHERE from_arguments));
    END IF;
    IF jsonb_typeof(arguments) IS DISTINCT FROM 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'arguments must be a JSON object, such as {"name": "tickets"}';
    END IF;
    RETURN _submit(kind, arguments);
END $$;

-- A job's arguments or result with only its numbers, flags and names, since anything else may quote a row.
CREATE OR REPLACE FUNCTION _without_quotes(fields jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE STRICT
RETURN (
    SELECT coalesce(jsonb_object_agg(key, CASE key WHEN 'warnings' THEN '[]' ELSE value END), '{}') FROM jsonb_each(fields)
    WHERE jsonb_typeof(value) IN ('number', 'boolean', 'null') OR key = ANY (
        '{name, corpus, index, indexes, space, spaces, left, right, dataset, method, label, within, fields, match, runs, warnings}'));

-- Until a job has recorded its corpora, its details are hidden from every role that has any corpus hidden from it.
CREATE OR REPLACE VIEW jobs AS
SELECT j.id, j.kind, CASE WHEN is_hidden THEN _without_quotes(j.arguments) ELSE j.arguments END AS arguments, j.state, s.step,
       CASE WHEN j.state = 'succeeded' THEN 1 ELSE coalesce(s.progress, 0) END::float8 AS progress,
       coalesce(t.attempts, 0) AS attempts, CASE WHEN NOT is_hidden THEN s.note END AS note,
       CASE WHEN is_hidden THEN _without_quotes(j.result) ELSE j.result END AS result,
       CASE WHEN is_hidden AND j.error IS NOT NULL THEN 'the cause may name rows that this role does not see; ask nearsay''s own role'
       ELSE j.error END AS error,
       j.parent_id AS parent, j.created_at, j.started_at, j.finished_at
FROM job j
CROSS JOIN LATERAL (SELECT EXISTS (SELECT FROM _hidden WHERE (corpus_id = ANY (j.corpora)) IS NOT FALSE) OFFSET 0) h (is_hidden)
LEFT JOIN LATERAL (
    SELECT max(failures + (attempts > failures)::integer) AS attempts,
           min(stage) FILTER (WHERE state <> 'done') AS stage
    FROM job_step WHERE job_id = j.id
) t ON true
LEFT JOIN LATERAL (
    SELECT min(replace(coalesce(split_part(name, '.', -1), 'start'), '_', ' '))
               FILTER (WHERE state <> 'done') AS step,
           avg(progress) AS progress, min(note) AS note
    FROM job_step WHERE job_id = j.id AND stage = t.stage
) s ON true;
