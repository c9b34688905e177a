-- name: values
SELECT seq, {values} FROM unnest(%(seqs)s::bigint[]) wanted (seq)
CROSS JOIN LATERAL (SELECT text, metadata FROM corpus_text t WHERE corpus_id = %(corpus)s AND t.seq = wanted.seq OFFSET 0) t

-- name: seqs
-- Removed rows are listed too, since a record that has changed was compared under the seq of its earlier row.
SELECT seq, wanted.id FROM unnest(%(ids)s::text[]) wanted (id),
     LATERAL (SELECT seq FROM corpus_text t WHERE corpus_id = %(corpus)s AND t.id = wanted.id COLLATE "C" AND removed IS NULL OFFSET 0) t
UNION ALL
SELECT seq, id FROM corpus_text WHERE corpus_id = %(corpus)s AND removed IS NOT NULL AND id = ANY (%(ids)s::text[])

-- name: records
SELECT seq, id, text, metadata, {values} AS values FROM unnest(%(seqs)s::bigint[]) wanted (seq)
CROSS JOIN LATERAL (
    SELECT id, text, metadata FROM corpus_text t WHERE corpus_id = %(corpus)s AND t.seq = wanted.seq AND removed IS NULL OFFSET 0) t
