-- name: census
SELECT array_agg(seq) AS seqs, array_agg(_text_digest(text)) AS digests,
       array_agg(_label(metadata, %(label)s::text)) AS labels
FROM (SELECT * FROM corpus_text
      WHERE corpus_id = %(corpus)s AND seq BETWEEN %(first)s AND %(last)s
        AND added <= %(revision)s AND (removed IS NULL OR removed > %(revision)s)
      ORDER BY seq) texts

-- name: openings
-- This and `ids` look up each row by key (OFFSET 0), so that stale statistics cannot turn them into scans.
SELECT left(t.text, %(characters)s) FROM unnest(%(seqs)s::bigint[]) WITH ORDINALITY wanted (seq, place),
    LATERAL (SELECT text FROM corpus_text WHERE corpus_id = %(corpus)s AND seq = wanted.seq OFFSET 0) t
ORDER BY place

-- name: ids
SELECT t.id FROM unnest(%(seqs)s::bigint[]) WITH ORDINALITY wanted (seq, place),
    LATERAL (SELECT id FROM corpus_text WHERE corpus_id = %(corpus)s AND seq = wanted.seq OFFSET 0) t
ORDER BY place
