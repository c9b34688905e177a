-- name: space_sources
-- What a version was built from, and what it would be built from now. A corpus made anew restarts its revisions.
SELECT concat(CASE WHEN c.created_at <= v.created_at THEN c.id END, ' ', v.corpus_revision) AS built,
       concat(c.id, ' ', c.revision) AS wanted
FROM space_version v JOIN corpus c ON c.name = v.corpus WHERE v.id = %(id)s

-- name: index_sources
SELECT concat(c.id, ' ', v.built_revision, ' ', v.space_id) AS built,
       concat(c.id, ' ', c.revision, ' ', coalesce(%(space)s::bigint, v.space_id)) AS wanted
FROM index_version v JOIN corpus c ON c.id = v.corpus_id WHERE v.id = %(id)s

-- name: last_build
-- Find the last build from these sources. It is `held` (waiting to become current) until someone promotes it, drops it
-- or promotes a later version.
SELECT b.token::text, EXISTS (
    SELECT FROM {noun}_version v JOIN {noun}_version now ON now.name = v.name AND now.is_current
    WHERE v.token = b.token AND NOT v.was_current AND v.version > now.version) AS held
FROM schedule_build b WHERE schedule_id = %(schedule)s AND noun = '{noun}' AND sources = %(sources)s

-- name: record_build
INSERT INTO schedule_build SELECT id, %(noun)s, %(sources)s, %(token)s::uuid FROM schedule WHERE id = %(schedule)s
ON CONFLICT (schedule_id, noun) DO UPDATE SET sources = excluded.sources, token = excluded.token

-- name: job
SELECT state = 'succeeded' AS succeeded, result ->> split_part(kind, '.', 1) AS made, result -> 'runs' AS runs,
       format('job %%s (%%s) %%s', id, kind, coalesce('failed: ' || error, 'was cancelled')) AS ending
FROM job WHERE id = %(job)s

-- name: fitted_space
SELECT s.name FROM index_version i JOIN space_version s ON s.id = i.space_id
WHERE i.name = %(index)s AND i.is_current AND s.method = 'fit'

-- name: space_of
SELECT s.name || '@' || s.version FROM index_version i JOIN space_version s ON s.id = i.space_id WHERE i.id = %(id)s
