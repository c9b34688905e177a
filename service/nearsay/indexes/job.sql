-- name: method
SELECT method FROM space_version WHERE name = %(name)s AND is_current

-- name: share_upload
INSERT INTO job_upload SELECT %(fitting)s, part, data FROM job_upload WHERE job_id = %(job)s

-- name: ended
SELECT result, CASE WHEN state <> 'succeeded' THEN coalesce(error, format('job %%s, its fit, was cancelled', id)) END AS failure
FROM job WHERE id = %(job)s
