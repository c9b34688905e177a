-- name: candidates
SELECT array_send(
    _candidates(i, %(column)s, %(probe)s::vector::halfvec, %(sharing)s::bigint[], %(wanted)s, %(extra)s, %(predicate)s,
                %(near)s::bigint[]))
FROM index_version i WHERE id = %(index)s
