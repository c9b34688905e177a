-- name: first_passing
SELECT array_send(ARRAY(SELECT t.bag FROM {bagged} t WHERE {passes} LIMIT {most}))

-- name: passing_among
SELECT array_send(_first_passing(i, %(bags)s::bigint[], %(predicate)s, cardinality(%(bags)s::bigint[])))
FROM index_version i WHERE id = %(index)s

-- name: postings
SELECT array_send(array_agg(word)) AS words, array_send(array_agg((length(sent) - 20) / 12)) AS sizes,
       string_agg(substring(sent FROM 21), '') AS bags
FROM unnest(%(words)s::integer[]) wanted,
     LATERAL (SELECT word, array_send(bags) AS sent FROM {i}_posting WHERE word = wanted AND {segments} OFFSET 0) p
