-- name: labels_of
SELECT id, _label(metadata, %(label)s) FROM {i}_text WHERE id = ANY (%(ids)s)

-- name: label_counts
SELECT _label(metadata, %(label)s), count(*) FROM {i}_text WHERE _label(metadata, %(label)s) = ANY (%(values)s) GROUP BY 1

-- name: tag_counts
SELECT tag, sum(texts)::bigint FROM (SELECT _label(metadata, %(label)s) AS label, count(*) AS texts FROM {i}_text GROUP BY 1) labels,
     unnest(_tags(label)) tag WHERE tag = ANY (%(values)s) GROUP BY 1

-- name: id_counts
SELECT id, 1 FROM {i}_text WHERE id = ANY (%(values)s)

-- name: sample
-- Ordering by a hash of the id draws the same texts from every version, and most of them as a corpus grows.
WITH drawn AS (
    SELECT id, label, sha256(convert_to(id, 'UTF8')) AS lot
    FROM (SELECT id, _label(metadata, %(label)s) AS label, count(*) OVER (PARTITION BY _label(metadata, %(label)s)) AS alike,
                 cardinality(%(learned)s::bigint[]) > 0
                     AND _text_digest(text) IN (SELECT unnest(%(learned)s::bigint[])) AS learned
          FROM {i}_text WHERE _label(metadata, %(label)s) IS NOT NULL) labelled
    WHERE (alike > 1 OR %(by_tags)s AND _is_list(label)) AND NOT learned ORDER BY lot LIMIT %(size)s)
SELECT id, t.text, CASE WHEN %(by_tags)s THEN _tags(label) ELSE ARRAY[label] END AS wanted
FROM drawn JOIN {i}_text t USING (id) ORDER BY lot
