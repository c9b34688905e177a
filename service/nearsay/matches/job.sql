-- name: is_guarded
SELECT EXISTS (SELECT FROM follow JOIN pg_class ON oid = source WHERE corpus_id = %(corpus)s AND relrowsecurity)

-- name: reuse
-- Copy the comparison of the latest result into the job's scratch data, if it was made from the same things.
INSERT INTO scratch
SELECT %(job)s, name, part, data FROM result_array WHERE name <> 'learned' AND job = (
    SELECT max(s.job) FROM result s JOIN result own ON own.job = %(job)s
    WHERE (s.task, s.corpus_id, s.other_id) IS NOT DISTINCT FROM (own.task, own.corpus_id, own.other_id)
      AND s.draft_of IS NULL AND s.options -> 'basis' = own.options -> 'basis')
