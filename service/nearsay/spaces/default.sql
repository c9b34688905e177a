-- name: by_analysis
SELECT analysis, id FROM space_version WHERE name = %(name)s

-- name: parameters
SELECT parameters FROM space_version WHERE id = %(space)s

-- name: copy
-- Copy the first version, without the words that the new analysis never gives, such as those with accents. From the
-- third analysis on, words of scripts without spaces are left out too. They are then composed from pieces, so that each
-- resembles the longer words that contain it.
WITH pieces AS (
    INSERT INTO space_piece SELECT %(draft)s, piece, vector FROM space_piece WHERE space_id = %(first)s
), merges AS (
    INSERT INTO space_merge SELECT %(draft)s, pair, rank FROM space_merge WHERE space_id = %(first)s
)
INSERT INTO space_word SELECT %(draft)s, rank, word, term, vector FROM space_word
WHERE space_id = %(first)s AND (term ~ '^[a-z]+$' OR _tokens(term, %(analysis)s) = ARRAY[term])
  AND (%(analysis)s < 3 OR NOT _is_unspaced(term))
