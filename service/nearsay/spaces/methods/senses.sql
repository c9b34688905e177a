-- name: has_senses
SELECT senses IS NOT NULL FROM space_version WHERE id = %(base)s

-- name: set_senses
UPDATE space_version SET senses = %(senses)s::jsonb - 'space' WHERE id = %(draft)s

-- name: copy_base
-- The base is copied so that it can be dropped later. Keys like dog.n.01 are left out, since senses get those names.
WITH lemmas AS (
    INSERT INTO space_lemma SELECT %(draft)s, form, lemma FROM space_lemma WHERE space_id = %(base)s
), pieces AS (
    INSERT INTO space_piece SELECT %(draft)s, piece, vector, score FROM space_piece WHERE space_id = %(base)s
), merges AS (
    INSERT INTO space_merge SELECT %(draft)s, pair, rank FROM space_merge WHERE space_id = %(base)s
)
INSERT INTO space_word SELECT %(draft)s, rank, word, term, vector FROM space_word
WHERE space_id = %(base)s AND word !~ '[.][nvar][.][0-9]+$'
