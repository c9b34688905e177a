-- name: trend
-- The latest run of each version on each revision of its corpus. Runs recorded at acceptance are always shown.
WITH line AS (
    SELECT DISTINCT ON (old.subject, old.texts, marked) old.*, marked
    FROM _run_line new JOIN _run_line old USING (name, measure, method),
         LATERAL (SELECT CASE WHEN old.id = ANY (%(accepted)s::bigint[]) THEN old.id END AS marked) c
    WHERE new.id = %(run)s AND old.digest IS NOT DISTINCT FROM new.digest
    ORDER BY old.subject, old.texts, marked, old.id DESC
), shown AS (SELECT * FROM line ORDER BY marked IS NULL, built_at DESC, id DESC LIMIT 30)
SELECT version, id AS run, (r.metrics ->> %(metric)s)::float8 AS value, r.metrics -> 'intervals' -> %(metric)s AS interval,
       id = ANY (%(accepted)s::bigint[]) AS accepted
FROM shown JOIN run r USING (id) ORDER BY built_at, id

-- name: worst
SELECT worst FROM run WHERE id = %(run)s

-- name: tunings
-- The tunings that made one of the runs, and the latest tuning for each of the runs' spaces, indexes and measures.
SELECT tuned_run, default_run, dataset, grid FROM tuning
WHERE ARRAY[tuned_run, default_run] && %(runs)s::bigint[] OR tuned_run IN (
    SELECT max(t.tuned_run) FROM tuning t JOIN _run_line l ON l.id = t.tuned_run
    WHERE (l.name, l.method -> 0) IN (SELECT name, method -> 0 FROM _run_line WHERE id = ANY (%(runs)s::bigint[]))
    GROUP BY l.name, l.method -> 0, l.measure)
ORDER BY tuned_run DESC LIMIT 6

-- name: store
INSERT INTO report (schedule, title, verdict, flagged, content)
VALUES (%(schedule)s, %(title)s, %(verdict)s, %(flagged)s, %(content)s)
RETURNING id, title, verdict, flagged, created_at, schedule
