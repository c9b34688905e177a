-- name: sample
-- The texts are drawn by their ids, so a corpus that grows keeps most of its sample.
WITH drawn AS (
    SELECT seq, hashtextextended(id, 0) AS lot, octet_length(text) AS size FROM corpus_text
    WHERE corpus_id = %(corpus)s AND added <= %(revision)s AND (removed IS NULL OR removed > %(revision)s)
    ORDER BY lot, seq LIMIT %(texts)s
)
SELECT t.text, ARRAY(SELECT key || ' is ' || left(label, 100) FROM _labels(t.metadata) LIMIT 30) AS labels
FROM (SELECT seq, sum(size) OVER (ORDER BY lot, seq) AS so_far FROM drawn) d,
     LATERAL (SELECT text, metadata FROM corpus_text WHERE corpus_id = %(corpus)s AND seq = d.seq OFFSET 0) t
WHERE so_far <= %(characters)s ORDER BY so_far
