-- name: words
SELECT term AS key, vector FROM space_word WHERE space_id = %(base)s AND term IS NOT NULL ORDER BY rank

-- name: pieces
SELECT piece AS key, vector, score FROM space_piece WHERE space_id = %(base)s ORDER BY piece

-- name: copy_merges
INSERT INTO space_merge SELECT %(draft)s, pair, rank FROM space_merge WHERE space_id = %(base)s
