-- name: doubted
-- Windows take the place of joins, which the planner would make quadratic since it expects few rows. A result of release 2
-- has no probabilities and no rivals, so its scores and margins stand in for them.
SELECT part, id, text, metadata, other_id AS match_id, other_text AS match_text, other_metadata AS match_metadata,
       score, margin, probability, rank, rival, claims,
       array_remove(ARRAY[
           'all',
           CASE WHEN rival IS NOT NULL OR (probability IS NULL AND rank = 1 AND margin < 0.05) THEN 'close' END,
           CASE WHEN claims > 1 THEN 'claimed' END,
           CASE WHEN coalesce(probability, score) < 0.5 THEN 'weak' END,
           CASE WHEN other_id IS NULL THEN 'unmatched' END], NULL) AS kinds
FROM (
    SELECT *, CASE WHEN rank = 1 THEN count(other_id) OVER (PARTITION BY other_id, rank, place) ELSE 0 END AS claims,
           CASE WHEN rank = 1 THEN jsonb_agg(jsonb_build_object(
               'id', other_id, 'text', other_text, 'metadata', other_metadata, 'score', score, 'probability', probability)
           ) FILTER (WHERE place = 2) OVER (PARTITION BY part) -> 0 END AS rival
    FROM _result_rows WHERE job = {job} AND place <> 1) t
WHERE place = 0 AND {condition}

-- name: counts
SELECT kind, count(*) FROM ({rows}) t, unnest(kinds) kind GROUP BY kind
