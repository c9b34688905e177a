-- name: due
SELECT id, cron, time_zone, next_at, now() FROM schedule WHERE next_at <= now()

-- name: claim
-- Only the beat that advances `next_at` submits a job, and only if no earlier firing is still queued.
WITH claimed AS (
    UPDATE schedule SET next_at = %(following)s
    WHERE id = (SELECT id FROM schedule WHERE id = %(id)s AND next_at = %(due)s FOR NO KEY UPDATE SKIP LOCKED)
    RETURNING name)
SELECT _submit('schedule.run', jsonb_build_object('name', name)) FROM claimed
WHERE NOT EXISTS (SELECT FROM job WHERE target = 'schedule:' || name AND finished_at IS NULL AND state = 'queued')
