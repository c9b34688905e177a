-- name: upload
SELECT data FROM job_upload WHERE job_id = %(job)s AND part = %(part)s

-- name: marks
SELECT wanted, (SELECT _mark(text, NULL) FROM {i}_text WHERE id = wanted) FROM unnest(%(ids)b::text[]) wanted

-- name: rows
SELECT * FROM json_to_recordset(%(rows)s::json) given (part bigint, rank integer, id text, mark bigint, score float8, detail jsonb)

-- name: summary
SELECT index || '@' || version AS index, texts, hits
FROM result, (SELECT count(*) FILTER (WHERE rank = 0) AS texts, count(*) FILTER (WHERE rank > 0) AS hits
              FROM result_row WHERE job = %(job)s) counts
WHERE job = %(job)s
