-- name: made
SELECT name || '@' || version AS space, words, dimensions FROM space_version WHERE name = %(name)s AND is_current
