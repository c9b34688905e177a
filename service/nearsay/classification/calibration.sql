-- name: check
SELECT _check_question(i, %(key)s, NULL, NULL) FROM index_version i WHERE id = %(index)s

-- name: exists
SELECT EXISTS (SELECT FROM index_version WHERE id = %(index)s)

-- name: keys
-- A key that was counted before and that no text has any more is listed too, so that it is no longer due.
WITH known AS (SELECT * FROM calibration WHERE index_id = %(index)s), counted AS (
    SELECT key, sum(texts)::bigint AS labelled, count(*) AS labels, bool_or(is_list) AS has_lists, bool_or(is_object) AS has_objects
    FROM (SELECT m.key, count(*) AS texts, bool_or(_is_list(m.label)) AS is_list, bool_or(starts_with(m.label, '["{{')) AS is_object
          FROM {i}_text t, _labels(t.metadata) m
          WHERE octet_length(m.key) < 2000 AND m.key = coalesce(%(key)s, m.key)
            AND NOT (%(only_due)s AND m.key IN (SELECT key FROM known WHERE NOT due))
          GROUP BY m.key, hashtextextended(m.label, 0)) v
    GROUP BY key
)
SELECT key, coalesce(c.labelled, 0) AS labelled, coalesce(c.labels, 0) AS labels, coalesce(k.changes, 0) AS changes,
       c.has_lists IS TRUE AS has_lists, c.has_objects IS TRUE AS has_objects, k.tags IS NOT NULL AS had_tags
FROM counted c FULL JOIN known k USING (key) WHERE c.labelled IS NOT NULL OR (k.due AND %(key)s IS NULL)
ORDER BY k.due DESC NULLS LAST, 2 DESC, 1 LIMIT %(most)s

-- name: sample
-- A space that was fitted to labels knows the answers to the texts that it learned, so those would flatter it.
WITH learned AS (SELECT unnest(digests) AS digest FROM space_learned WHERE space_id = %(space)s), drawn AS (
    SELECT bag, metadata, hashtextextended(id, 0) AS lot FROM {i}_text
    WHERE _label(metadata, (%(keys)b::text[])[1]) IS NOT NULL AND _bag_length(bag) BETWEEN 1 AND %(words)s
      AND (NOT EXISTS (TABLE learned) OR bag NOT IN (SELECT bag FROM {i}_text JOIN learned ON digest = _text_digest(text)))
    ORDER BY lot LIMIT 10 * %(size)s
)
SELECT bag, ARRAY(SELECT _label(metadata, key) FROM unnest(%(keys)b::text[]) key) AS labels
FROM (SELECT DISTINCT ON (bag) * FROM drawn ORDER BY bag, lot) one ORDER BY lot LIMIT %(size)s

-- name: store
-- Only the changes that this calibration saw are subtracted, since a refresh may have counted more meanwhile.
INSERT INTO calibration AS c (index_id, key, labelled, held_out, curve, skill, second_look, tag_curves, tags)
SELECT id, %(key)s, %(labelled)s, %(held_out)s, %(curve)s::float8[], %(skill)s::float8, %(second_look)s::float8[],
       %(tag_curves)s::float8[], %(tags)s::text[]
FROM index_version WHERE id = %(index)s FOR KEY SHARE
ON CONFLICT (index_id, key) DO UPDATE
SET labelled = excluded.labelled, held_out = excluded.held_out, curve = excluded.curve, skill = excluded.skill,
    second_look = excluded.second_look, tag_curves = excluded.tag_curves, tags = excluded.tags,
    changes = greatest(c.changes - %(changes)s, 0)
