-- name: size
SELECT words + pairs FROM space_version WHERE id = %(space)s

-- name: words
SELECT word, vector FROM space_word WHERE space_id = %(space)s ORDER BY rank
