-- name: corrections
-- One call of `_corrections` takes a limited number of typos, so the words are passed in slices.
SELECT c.* FROM index_version i, generate_series(1, cardinality(%(words)b::text[]), %(slice)s::integer) first,
     _corrections(i, _space(i), (%(words)b::text[])[first:first + %(slice)s - 1]) c
WHERE i.id = %(index)s

-- name: typos
SELECT unnest(_typos(i, _unknown_words(i, _space(i), %(words)b::text[], NULL), NULL))
FROM index_version i WHERE i.id = %(index)s

-- name: spellings
-- The words can be joined by spaces, since no word has a space in it.
SELECT string_agg(word, ' ') AS words, array_send(array_agg(mask)) AS masks FROM (SELECT * FROM {i}_spelling ORDER BY id) s
