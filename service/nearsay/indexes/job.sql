-- name: is_base
SELECT coalesce((SELECT has_pieces AND corpus IS NULL AND senses IS NULL FROM space_version WHERE name = %(name)s AND is_current),
                %(name)s::text = %(multilingual)s::text)

-- name: share_upload
INSERT INTO job_upload SELECT %(fitting)s, part, data FROM job_upload WHERE job_id = %(job)s

-- name: ended
SELECT result, CASE WHEN state <> 'succeeded' THEN coalesce(error, format('job %%s, its fit, was cancelled', id)) END AS failure
FROM job WHERE id = %(job)s
