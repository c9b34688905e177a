-- Choosing the steps to send to the broker. A queued step is unsent, waiting for another, or sent. Each state has its
-- own index, so no call's work depends on the number of jobs. 10_jobs.sql says why some plans are turned off.

CREATE OR REPLACE FUNCTION _note_ended_step() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO ended_step VALUES (NEW.id);
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER note_ended AFTER UPDATE OF state ON job_step
FOR EACH ROW WHEN (NEW.state IN ('done', 'stopped')) EXECUTE FUNCTION _note_ended_step();

-- Mark the steps that are to be sent now, oldest job first. `has_more` asks for another call.
CREATE OR REPLACE FUNCTION _dispatch(all_queues text[], OUT steps bigint[], OUT queues text[], OUT has_more boolean)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_incremental_sort = off SET jit = off AS $$
DECLARE
    -- A limit for each queue. The rest of a burst waits in Postgres, so a job's next step does not queue behind it all.
    most_messages CONSTANT integer := 64;
    budget integer := 500;
    ended bigint;
    waiting bigint;
    wanted text;
    room integer;
    step job_step;
    blocker bigint;
BEGIN
    -- Calls run one at a time. Otherwise one could make a step wait for another whose end a second call is just
    -- clearing. Locked rows are left for the next call, so this is the only wait.
    PERFORM pg_advisory_xact_lock(hashtextextended('nearsay dispatch', 0));
    FOREACH ended IN ARRAY ARRAY(SELECT id FROM ended_step ORDER BY id LIMIT budget) LOOP
        FOR waiting IN SELECT id FROM job_step WHERE waits_for = ended LIMIT budget FOR NO KEY UPDATE SKIP LOCKED LOOP
            UPDATE job_step SET waits_for = NULL WHERE id = waiting;
            budget := budget - 1;
        END LOOP;
        DELETE FROM ended_step WHERE id = ended AND NOT EXISTS (SELECT FROM job_step WHERE waits_for = ended);
        budget := budget - FOUND::integer;
        EXIT WHEN budget <= 0;
    END LOOP;

    SELECT '{}', '{}' INTO steps, queues;
    FOREACH wanted IN ARRAY all_queues LOOP
        SELECT most_messages - count(*), 0, 0 INTO room, step.job_id, step.id
        FROM job_step WHERE queue = wanted AND state = 'queued' AND sent_at IS NOT NULL;
        WHILE room > 0 AND budget > 0 LOOP
            SELECT * INTO step FROM job_step
            WHERE queue = wanted AND state = 'queued' AND sent_at IS NULL AND waits_for IS NULL
              AND (job_id, id) > (step.job_id, step.id) AND not_before <= now()
            ORDER BY job_id, id LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED;
            EXIT WHEN NOT FOUND;
            budget := budget - 1;
            blocker := _blocker(step);
            UPDATE job_step SET waits_for = blocker, sent_at = CASE WHEN blocker IS NULL THEN clock_timestamp() END
            WHERE id = step.id;
            IF blocker IS NULL THEN
                SELECT steps || step.id, queues || wanted, room - 1 INTO steps, queues, room;
            END IF;
        END LOOP;
    END LOOP;
    has_more := budget <= 0;
END $$;

-- The broker's queue has `held` messages, which are those sent last. The message of an unclaimed step that was sent
-- before those has been lost, so the step is marked to be sent again.
CREATE OR REPLACE FUNCTION _forget_lost_messages(wanted text, held bigint) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    lost bigint;
BEGIN
    FOR lost IN
        SELECT id FROM job_step WHERE queue = wanted AND state = 'queued' AND sent_at IS NOT NULL
        ORDER BY sent_at DESC OFFSET held
    LOOP
        UPDATE job_step SET sent_at = NULL WHERE id = (
            SELECT id FROM job_step WHERE id = lost AND sent_at + interval '2 s' < now() FOR NO KEY UPDATE SKIP LOCKED);
    END LOOP;
END $$;

-- Record a worker's or a beat's heartbeat, and say what needs doing. A beat has no queues. One process, a beat if there
-- is any, polls often for all of them, so the others can poll rarely while nothing is going on.
CREATE OR REPLACE FUNCTION _look(
    who text, serving text[], OUT pause float8,
    OUT has_unsent boolean, OUT has_unclaimed boolean, OUT has_expired boolean, OUT has_abandoned boolean
) LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    first_sent timestamptz := (SELECT min(sent_at) FROM job_step WHERE state = 'queued' AND sent_at IS NOT NULL);
    first_expiry timestamptz := (SELECT min(lease_until) FROM job_step WHERE state = 'running' AND lease_until IS NOT NULL);
    until timestamptz;
BEGIN
    has_unsent := EXISTS (SELECT FROM ended_step) OR EXISTS (
        SELECT FROM job_step WHERE state = 'queued' AND sent_at IS NULL AND waits_for IS NULL AND not_before <= now());
    has_unclaimed := (first_sent + interval '2 s' < now()) IS TRUE;
    has_expired := (first_expiry < now()) IS TRUE;
    has_abandoned := EXISTS (SELECT FROM workspace WHERE is_abandoned);
    pause := CASE
        WHEN NOT EXISTS (SELECT FROM worker WHERE alive_until > now() AND name <> who
                                              AND (queues <> '{}', name) < (serving <> '{}', who)) THEN 0.5
        WHEN has_unsent OR first_sent IS NOT NULL OR first_expiry IS NOT NULL THEN 1
        ELSE 5 END;
    -- The heartbeat is renewed only when it is getting old, so most calls write nothing.
    until := now() + make_interval(secs => pause + 6);
    IF NOT EXISTS (SELECT FROM worker WHERE name = who AND queues = serving AND alive_until > until - interval '2 s') THEN
        INSERT INTO worker VALUES (who, serving, until)
        ON CONFLICT (name) DO UPDATE SET queues = serving, alive_until = until;
    END IF;
END $$;
