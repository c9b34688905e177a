-- name: centroids
SELECT array_send(array_agg(b.id)) AS ids, string_agg(halfvec_send(b.{column}), '') AS values
FROM unnest(%(ids)s::bigint[]) wanted,
     LATERAL (SELECT * FROM {i}_bag WHERE id = wanted AND {column} IS NOT NULL OFFSET 0) b

-- name: words
SELECT array_send(array_agg(b.id)) AS ids, string_agg(substring(array_send(b.words) FROM 21), '') AS values
FROM unnest(%(ids)s::bigint[]) wanted, LATERAL (SELECT * FROM {i}_bag WHERE id = wanted OFFSET 0) b
