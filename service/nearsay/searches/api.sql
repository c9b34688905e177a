-- name: searched
-- A stored passage has its length in place of its text.
SELECT part, score, text AS query, s.index || '@' || s.version AS index, s.options ->> 'measure' AS measure,
       s.options ->> 'space' AS space, id AS query_id, metadata, detail -> 'coverage' AS coverage,
       detail -> 'composed' AS composed, detail -> 'corrections' AS corrections, detail -> 'warnings' AS warnings,
       ARRAY(SELECT jsonb_build_object(
                        'id', h.id, 'text', h.text, 'score', h.score, 'metadata', h.metadata,
                        'explanation', h.detail -> 'explanation', 'passages', passages, 'passage', passages -> 0 -> 'text')
             FROM _result_rows h, LATERAL (
                 SELECT jsonb_agg(p || jsonb_build_object(
                            'text', substr(h.text, (p -> 'start')::integer + 1, (p -> 'text')::integer))) AS passages
                 FROM jsonb_array_elements(nullif(h.detail -> 'passages', 'null')) p) cut
             WHERE h.job = {job} AND h.part = t.part AND h.rank > 0 ORDER BY h.rank) AS hits
FROM (SELECT part, score, detail, detail ->> 'id' AS id, detail ->> 'text' AS text, detail -> 'metadata' AS metadata,
             NULL AS other_text
      FROM result_row WHERE job = {job} AND rank = 0) t, result s
WHERE s.job = {job} AND {condition}
