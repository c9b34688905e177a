-- name: adopt_senses
UPDATE space_word SET term = word WHERE space_id = %(draft)s AND word ~ '^bn:[0-9]{8}[nvar]$'

-- name: replies
SELECT request, reply FROM babelfy_reply WHERE request = ANY (%(requests)b::bytea[])

-- name: keep
WITH answered AS (DELETE FROM babelfy_refusal)
INSERT INTO babelfy_reply VALUES (%(request)s, %(reply)s) ON CONFLICT DO NOTHING

-- name: has_answered
SELECT EXISTS (SELECT FROM babelfy_reply)

-- name: note_refusal
-- Record the time of the first refusal, and return whether a daily quota should have been renewed since.
INSERT INTO babelfy_refusal DEFAULT VALUES ON CONFLICT (only_row) DO UPDATE SET only_row = true
RETURNING since < now() - interval '25 hours'
