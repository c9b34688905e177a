-- name: is_guarded
SELECT EXISTS (SELECT FROM follow JOIN pg_class ON oid = source WHERE corpus_id = %(corpus)s AND relrowsecurity)

-- name: count
SELECT a.name AS left, b.name AS right, counts.texts, counts.matched
FROM result s JOIN corpus a ON a.id = s.corpus_id JOIN corpus b ON b.id = s.other_id,
     (SELECT count(*) AS texts, count(other_id) AS matched FROM result_row WHERE job = %(job)s AND rank = 1 AND place = 0) counts
WHERE s.job = %(job)s
