-- name: sources
-- The built-in space changes only by being corrected, so a rebuild takes its current version.
SELECT c.name AS corpus, s.name || CASE s.method WHEN 'default' THEN '' ELSE '@' || s.version END AS space,
       i.has_passages AS passages, i.title, i.messages
FROM index_version i JOIN corpus c ON c.id = i.corpus_id JOIN space_version s ON s.id = i.space_id
WHERE i.id = %(index)s

-- name: too_long
SELECT id FROM corpus_text
WHERE corpus_id = %(corpus)s AND removed IS NULL AND octet_length(text) > %(longest)s AND length(text) > %(longest)s LIMIT 1

-- name: share_in_long_texts
SELECT coalesce(sum(_bag_length(bag)) FILTER (WHERE _bag_length(bag) > %(words)s) / sum(_bag_length(bag)), 0)::float8 FROM {i}_text

-- name: create
INSERT INTO index_version (
    draft_of, name, corpus_id, space_id, built_revision, revision, layout, composed, wrapped, has_passages, title, messages)
VALUES (%(job)s, %(name)s, %(corpus)s, %(space)s, %(revision)s, %(revision)s, %(layout)s, 0, 0, %(passages)s, %(title)s,
        %(messages)s::boolean)
RETURNING id

-- name: clear_scratch
DELETE FROM scratch WHERE job_id = %(job)s

-- name: freeze
UPDATE index_version
SET built_texts = %(texts)s, texts = %(texts)s, built_passages = %(passages)s, passages = %(passages)s,
    next_bag = %(passages)s, avgtl = %(avgtl)s,
    next_word = %(words)s, common_words = %(common)s, cells = %(cells)s
WHERE id = %(index)s

-- name: add_coverage
UPDATE index_version SET coverage = coverage + %(known)s, composed = composed + %(composed)s WHERE id = %(index)s

-- name: has_current
SELECT EXISTS (
    SELECT FROM index_version WHERE is_current AND name = (SELECT name FROM index_version WHERE id = %(index)s))
