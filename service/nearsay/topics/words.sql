-- name: word_ids
SELECT id FROM {i}_word WHERE word = ANY (%(words)s)

-- name: spellings
SELECT id, word FROM {i}_word WHERE id = ANY (%(ids)s::integer[])

-- name: texts
SELECT t.text FROM unnest(%(bags)s::bigint[]) wanted,
     LATERAL (SELECT left(text, %(cut)s) AS text FROM {i}_text t WHERE bag = wanted AND {passes} ORDER BY id || '' LIMIT 1) t
