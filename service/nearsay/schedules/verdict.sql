-- name: subjects
SELECT id, subject::text FROM run WHERE id = ANY (%(runs)s::bigint[])

-- name: recorded_run
-- Find a deleted version's latest run with the same method as this run, preferably on the same data.
SELECT old.id FROM run new JOIN run old USING (kind, measure)
WHERE new.id = %(run)s AND old.subject = %(token)s::uuid AND old.parameters - 'sample' = new.parameters - 'sample'
ORDER BY old.digest IS NOT DISTINCT FROM new.digest DESC, old.id DESC LIMIT 1

-- name: runs_when_accepted
-- Find the accepted version's last run before its acceptance, or else its first after, with this run's method and data.
-- Do the same for the version that a person last accepted, so that many small drops cannot add up unseen.
SELECT DISTINCT ON (acceptance.place) old.id
FROM schedule s,
     LATERAL (VALUES (1, s.accepted, s.accepted_at), (2, s.approved, s.approved_at)) acceptance (place, token, at),
     _run_line new, _run_line old
WHERE s.id = %(schedule)s AND new.id = %(run)s AND old.subject = acceptance.token AND old.job <> new.job
  AND old.method #- '{3,sample}' = new.method #- '{3,sample}' AND old.digest IS NOT DISTINCT FROM new.digest
ORDER BY acceptance.place, old.created_at > acceptance.at, abs(extract(epoch FROM old.created_at - acceptance.at))

-- name: flag
INSERT INTO schedule_flag SELECT id, %(token)s::uuid FROM schedule WHERE id = %(schedule)s ON CONFLICT DO NOTHING

-- name: is_flagged
SELECT EXISTS (SELECT FROM schedule_flag WHERE schedule_id = %(schedule)s AND token = %(token)s::uuid)

-- name: accept
-- This does nothing if someone has accepted another version while the firing ran.
UPDATE schedule SET accepted = %(token)s::uuid, accepted_at = %(since)s,
                    approved = coalesce(approved, accepted), approved_at = coalesce(approved_at, accepted_at)
WHERE id = %(schedule)s AND accepted = %(former)s::uuid AND accepted <> %(token)s::uuid
