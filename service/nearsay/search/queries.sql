-- name: unknown
SELECT given FROM unnest(%(words)b::text[]) given
WHERE NOT EXISTS (SELECT FROM {i}_word WHERE word = given OFFSET 0)
  AND NOT EXISTS (SELECT FROM space_word WHERE space_id = %(space)s AND term = given OFFSET 0)
