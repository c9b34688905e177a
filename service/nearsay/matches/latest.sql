-- name: added
SELECT seq, {values} FROM corpus_text t
WHERE corpus_id = %(corpus)s AND added > %(revision)s AND removed IS NULL AND {condition} ORDER BY seq

-- name: rulings
SELECT match_id, (_ruling(%(left)s, %(id)s, %(right)s, match_id)).same::integer::float8 FROM unnest(%(ids)s::text[]) match_id

-- name: called_same
SELECT seq FROM _called_same(%(left)s, %(id)s, %(right)s) k JOIN corpus_text t USING (corpus_id, id)
WHERE corpus_id = %(right)s AND removed IS NULL
