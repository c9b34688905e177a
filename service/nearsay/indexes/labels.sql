-- name: count_removed
UPDATE calibration SET changes = changes + labelled * %(share)s WHERE index_id = %(index)s AND %(share)s > 0

-- name: count_added
-- A label key that is new is due for calibration at once, unless the index has too many keys already.
WITH known AS (SELECT key FROM calibration WHERE index_id = %(index)s)
INSERT INTO calibration AS c (index_id, key, changes)
SELECT %(index)s, m.key, count(*) FROM corpus_text t, _labels(t.metadata) m
WHERE t.corpus_id = %(corpus)s AND t.added > %(since)s AND t.removed IS NULL AND octet_length(m.key) < 2000
  AND (m.key IN (TABLE known) OR (SELECT count(*) FROM known) < %(most)s)
GROUP BY m.key ORDER BY 3 DESC LIMIT %(most)s
ON CONFLICT (index_id, key) DO UPDATE SET changes = c.changes + excluded.changes

-- name: calibrated_keys
SELECT key FROM calibration WHERE index_id = %(index)s AND held_out > 0 ORDER BY key

-- name: labels
SELECT DISTINCT unnest(_tags(label))
FROM (SELECT DISTINCT _label(metadata, %(key)s) AS label FROM {i}_text TABLESAMPLE SYSTEM (%(percent)s::real) REPEATABLE (0)) t
