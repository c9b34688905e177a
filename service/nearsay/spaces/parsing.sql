-- name: unparsed
SELECT seq, text FROM corpus_text
WHERE corpus_id = %(corpus)s AND seq BETWEEN %(first)s AND %(last)s AND parse IS NULL
  AND added <= %(revision)s AND (removed IS NULL OR removed > %(revision)s)
ORDER BY seq

-- name: keep
-- The range on `seq` prevents a scan of the whole corpus, whatever the planner's statistics say.
UPDATE corpus_text SET parse = %(parses)s::jsonb -> seq::text
WHERE corpus_id = %(corpus)s AND seq BETWEEN %(first)s AND %(last)s AND parse IS NULL
  AND %(parses)s::jsonb ? seq::text
