-- name: doubted
-- Fetching and hashing every row's texts would take most of the time, so this reads `_result_rows` only where it must. A
-- row's texts can have changed only while a corpus still holds replaced or removed texts, since deleting those erases the row.
-- Windows take the place of joins, which the planner would make quadratic since it expects few rows. A result of release 2
-- has no probabilities and no rivals, so its scores and margins stand in for them.
SELECT part, other_id AS match_id, score, margin, probability, rank, claims, has_rival,
       array_remove(ARRAY[
           'all',
           CASE WHEN has_rival OR (probability IS NULL AND rank = 1 AND margin < 0.05) THEN 'close' END,
           CASE WHEN claims > 1 THEN 'claimed' END,
           CASE WHEN coalesce(probability, score) < 0.5 THEN 'weak' END,
           CASE WHEN other_id IS NULL THEN 'unmatched' END], NULL) AS kinds
FROM (
    SELECT *, CASE WHEN rank = 1 THEN count(other_id) OVER (PARTITION BY other_id, rank, place) ELSE 0 END AS claims,
           rank = 1 AND bool_or(place = 2) OVER (PARTITION BY part) AS has_rival
    FROM result_row r
    WHERE job = {job} AND place <> 1 AND (
        NOT EXISTS (SELECT FROM result s JOIN corpus_text t ON t.corpus_id IN (s.corpus_id, s.other_id) WHERE s.job = {job} AND removed IS NOT NULL)
        OR EXISTS (SELECT FROM _result_rows WHERE (job, part, rank, place) = (r.job, r.part, r.rank, r.place) OFFSET 0))) r
WHERE place = 0 AND (NOT {is_filter} OR EXISTS (
    SELECT FROM _result_rows t WHERE (job, part, rank, place) = (r.job, r.part, r.rank, 0) AND {condition} OFFSET 0))

-- name: with_texts
-- One row of the `page` as JSON, with its texts and its rival.
SELECT to_jsonb(page) || jsonb_build_object(
    'id', id, 'text', text, 'metadata', metadata, 'match_text', other_text, 'match_metadata', other_metadata, 'rival', (
        SELECT jsonb_build_object('id', other_id, 'text', other_text, 'metadata', other_metadata, 'score', score, 'probability', probability)
        FROM _result_rows WHERE page.has_rival AND (job, part, place) = ({job}, page.part, 2)))
FROM _result_rows WHERE (job, part, rank, place) = ({job}, page.part, page.rank, 0)

-- name: counts
SELECT kind, count(*) FROM ({rows}) t, unnest(kinds) kind GROUP BY kind
