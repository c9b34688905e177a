-- name: load
SELECT id, token, name, version, dimensions, median_length, weights, unknown, stop_words, query_stop_words,
       has_lemmas, has_pieces, analysis, pairs, senses, texts, avgtl, method, splitting, spelling, function_words
FROM space_version WHERE id = %(space)s

-- name: lemmas
-- Each of these look-ups is a LATERAL probe, so that statistics from before the space was made cannot
-- turn it into a scan.
SELECT l.form, l.lemma FROM unnest(%(forms)b::text[]) wanted,
    LATERAL (SELECT * FROM space_lemma WHERE space_id = %(space)s AND form = wanted OFFSET 0) l

-- name: held
SELECT w.term FROM unnest(%(terms)b::text[]) wanted,
    LATERAL (SELECT term FROM space_word WHERE space_id = %(space)s AND term = wanted OFFSET 0) w

-- name: vectors
SELECT w.term, w.vector FROM unnest(%(terms)b::text[]) wanted,
    LATERAL (SELECT * FROM space_word WHERE space_id = %(space)s AND term = wanted OFFSET 0) w

-- name: pairs
SELECT term, vector FROM space_word WHERE space_id = %(space)s AND term LIKE '%% %%'

-- name: document_frequencies
SELECT d.term, d.df FROM unnest(%(terms)b::text[]) wanted,
    LATERAL (SELECT * FROM space_df WHERE space_id = %(space)s AND term = wanted OFFSET 0) d

-- name: origin
-- This follows each space to its base. If a base has been pruned, its name is the answer.
WITH RECURSIVE line AS (
    SELECT name || '@' || version AS reference, 0 AS depth FROM space_version WHERE id = %(space)s
    UNION ALL
    SELECT s.parameters ->> 'base', depth + 1 FROM line JOIN space_version s ON s.name || '@' || s.version = reference
    WHERE s.method IN ('fit', 'senses')
)
SELECT split_part(reference, '@', 1) FROM line ORDER BY depth DESC LIMIT 1
