-- name: pin
-- The pin delays the erasing of removed texts until the job has stored its answers, so they are erased from those too.
INSERT INTO corpus_pin VALUES (%(job)s, %(corpus)s, %(revision)s)

-- name: pin_labels
INSERT INTO pinned_label SELECT %(job)s, bag, seq, id, _label(metadata, %(key)s) FROM {i}_text t WHERE {passes}

-- name: upload
SELECT data FROM job_upload WHERE job_id = %(job)s AND part = %(part)s

-- name: rows
SELECT part, rank, id, CASE WHEN rank > 0 THEN _mark(text, NULL) END, score, detail
FROM jsonb_to_recordset(%(rows)s::jsonb) given (part bigint, rank integer, id text, text text, score float8, detail jsonb)

-- name: finish
UPDATE result SET options = options || jsonb_build_object('calibrated', %(calibrated)s::boolean)
FROM (SELECT count(*) AS texts, count(detail ->> 'label') AS answered FROM result_row WHERE job = %(job)s AND rank = 0) counts
WHERE job = %(job)s
RETURNING index || '@' || version AS index, texts, answered, %(calibrated)s::boolean AS calibrated
