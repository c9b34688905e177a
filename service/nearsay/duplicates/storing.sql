-- name: forget
-- The lock makes two searches of one index finish one after the other, and keeps a refresh out meanwhile.
SELECT _forget_duplicates(id) FROM index_version WHERE id = %(index)s FOR NO KEY UPDATE

-- name: record
INSERT INTO duplicate_search (index_id, name, corpus_id, threshold, within, filter)
SELECT id, name, corpus_id, %(threshold)s, %(within)s, %(filter)s FROM index_version WHERE id = %(index)s
RETURNING id

-- name: store
-- A text may have been erased since it was read.
INSERT INTO duplicate_member (search_id, id, mark, group_id, leads, score)
SELECT %(search)s, g.id, g.mark, g.group_id, g.leads = 1, g.score
FROM unnest(%(ids)b::text[], %(marks)s::bigint[], %(groups)s::bigint[], %(leads)s::integer[], %(scores)s::float8[])
     g (id, mark, group_id, leads, score)
WHERE _is_unchanged(%(corpus)s, g.id, g.mark, %(within)s)

-- name: count
SELECT %(reference)s::text AS index, %(threshold)s::float8 AS threshold,
       count(DISTINCT representative) AS groups, count(*) AS texts FROM _duplicate_members(%(index)s)
