-- name: create
INSERT INTO space_version (draft_of, name, method, parameters, seed, corpus, corpus_revision, weights, unknown,
                           stop_words, query_stop_words, analysis, splitting, spelling, function_words)
VALUES (%(job)s, %(name)s, %(method)s, %(parameters)s, %(seed)s, %(corpus)s, %(revision)s, %(weights)s, %(unknown)s,
        %(stop_words)s, %(query_stop_words)s, %(analysis)s, %(splitting)s, %(spelling)s, %(function_words)s)
RETURNING id

-- name: read_like
UPDATE space_version d
SET (splitting, spelling, function_words, query_stop_words) = (b.splitting, b.spelling, b.function_words, b.query_stop_words)
FROM space_version b WHERE d.id = %(draft)s AND b.id = %(base)s

-- name: analysis
SELECT analysis FROM space_version WHERE id = %(draft)s

-- name: set_statistics
UPDATE space_version SET texts = %(texts)s, avgtl = %(avgtl)s WHERE id = %(draft)s

-- name: measure
UPDATE space_version v
SET words = w.words, pairs = w.pairs, dimensions = w.dimensions, median_length = w.median_length,
    has_lemmas = EXISTS (SELECT FROM space_lemma WHERE space_id = v.id),
    has_pieces = EXISTS (SELECT FROM space_piece WHERE space_id = v.id)
FROM (
    SELECT count(*) FILTER (WHERE NOT is_pair) AS words, count(*) FILTER (WHERE is_pair) AS pairs,
           max(dimensions) AS dimensions,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY length) FILTER (WHERE NOT is_pair) AS median_length
    FROM (SELECT vector_dims(vector) AS dimensions, vector_norm(vector) AS length,
                 term LIKE '%% %%' IS TRUE AS is_pair
          FROM space_word WHERE space_id = %(draft)s) each_word
) w
WHERE v.id = %(draft)s AND w.words > 0
RETURNING v.words, v.dimensions, NOT EXISTS (SELECT FROM space_version WHERE name = v.name AND is_current) AS is_first

-- name: method
SELECT method FROM space_version WHERE name = %(name)s AND is_current
