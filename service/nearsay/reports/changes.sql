-- name: earlier_version
SELECT old.id FROM _run_line new JOIN _run_line old USING (name, measure, method)
WHERE new.id = %(run)s AND old.built_at < new.built_at
ORDER BY old.built_at DESC, old.digest IS NOT DISTINCT FROM new.digest DESC, old.id DESC LIMIT 1

-- name: superseded
-- The given runs that have a counterpart among them with the same name and method, on a later version.
SELECT old.id FROM _run_line old JOIN _run_line new USING (name, measure, method)
WHERE old.id = ANY (%(runs)s::bigint[]) AND new.id = ANY (%(runs)s::bigint[]) AND old.built_at < new.built_at

-- name: earlier_texts
SELECT old.id FROM _run_line new JOIN _run_line old USING (name, measure, method)
WHERE new.id = %(run)s AND old.id < new.id AND old.built_at <= new.built_at AND old.texts <> new.texts
ORDER BY old.digest IS NOT DISTINCT FROM new.digest DESC, old.id DESC LIMIT 1

-- name: on_later_texts
-- A run of the earlier version on the later run's texts, or in its job, since texts may change during a job.
SELECT l.id FROM _run_line before JOIN _run_line l USING (subject, method), _run_line after
WHERE before.id = %(before)s AND after.id = %(after)s AND l.digest IS NOT DISTINCT FROM after.digest
  AND l.texts <> before.texts AND (l.texts = after.texts OR l.job = after.job)
ORDER BY l.id DESC LIMIT 1

-- name: written_between
SELECT count(*) FROM corpus_text t JOIN corpus c ON c.id = t.corpus_id
WHERE c.name = %(corpus)s AND t.added > %(earlier)s AND t.added <= %(later)s AND (t.removed > %(later)s) IS NOT FALSE
