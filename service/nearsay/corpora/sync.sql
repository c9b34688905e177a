-- name: is_large
SELECT count(*) > %(many)s OR bool_or(l.id IS NULL) FROM follow_log l JOIN corpus c ON c.id = l.corpus_id
WHERE c.name = %(name)s

-- name: follow
SELECT f.corpus_id, f.id_column, _rows_query(f) AS query,
       (SELECT oid::regclass::text FROM pg_class WHERE oid = f.source) AS table,
       (SELECT format_type(atttypid, -1) FROM pg_attribute WHERE attrelid = f.source AND attname = f.id_column) AS id_type
FROM follow f JOIN corpus c ON c.id = f.corpus_id WHERE c.name = %(name)s FOR NO KEY UPDATE OF c

-- name: lock
-- LOCK TABLE would need the right to read every column.
SET LOCAL lock_timeout = '50ms';
SELECT FROM {table} LIMIT 0

-- name: take_log
-- Empty the corpus's change log. Return the ids that changed, or NULL if the whole table must be read.
WITH taken AS (DELETE FROM follow_log WHERE corpus_id = %(corpus)s RETURNING id)
SELECT CASE WHEN count(*) <= %(most)s AND count(*) = count(id) THEN ARRAY(SELECT DISTINCT id FROM taken) END FROM taken

-- name: spelled
-- The ids as this connection spells them, which for a timestamp may differ from the writer's spelling.
SELECT to_jsonb(id::{type}) ->> 0 FROM unnest(%(ids)s::text[]) id
