-- name: create
-- A companion never gets a version number or becomes current, so its name cannot clash with that of a user's index.
INSERT INTO index_version (companion_of, messages, name, corpus_id, space_id, built_revision, revision, layout, composed)
SELECT id, true, name || ' messages', corpus_id, space_id, built_revision, revision, layout, 0
FROM index_version WHERE id = %(index)s RETURNING id

-- name: store
INSERT INTO boilerplate SELECT %(index)s, unnest(%(passages)b::text[])

-- name: count_added
UPDATE index_version SET wrapped = wrapped + %(wrapped)s WHERE id = %(index)s AND %(wrapped)s > 0

-- name: has_many_wrapped
SELECT (wrapped > %(share)s * texts) IS TRUE FROM index_version WHERE id = %(index)s
