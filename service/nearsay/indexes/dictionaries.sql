-- name: unprepared
-- An index with analysis 1 has no corrections, and a draft is prepared when it is published.
SELECT i.id FROM index_version i JOIN space_version s ON s.id = i.space_id
WHERE i.languages IS NULL AND i.version IS NOT NULL AND s.analysis >= 2 ORDER BY i.id

-- name: index_endings
CREATE INDEX IF NOT EXISTS {i}_word_endings ON {i}_word (reverse(word))

-- name: sample
-- Sampling by a hash stays fair even if the corpus's languages alternate in a fixed pattern.
SELECT left(text, %(cut)s) FROM {i}_text
WHERE hashint8(seq) %% (SELECT 1 + texts / %(texts)s FROM index_version WHERE id = %(index)s) = 0

-- name: languages
SELECT languages FROM index_version WHERE id = %(index)s

-- name: count_words
SELECT count(*) FROM (SELECT FROM {i}_spelling LIMIT %(most)s) counted

-- name: set_languages
UPDATE index_version SET languages = %(languages)s::text[] WHERE id = %(index)s

-- name: unknown
SELECT * FROM _not_in_dictionaries(%(words)b::text[], %(languages)s::text[])

-- name: is_stored
SELECT EXISTS (SELECT FROM dictionary WHERE language = %(language)s)

-- name: store
-- Another build may be storing the same language at this moment.
INSERT INTO dictionary
SELECT %(language)s, split_part(page, ' ', 1), ' ' || page || ' ' FROM unnest(%(pages)b::text[]) page
ON CONFLICT DO NOTHING
