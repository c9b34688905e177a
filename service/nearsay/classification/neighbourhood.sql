-- name: voters
SELECT bag, _label(metadata, {key}) AS label, id, text FROM {i}_text t WHERE {passes}

-- name: pinned_voters
SELECT bag, label, id, coalesce((SELECT text FROM corpus_text WHERE corpus_id = {corpus} AND seq = p.seq), '') AS text
FROM pinned_label p WHERE job = {job}

-- name: pinning
SELECT xmin::text FROM pinned_label WHERE job = %(job)s LIMIT 1

-- name: labels
SELECT v.bag, v.label, count(*)::float8 / sum(count(*)) OVER (PARTITION BY v.bag) AS share
FROM unnest(%(ids)s::bigint[]) wanted, LATERAL (SELECT bag, label FROM ({voters}) v WHERE bag = wanted OFFSET 0) v
GROUP BY 1, 2 ORDER BY 1

-- name: lists
SELECT label, _tags(label) AS tags FROM unnest(%(labels)b::text[]) label WHERE _is_list(label)
