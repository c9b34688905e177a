-- name: by_analysis
SELECT analysis, id FROM space_version WHERE name = %(name)s

-- name: parameters
SELECT parameters FROM space_version WHERE id = %(space)s

-- name: copy
-- Less the words, such as those with accents, that the new analysis never gives. From the third analysis on, the
-- words of scripts without spaces are all composed, so that each shares its spelling with the longer words that hold it.
WITH pieces AS (
    INSERT INTO space_piece SELECT %(draft)s, piece, vector FROM space_piece WHERE space_id = %(first)s
), merges AS (
    INSERT INTO space_merge SELECT %(draft)s, pair, rank FROM space_merge WHERE space_id = %(first)s
)
INSERT INTO space_word SELECT %(draft)s, rank, word, term, vector FROM space_word
WHERE space_id = %(first)s AND (term ~ '^[a-z]+$' OR _tokens(term, %(analysis)s) = ARRAY[term])
  AND (%(analysis)s < 3 OR NOT _is_unspaced(term))
