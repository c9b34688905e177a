-- name: claim
INSERT INTO space_teacher VALUES (%(draft)s, %(corpus)s, %(teacher)s)

-- name: of_space
SELECT t.corpus_id AS corpus, t.teacher FROM space_version v JOIN space_teacher t ON t.space_id = v.id
WHERE v.name = %(space)s AND v.is_current AND t.corpus_id = %(corpus)s

-- name: digests
SELECT digest FROM teacher_vector WHERE corpus_id = %(corpus)s AND teacher = %(teacher)s

-- name: keep
-- Rows are inserted in order of digest, so that two fits of one corpus cannot deadlock.
INSERT INTO teacher_vector
SELECT %(corpus)s, %(teacher)s, digest, vector FROM unnest(%(digests)s::bigint[], %(vectors)b::bytea[]) new (digest, vector)
ORDER BY digest ON CONFLICT DO NOTHING

-- name: vectors
SELECT v.vector FROM unnest(%(digests)s::bigint[]) WITH ORDINALITY wanted (digest, place),
    LATERAL (SELECT vector FROM teacher_vector
             WHERE corpus_id = %(corpus)s AND teacher = %(teacher)s AND digest = wanted.digest OFFSET 0) v
ORDER BY place

-- name: of_corpus
SELECT DISTINCT digest FROM teacher_vector WHERE corpus_id = %(corpus)s

-- name: forget
DELETE FROM teacher_vector WHERE corpus_id = %(corpus)s AND digest = ANY (%(digests)s::bigint[])
