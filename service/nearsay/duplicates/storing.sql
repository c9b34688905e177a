-- name: members
SELECT part, rank, place, id, mark, score
FROM unnest(%(groups)s::bigint[], %(ranks)s::integer[], %(places)s::integer[], %(ids)b::text[], %(marks)s::bigint[],
            %(scores)s::float8[]) member (part, rank, place, id, mark, score)
