-- name: doubted
-- A result of release 2 has no probabilities and no rivals, so its scores and margins stand in for them.
WITH held AS MATERIALIZED (SELECT * FROM _result_rows WHERE job = {job} AND place <> 1),
     claim AS (SELECT other_id, count(*) AS claims FROM held WHERE (rank, place) = (1, 0) GROUP BY other_id),
     rival AS (SELECT part, jsonb_build_object(
                   'id', other_id, 'text', other_text, 'metadata', other_metadata, 'score', score, 'probability', probability) AS rival
               FROM held WHERE place = 2)
SELECT t.part, t.id, t.text, t.metadata, t.other_id AS match_id, t.other_text AS match_text, t.other_metadata AS match_metadata,
       t.score, t.margin, t.probability, t.rank, r.rival, coalesce(c.claims, 0) AS claims,
       array_remove(ARRAY[
           'all',
           CASE WHEN r.rival IS NOT NULL OR (t.probability IS NULL AND t.rank = 1 AND t.margin < 0.05) THEN 'close' END,
           CASE WHEN c.claims > 1 THEN 'claimed' END,
           CASE WHEN coalesce(t.probability, t.score) < 0.5 THEN 'weak' END,
           CASE WHEN t.other_id IS NULL THEN 'unmatched' END], NULL) AS kinds
FROM (SELECT * FROM held t WHERE place = 0 AND {condition}) t
LEFT JOIN claim c ON t.rank = 1 AND c.other_id = t.other_id
LEFT JOIN rival r ON t.rank = 1 AND r.part = t.part

-- name: counts
SELECT kind, count(*) FROM ({rows}) t, unnest(kinds) kind GROUP BY kind
