-- name: nearest
SELECT n.bag, n.cosine
FROM index_version i, _nearest_labelled(i, %(column)s, %(probe)s::vector::halfvec, %(passes)s) n WHERE i.id = %(index)s

-- name: labels
SELECT t.bag, _label(t.metadata, %(key)s) AS label, count(*)::float8 / sum(count(*)) OVER (PARTITION BY t.bag) AS share
FROM unnest(%(ids)s::bigint[]) wanted, LATERAL (SELECT * FROM {i}_text t WHERE t.bag = wanted AND {passes} OFFSET 0) t
GROUP BY 1, 2 ORDER BY 1
