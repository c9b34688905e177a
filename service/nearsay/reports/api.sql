-- name: list
SELECT * FROM reports
WHERE (id < %(before)s::bigint) IS NOT FALSE AND (%(schedule)s::text IS NULL OR schedule = %(schedule)s)
ORDER BY id DESC LIMIT %(limit)s

-- name: show
SELECT * FROM reports WHERE id = %(report)s

-- name: content
SELECT content FROM report WHERE id = %(report)s

-- name: unreported
-- The runs made since the last report, except those that a schedule is about to report on. Repeats count once.
SELECT max(l.id) FROM _run_line l JOIN run r USING (id)
WHERE r.created_at > (SELECT coalesce(max(created_at), '-infinity') FROM report)
  AND NOT EXISTS (SELECT FROM job WHERE id = r.job AND parent_id IS NOT NULL)
GROUP BY l.subject, l.digest, l.method ORDER BY 1 DESC LIMIT %(limit)s
