-- name: history
SELECT id, version, is_current, was_current, ARRAY(
    SELECT 'job ' || id FROM job
    WHERE finished_at IS NULL
      AND (id = v.draft_of OR id IN (SELECT job_id FROM {noun}_pin WHERE {noun}_id = v.id))
    UNION {dependants}) AS users
FROM {noun}_version v WHERE name = %(name)s AND version IS NOT NULL ORDER BY version DESC

-- name: indexes_on_space
SELECT coalesce('index ' || quote_literal(i.name || '@' || i.version), 'job ' || i.draft_of)
FROM index_version i WHERE i.space_id = v.id AND i.companion_of IS NULL

-- name: nothing
SELECT NULL WHERE false

-- name: is_current
SELECT EXISTS (SELECT FROM {noun}_version WHERE is_current AND name || '@' || version = %(reference)s)

-- name: unset_current
UPDATE {noun}_version SET is_current = false WHERE name = %(name)s AND is_current

-- name: set_current
UPDATE {noun}_version SET is_current = true, was_current = true WHERE id = %(id)s

-- name: pin
INSERT INTO {noun}_pin VALUES (%(job)s, %(id)s) ON CONFLICT DO NOTHING

-- name: publish
UPDATE {noun}_version v
SET version = coalesce(version, (SELECT coalesce(max(version), 0) + 1 FROM {noun}_version WHERE name = v.name)),
    draft_of = CASE WHEN NOT %(finished)s THEN draft_of END,
    created_at = now()
WHERE id = %(id)s RETURNING name || '@' || version

-- name: delete
WITH pins AS (DELETE FROM {noun}_pin WHERE {noun}_id = ANY (%(ids)s::bigint[]))
DELETE FROM {noun}_version WHERE id = ANY (%(ids)s::bigint[])
