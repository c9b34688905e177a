-- name: list
SELECT v.id, v.match_id, v.same, t.text, other.text AS match_text, v.given_by, v.given_at, EXISTS (
    SELECT FROM (VALUES (v.marks, _marks(t.text, t.metadata)), (v.match_marks, _marks(other.text, other.metadata))) m (was, now)
    WHERE was <> now AND (%(keys)s::text[] IS NULL OR EXISTS (
        SELECT FROM unnest(%(keys)s::text[]) key WHERE was -> key IS DISTINCT FROM now -> key))) AS changed
FROM _verdict_link v,
     LATERAL (SELECT * FROM corpus_text WHERE corpus_id = v.corpus_id AND id = v.id AND removed IS NULL OFFSET 0) t,
     LATERAL (SELECT * FROM corpus_text WHERE corpus_id = v.other_id AND id = v.match_id AND removed IS NULL OFFSET 0) other
WHERE (v.corpus_id, v.other_id) = (%(left)s, %(right)s) AND NOT (v.is_reversed AND v.corpus_id = v.other_id)
ORDER BY v.given_at, v.id, v.match_id LIMIT %(limit)s OFFSET %(offset)s

-- name: rulings
SELECT p.id, p.match_id, r.same, EXISTS (SELECT FROM verdict WHERE pair = _pair(%(left)s, p.id, %(right)s, p.match_id)) AS is_given
FROM unnest(%(ids)s::text[], %(match_ids)s::text[]) p (id, match_id), _ruling(%(left)s, p.id, %(right)s, p.match_id) r
WHERE r.same IS NOT NULL
