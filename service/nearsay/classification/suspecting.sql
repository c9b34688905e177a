-- name: bags
SELECT array_send(array_agg(DISTINCT bag ORDER BY bag)) FROM {i}_text t
WHERE _label(metadata, %(key)s) IS NOT NULL AND _bag_length(bag) BETWEEN 1 AND %(words)s AND {passes}

-- name: drawn
SELECT label, array_agg(bag ORDER BY bag) AS bags
FROM (SELECT label, bag, row_number() OVER (PARTITION BY label ORDER BY min(hashtextextended(id, 0))) AS place
      FROM {i}_text, _label(metadata, %(key)s) label WHERE label IS NOT NULL AND _bag_length(bag) > 0 GROUP BY label, bag) t
WHERE place <= %(most)s GROUP BY label

-- name: rows
-- A row keeps a mark of the label that was doubted, so that it stops showing once that changes.
SELECT d.bag, 1, row_number() OVER (PARTITION BY d.bag ORDER BY t.id), t.id, _mark(t.text, NULL), d.chance,
       jsonb_build_object('label_mark', _mark(d.label, NULL), 'suggested', d.suggested)
FROM jsonb_to_recordset(%(doubts)s::jsonb) d (bag bigint, label text, suggested jsonb, chance float8),
     LATERAL (SELECT id, text FROM {i}_text t WHERE bag = d.bag AND _label(metadata, %(key)s) = d.label AND {passes} OFFSET 0) t

-- name: counts
SELECT %(index)s::text AS index, count(_label(metadata, %(key)s)) AS labelled,
       (SELECT count(*) FROM result_row WHERE job = %(job)s) AS suspects,
       (SELECT count(*) FROM result_row WHERE job = %(job)s AND score >= 0.5) AS likely
FROM {i}_text t WHERE {passes}
