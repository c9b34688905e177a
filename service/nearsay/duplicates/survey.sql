-- name: spans
SELECT min(id) AS first, max(id) AS last
FROM (SELECT id, sum(octet_length(text) + 50) OVER (ORDER BY id) / %(size)s AS part FROM {i}_text) t
GROUP BY part ORDER BY part

-- name: texts
SELECT t.id, t.bag, _mark(t.text, t.metadata ->> %(within)s::text) AS mark,
       coalesce(hashtextextended(t.metadata ->> %(within)s::text, 0), 0) AS scope,
       CASE WHEN %(read)s THEN t.text ELSE '' END AS text
FROM {i}_text t WHERE t.id BETWEEN %(first)s AND %(last)s AND _bag_length(t.bag) > 0 AND ({passes}) ORDER BY t.id

-- name: stored
SELECT given.place - 1 AS place, t.text
FROM unnest(%(ids)b::text[], %(marks)s::bigint[]) WITH ORDINALITY given (id, mark, place),
     LATERAL (SELECT * FROM {i}_text WHERE id = given.id OFFSET 0) t
WHERE _mark(t.text, t.metadata ->> %(within)s::text) = given.mark

-- name: word_ids
SELECT word, id FROM {i}_word WHERE word = ANY (%(words)b)
