-- name: pool
-- A text with a labelled copy has nothing more to teach. Texts are drawn by a hash of their ids, so that a rebuild
-- does not change the sample.
SELECT array_send(array_agg(bag ORDER BY bag)) AS bags, array_send(array_agg(copies ORDER BY bag)) AS copies
FROM (SELECT bag, count(*) FILTER (WHERE {passes}) AS copies FROM {i}_text t WHERE _bag_length(bag) BETWEEN 1 AND %(words)s
      GROUP BY bag HAVING bool_or({passes}) AND count(_label(metadata, %(key)s)) = 0
      ORDER BY min(hashtextextended(id, 0)) LIMIT %(size)s) drawn

-- name: rows
SELECT p.part, 1, t.id, _mark(t.text, NULL), p.nearness, jsonb_build_object('similar', p.texts)
FROM unnest(%(bags)s::bigint[], %(nearness)s::float8[], %(similar)s::bigint[]) WITH ORDINALITY p (bag, nearness, texts, part),
     LATERAL (SELECT id, text FROM {i}_text t WHERE bag = p.bag AND {passes} ORDER BY id || '' LIMIT 1) t
