-- name: rows
SELECT m.part, m.rank, m.place, l.id, _mark(l.text, l.metadata ->> s.within),
       r.id, CASE WHEN r.id IS NOT NULL THEN _mark(r.text, r.metadata ->> s.within) END,
       nullif(m.score, 'NaN'), nullif(m.margin, 'NaN'), nullif(m.probability, 'NaN'), nullif(m.detail, 'null')
FROM (SELECT corpus_id, other_id, options ->> 'within' AS within FROM result WHERE job = %(job)s OFFSET 0) s,
     ROWS FROM (unnest(%(parts)s::bigint[]), unnest(%(ranks)s::integer[]), unnest(%(places)s::integer[]),
                unnest(%(lefts)s::bigint[]), unnest(%(rights)s::bigint[]), unnest(%(scores)s::float8[]),
                unnest(%(margins)s::float8[]), unnest(%(probabilities)s::float8[]), jsonb_array_elements(%(details)s::jsonb))
         m (part, rank, place, seq, other_seq, score, margin, probability, detail)
CROSS JOIN LATERAL (SELECT * FROM corpus_text WHERE corpus_id = s.corpus_id AND seq = m.seq OFFSET 0) l
LEFT JOIN LATERAL (SELECT * FROM corpus_text WHERE corpus_id = s.other_id AND seq = m.other_seq OFFSET 0) r ON true
