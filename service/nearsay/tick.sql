-- name: as_worker
SELECT *, false AS has_due FROM _look(%(name)s, %(queues)s::text[])

-- name: as_beat
-- This also starts the jobs that follow tables and refresh indexes, so that an idle beat costs one statement.
SELECT pause, has_unsent OR started > 0 AS has_unsent, has_unclaimed, has_expired, has_abandoned,
       EXISTS (SELECT FROM schedule WHERE next_at <= now()) AS has_due
FROM _look(%(name)s, %(queues)s::text[]), (
    SELECT count(*) AS started FROM (SELECT _sync_followed_tables() UNION ALL SELECT _refresh_indexes(NULL, NULL)) jobs
) following

-- name: record_fault
UPDATE worker SET fault = %(fault)s WHERE name = %(name)s AND fault IS DISTINCT FROM %(fault)s

-- name: leave
DELETE FROM worker WHERE name = %(name)s
