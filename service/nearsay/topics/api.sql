-- name: topics
-- A topic is listed if any of its texts passes the filter.
SELECT * FROM _topics({job}) p WHERE NOT {is_filter} OR EXISTS (SELECT FROM ({members}) t WHERE part = p.topic AND {condition} OFFSET 0)

-- name: texts
SELECT part, rank, place, id, text, nullif(part, 0) AS topic, score, metadata FROM ({members}) t WHERE {condition}
