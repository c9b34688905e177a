-- name: describe
SELECT s.job, c.name AS corpus, other.name AS match_corpus, s.index || coalesce('@' || s.version, '') AS index, s.options
FROM result s JOIN corpus c ON c.id = s.corpus_id LEFT JOIN corpus other ON other.id = s.other_id
WHERE s.task = %(task)s AND s.draft_of IS NULL AND s.job IN ({jobs}) ORDER BY s.job DESC

-- name: of_index
SELECT r.job FROM result r JOIN index_version i ON (i.name, i.corpus_id) = (r.index, r.corpus_id)
WHERE i.id = (%(ids)s::bigint[])[1]
  AND r.job = coalesce(%(job)s::numeric, (SELECT job FROM _latest_result WHERE index_id = i.id AND task = %(task)s))

-- name: of_corpora
SELECT job FROM result WHERE array_remove(ARRAY[corpus_id, other_id], NULL) = %(ids)s::bigint[] AND job = coalesce(%(job)s::numeric, job)

-- name: shown
SELECT job FROM _latest_result WHERE is_current UNION ALL SELECT job FROM _latest_match

-- name: has_words
SELECT format('_has_words(concat_ws('' '', t.text, t.other_text), %%L)', %(words)b::text[])

-- name: rows
SELECT ({as_json})::text AS json FROM (SELECT * FROM ({rows}) t ORDER BY {order} LIMIT {limit} OFFSET {offset}) page

-- name: groups
SELECT ({as_json})::text AS json FROM (SELECT *, dense_rank() OVER (ORDER BY {order}) - {offset} AS number FROM ({rows}) t) page
WHERE number > 0 AND (number <= {limit}) IS NOT FALSE ORDER BY number, {within_group}
