-- name: corpus
-- The lock keeps the corpus's removed rows from being deleted while the refresh reads them.
SELECT revision, forgotten_until FROM corpus WHERE id = %(corpus)s FOR SHARE

-- name: corpus_texts
SELECT texts FROM corpus WHERE id = %(corpus)s

-- name: count_pending
SELECT count(*) FROM corpus_text c
WHERE c.corpus_id = %(corpus)s AND c.added > %(since)s AND c.removed IS NULL
  AND NOT EXISTS (SELECT FROM {i}_text t WHERE t.id = c.id AND t.text = c.text OFFSET 0)

-- name: relabel
-- Where only the metadata has changed, and the title has not, nothing is encoded again.
UPDATE {i}_text t SET seq = c.seq, metadata = c.metadata
FROM corpus_text c
WHERE c.corpus_id = %(corpus)s AND c.added > %(since)s AND c.removed IS NULL AND t.id = c.id AND t.text = c.text
  AND {title} = {new_title}

-- name: remove_logged
DELETE FROM {i}_text t USING corpus_text c
WHERE c.corpus_id = %(corpus)s AND c.removed > %(since)s AND t.id = c.id AND t.seq = c.seq
RETURNING t.id, t.bag

-- name: remove_missing
DELETE FROM {i}_text t
WHERE NOT EXISTS (SELECT FROM corpus_text c WHERE c.corpus_id = %(corpus)s AND c.seq = t.seq AND c.removed IS NULL)
RETURNING t.id, t.bag

-- name: remove_passages
DELETE FROM {i}_passage WHERE id = ANY (%(ids)b::text[]) RETURNING bag

-- name: new_texts
SELECT seq, octet_length(text) FROM corpus_text c
WHERE c.corpus_id = %(corpus)s AND c.added > %(since)s AND c.removed IS NULL
  AND NOT EXISTS (SELECT FROM {i}_text t WHERE t.id = c.id OFFSET 0)
ORDER BY seq

-- name: texts
SELECT seq, {column} FROM corpus_text t WHERE corpus_id = %(corpus)s AND seq = ANY (%(seqs)s::bigint[]) ORDER BY seq

-- name: bags_with
SELECT coalesce((SELECT id FROM {i}_bag WHERE fingerprint = print), -1)
FROM unnest(%(prints)s::uuid[]) WITH ORDINALITY given (print, place) ORDER BY place

-- name: allot
UPDATE index_version SET next_word = next_word + %(words)s, next_bag = next_bag + %(bags)s WHERE id = %(index)s
RETURNING next_word - %(words)s AS word, next_bag - %(bags)s AS bag

-- name: remove_bags
-- The bags' postings and cell entries stay as tombstones until the next build. A search skips bags that have no text.
DELETE FROM {i}_bag b
WHERE id = ANY (%(bags)s::bigint[]) AND NOT EXISTS (SELECT FROM {bagged} t WHERE t.bag = b.id OFFSET 0)

-- name: advance
UPDATE index_version
SET revision = %(until)s, texts = texts + %(added)s - %(removed)s, passages = passages + %(passages)s,
    changes = changes + greatest(%(added)s, %(removed)s)
WHERE id = %(index)s RETURNING revision, texts, changes

-- name: build_under_way
SELECT max(id) FROM job WHERE target = 'index:' || %(name)s AND finished_at IS NULL

-- name: was_cancelled
SELECT state = 'cancelled' FROM job WHERE id = %(job)s::bigint
