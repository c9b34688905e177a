-- name: passing
SELECT array_send(_all_bags(i, %(predicate)s)) FROM index_version i WHERE id = %(index)s

-- name: read
-- The result is one row of packed arrays, since a Python object for each word would cost more than the scoring.
SELECT array_send(array_agg(b.id)) AS ids, {words} AS words, {centroids} AS centroids
FROM unnest(%(ids)s::bigint[]) wanted, LATERAL (SELECT * FROM {i}_bag WHERE id = wanted AND {condition} OFFSET 0) b

-- name: read_range
SELECT array_send(array_agg(b.id)) AS ids, {words} AS words, {centroids} AS centroids
FROM (SELECT * FROM {i}_bag WHERE id BETWEEN %(first)s::bigint AND %(last)s::bigint AND {condition} ORDER BY id) b
