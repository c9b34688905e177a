-- name: all_bags
SELECT array_send(_all_bags(i, %(predicate)s)) FROM index_version i WHERE id = %(index)s

-- name: candidates
SELECT array_send(
    _candidates(i, %(column)s, %(probe)s::vector::halfvec, %(sharing)s::bigint[], %(wanted)s, %(extra)s, %(predicate)s,
                %(near)s::bigint[]))
FROM index_version i WHERE id = %(index)s

-- name: bags
-- One row of packed arrays, since a Python object for each word would cost more than the scoring.
SELECT array_send(array_agg(b.id)) AS ids,
       array_send(array_agg(coalesce(1 - (b.{column} <=> (SELECT %(probe)s::vector::halfvec)), 0))) AS cosines,
       string_agg(substring(array_send(b.words) FROM 21), '') AS words
FROM unnest(%(ids)s::bigint[]) wanted,
     LATERAL (SELECT * FROM {i}_bag WHERE id = wanted AND cardinality(words) > 0 OFFSET 0) b
