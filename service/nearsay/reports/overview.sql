-- name: latest_runs
-- Runs outlive their index, so those from before an index of the same name was made are left out.
SELECT * FROM runs WHERE run IN (
    SELECT DISTINCT ON (i.name, r.kind) r.id
    FROM index_version i JOIN run r ON r.index = i.name || '@' || i.version AND r.created_at >= i.created_at
    ORDER BY i.name, r.kind, i.is_current DESC, r.job DESC, r.measure = 'blend' DESC, r.id DESC)
ORDER BY kind DESC

-- name: summaries
SELECT id, content || '{"trends": [], "scatters": [], "tunings": [], "worst": []}' FROM report WHERE id = ANY (%(reports)s::bigint[])

-- name: standing_flags
SELECT * FROM reports
WHERE flagged AND id IN (SELECT max(id) FROM report UNION SELECT max(id) FROM report WHERE schedule IN (SELECT name FROM schedule) GROUP BY schedule)
ORDER BY id DESC
