-- name: show
SELECT * FROM runs WHERE run = %(run)s

-- name: list
SELECT * FROM runs WHERE (run < %(before)s::bigint) IS NOT FALSE ORDER BY run DESC LIMIT %(limit)s

-- name: arrays
SELECT keys, scores, gold FROM run WHERE id = %(run)s

-- name: scores
-- The text of a sampled query is read from its corpus and not copied, so that erasing it there erases it here.
SELECT s.position, s.subset, s.text_id, coalesce(s.text_a, t.text) AS text_a, s.text_b, s.gold, s.score
FROM run_scores s
LEFT JOIN corpus_text t ON t.id = s.text_id AND t.removed IS NULL AND t.corpus_id = (
    SELECT c.id FROM run r JOIN corpus c ON c.name = r.provenance #>> '{index,corpus}' WHERE r.id = %(run)s)
WHERE s.run = %(run)s AND (%(positions)s::integer[] IS NULL OR s.position = ANY (%(positions)s::integer[]))
ORDER BY s.position
