-- name: create
INSERT INTO corpus (name) VALUES (%(name)s) ON CONFLICT DO NOTHING

-- name: create_staging
-- A row with no id is one that the client skipped, and its text is the reason.
-- Not UNLOGGED: Postgres can fail its crash recovery over an unlogged table whose transaction was being aborted.
CREATE TABLE {staged} (
    n bigint GENERATED ALWAYS AS IDENTITY (CACHE 10000),
    place text, id text COLLATE "C", text text, metadata jsonb, parse jsonb
);
-- Without a replica identity, a table that is in a publication refuses DELETE.
ALTER TABLE {staged} REPLICA IDENTITY FULL

-- name: stage
-- jsonb prints its keys in a fixed order, so a derived id does not depend on the order of columns.
INSERT INTO {staged} (place, id, text, metadata, parse)
SELECT r ->> 0,
       CASE WHEN jsonb_array_length(r) > 2 AND too_long IS NULL THEN coalesce(
           r ->> 1, left(encode(sha256(convert_to((r -> 3)::text || (r ->> 2), 'UTF8')), 'hex'), 20)) END,
       coalesce(too_long, r ->> 2, r ->> 1), r -> 3, nullif(r -> 4, 'null')
FROM jsonb_array_elements(convert_from(%(part)s, 'UTF8')::jsonb) r,
     LATERAL (SELECT CASE WHEN length(r ->> 2) > %(longest)s THEN format(
         'the text has %%s characters, past the limit of %%s for index %%L; build that with --passages, then add it again',
         _grouped(length(r ->> 2)), _grouped(%(longest)s), %(index)s::text) END) limited (too_long)

-- name: whole_index
SELECT min(name) FROM index_version WHERE corpus_id = %(corpus)s AND is_current AND NOT has_passages

-- name: prepare
-- The statistics of corpus_text may predate this corpus, and a nested loop on that guess could run for hours.
ANALYZE {staged};
SET LOCAL work_mem = '128MB';
SELECT set_config('enable_nestloop', 'off', true) FROM {staged} OFFSET 5000 LIMIT 1

-- name: skip
WITH repeated AS (
    SELECT id, max(n) AS last FROM {staged} WHERE id IS NOT NULL GROUP BY id HAVING count(*) > 1
), replaced AS (
    DELETE FROM {staged} s USING repeated r JOIN {staged} kept ON kept.n = r.last
    WHERE s.id = r.id AND s.n < r.last
    RETURNING s.n, (s.text, s.metadata) = (kept.text, kept.metadata) AS harmless,
              CASE WHEN (s.text, s.metadata) = (kept.text, kept.metadata)
              THEN format('%s: repeated at %s', s.place, kept.place)
              ELSE format('%s: its id %L is repeated at %s, which replaces it', s.place, s.id, kept.place) END AS warning
), refused AS (
    DELETE FROM {staged} WHERE id IS NULL RETURNING n, false AS harmless, place || ': ' || text AS warning
), skipped AS (SELECT * FROM replaced UNION ALL SELECT * FROM refused)
SELECT (SELECT count(*) FROM skipped) AS count,
       ARRAY(SELECT warning FROM skipped ORDER BY harmless, n LIMIT 20) AS examples

-- name: end_changed
-- A parse that a worker made is kept when the same text is added again without a parse.
UPDATE corpus_text t SET removed = %(revision)s
FROM {staged} s
WHERE t.corpus_id = %(corpus)s AND t.removed IS NULL AND t.id = s.id
  AND (t.text, t.metadata, t.parse) IS DISTINCT FROM (s.text, s.metadata, coalesce(s.parse, t.parse))

-- name: insert
INSERT INTO corpus_text (corpus_id, added, id, text, metadata, parse)
SELECT %(corpus)s, %(revision)s, s.id, s.text, s.metadata, s.parse
FROM {staged} s
WHERE NOT EXISTS (SELECT FROM corpus_text t WHERE t.corpus_id = %(corpus)s AND t.removed IS NULL AND t.id = s.id)
ORDER BY s.n

-- name: remove
UPDATE corpus_text SET removed = %(revision)s WHERE corpus_id = %(corpus)s AND removed IS NULL AND id = ANY (%(ids)s)

-- name: remove_unstaged
UPDATE corpus_text t SET removed = %(revision)s
WHERE corpus_id = %(corpus)s AND removed IS NULL
  AND id IN (SELECT id FROM corpus_text WHERE corpus_id = %(corpus)s AND removed IS NULL EXCEPT SELECT id FROM {staged})

-- name: unstaged
SELECT unnest(%(ids)s::text[]) EXCEPT SELECT id FROM {staged}

-- name: advance
UPDATE corpus SET revision = %(revision)s, texts = %(texts)s, changed_at = now() WHERE id = %(corpus)s

-- name: refresh_indexes
-- A followed table can change every second, so the syncs that a beat starts share one refresh. A job that a user waits
-- for gets a refresh of its own.
SELECT _refresh_indexes(%(corpus)s, CASE WHEN NOT arguments ? 'periodic' THEN id END) FROM job WHERE id = %(job)s
