-- name: pieces
SELECT p.piece, p.vector FROM unnest(%(pieces)b::text[]) wanted,
    LATERAL (SELECT * FROM space_piece WHERE space_id = %(space)s AND piece = wanted OFFSET 0) p

-- name: merges
SELECT string_agg(pair, E'\n' ORDER BY rank) FROM space_merge WHERE space_id = %(space)s

-- name: scores
SELECT p.piece, p.score FROM unnest(%(pieces)b::text[]) wanted,
    LATERAL (SELECT piece, score FROM space_piece WHERE space_id = %(space)s AND piece = wanted OFFSET 0) p

-- name: every_score
SELECT string_agg(piece, ' ') AS pieces, array_send(array_agg(score)) AS scores FROM space_piece WHERE space_id = %(space)s

-- name: foreign
SELECT * FROM _not_in_dictionaries(%(words)b::text[], ARRAY[%(language)s::text])

-- name: dictionary
SELECT string_agg(words, '') FROM dictionary WHERE language = %(language)s
