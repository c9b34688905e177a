-- name: status
SELECT * FROM jobs WHERE id = %(job)s

-- name: list
SELECT * FROM jobs
WHERE (state = %(state)s::text) IS NOT FALSE AND (id < %(before)s::bigint) IS NOT FALSE
ORDER BY id DESC LIMIT %(limit)s

-- name: to_show
-- The job that a wait should show: this one if it failed, else the newest unfinished one among it and its descendants,
-- else a failed descendant. A finished job that a step awaited is left to that step.
WITH RECURSIVE family AS (
    SELECT id, state, finished_at FROM job WHERE id = %(job)s
    UNION ALL
    SELECT j.id, j.state, j.finished_at FROM job j JOIN family f ON j.parent_id = f.id
    WHERE j.finished_at IS NULL OR NOT EXISTS (SELECT FROM job_step s WHERE s.awaited_job_id = j.id)
)
SELECT id FROM family WHERE state <> 'succeeded'
ORDER BY id = %(job)s AND finished_at IS NOT NULL DESC, finished_at IS NULL DESC, id DESC LIMIT 1

-- name: broken_worker
SELECT concat('worker ', name, ' is broken (', fault, ')') FROM worker
WHERE alive_until > now() AND fault IS NOT NULL ORDER BY name LIMIT 1

-- name: unattended
-- Whether some queue has steps to run, and no working worker serves it.
SELECT EXISTS (
    SELECT FROM unnest(ARRAY['short', 'long']) wanted
    WHERE CASE WHEN NOT EXISTS (
        SELECT FROM worker WHERE alive_until > now() AND wanted = ANY (queues) AND fault IS NULL
    ) THEN EXISTS (
        SELECT FROM workspace w, LATERAL (SELECT * FROM job_step WHERE job_id = w.job_id OFFSET 0) s
        WHERE s.queue = wanted AND s.state IN ('queued', 'running')) END)

-- name: cancel
SELECT _stop_job(id, 'cancelled', NULL) FROM job WHERE id = %(job)s

-- name: requeue
UPDATE job SET state = 'queued', error = NULL, result = NULL, started_at = NULL, finished_at = NULL
WHERE id = %(job)s AND state IN ('failed', 'cancelled')

-- name: restart
UPDATE job SET parent_id = NULL WHERE parent_id = {job};
DELETE FROM workspace WHERE job_id = {job};
DELETE FROM job_step WHERE job_id = {job};
INSERT INTO workspace VALUES ({job});
INSERT INTO job_step (job_id) VALUES ({job})
