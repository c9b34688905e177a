-- name: examples
WITH drawn AS (
    SELECT id, bag, hashtextextended(id, 0) AS lot FROM {i}_text
    WHERE _label(metadata, %(key)s) IS NOT NULL AND _bag_length(bag) > 0 ORDER BY lot LIMIT 10 * %(texts)s
), counted AS (
    SELECT *, sum(_bag_length(bag)) OVER (ORDER BY lot) AS so_far FROM (SELECT DISTINCT ON (bag) * FROM drawn ORDER BY bag, lot) one
)
SELECT c.bag, t.text, _tags(_label(t.metadata, %(key)s)) AS tags
FROM counted c, LATERAL (SELECT text, metadata FROM {i}_text WHERE id = c.id OFFSET 0) t
WHERE so_far <= %(words)s ORDER BY lot LIMIT %(texts)s

-- name: forget
DELETE FROM tag_weight WHERE index_id = %(index)s AND key = %(key)s

-- name: store
INSERT INTO tag_weight
SELECT index_id, key, term, weights::real[] FROM calibration, unnest(%(terms)b::text[], %(weights)b::text[]) given (term, weights)
WHERE index_id = %(index)s AND key = %(key)s

-- name: weights
-- The words come first, then the pairs, and last the intercept.
SELECT term, vector_send(weights::vector) AS weights FROM tag_weight WHERE index_id = %(index)s AND key = %(key)s
ORDER BY term = '', strpos(term, ' ') > 0, term
