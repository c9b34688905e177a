-- name: check
SELECT _check_question(i, %(key)s, %(least)s::float8, NULL) FROM index_version i WHERE id = %(index)s

-- name: calibration
SELECT curve, held_out, second_look, tag_curves, tags FROM calibration
WHERE index_id = %(index)s AND key = %(key)s AND curve IS NOT NULL

-- name: witnesses
SELECT w.bag, w.label, t.id, t.text
FROM unnest(%(bags)s::bigint[], %(labels)b::text[]) w (bag, label), LATERAL (
    SELECT id, text FROM ({voters}) v WHERE bag = w.bag AND (label = w.label OR w.label = ANY (_tags(label)))
    ORDER BY id || '' LIMIT 1) t
