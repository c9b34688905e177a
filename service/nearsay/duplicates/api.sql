-- name: members
-- A group is listed whole if any of its members passes the filter.
SELECT * FROM (
    SELECT representative, id, score, text, metadata, count(*) OVER whole AS size, min(score) OVER whole AS weakest,
           bool_or({condition}) OVER whole AS passes
    FROM (SELECT *, NULL AS other_text FROM _duplicate_members({job})) t WINDOW whole AS (PARTITION BY representative)) m
WHERE passes
