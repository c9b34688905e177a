-- name: matches
SELECT part, id, text, other_id AS match_id, other_text AS match_text, score, margin, rank,
       metadata, other_metadata AS match_metadata, detail AS explanation
FROM _result_rows t WHERE job = {job} AND place = 0 AND {condition}
