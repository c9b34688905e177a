-- name: answers
-- The filter's words are looked for in the text and in its label or tags. Evidence that release 2 stored names no label,
-- and speaks for the best one.
SELECT part, text AS query, detail ->> 'label' AS label, score AS confidence, detail -> 'alternatives' AS alternatives,
       ARRAY(SELECT json_build_object('id', e.id, 'text', e.text, 'score', e.score, 'message', e.detail -> 'message',
                                      'label', coalesce(e.detail ->> 'label', t.detail ->> 'label', t.detail #>> '{{alternatives,0,label}}'))
             FROM _result_rows e
             WHERE e.job = {job} AND e.part = t.part AND e.rank > 0 ORDER BY e.rank) AS evidence,
       s.index || '@' || s.version AS index, s.options -> 'calibrated' AS calibrated, id AS query_id, metadata,
       coalesce(detail -> 'corrections', jsonb_build_object()) AS corrections, detail -> 'message' AS message,
       coalesce(detail -> 'unmatched', '[]') AS unmatched, detail -> 'tags' AS tags
FROM (SELECT part, score, detail, detail ->> 'id' AS id, detail ->> 'text' AS text, detail -> 'metadata' AS metadata,
             concat_ws(' ', detail ->> 'label', jsonb_path_query_array(detail, '$.tags[*].label')) AS other_text
      FROM result_row WHERE job = {job} AND rank = 0) t, result s
WHERE s.job = {job} AND {condition}

-- name: awaits_calibration
SELECT EXISTS (SELECT FROM calibration WHERE index_id = i.id AND key = '' AND due)
       AND NOT EXISTS (SELECT FROM calibration WHERE index_id = i.id AND key = %(key)s)
FROM _index(%(index)s) i

-- name: predicted_keys
-- In a list of objects, an id or a colour is predicted as well as the name is, but says less.
SELECT key FROM calibration WHERE index_id = (_index(%(index)s)).id AND skill IS NOT NULL
ORDER BY tag_curves IS NOT NULL AND key LIKE '%%.%%' AND key NOT LIKE '%%.name', skill DESC, key

-- name: best_labelled_index
SELECT i.name FROM calibration c JOIN index_version i ON i.id = c.index_id
WHERE i.is_current AND skill IS NOT NULL ORDER BY skill DESC, i.name LIMIT 1
