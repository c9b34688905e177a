-- name: hits
-- The order is that of the function _ranked. If a query's hits are over the limit on bytes, their texts come back NULL,
-- so that the client never has to hold them.
SELECT n::integer - 1 AS query, id, CASE WHEN fits THEN text END AS text, score,
       CASE WHEN fits AND metadata <> jsonb_build_object() THEN metadata::text END AS metadata
FROM unnest(%(queries)b::text[]) WITH ORDINALITY q (query, n),
     LATERAL (SELECT (%(offsets)s::integer[])[n] + 1, (%(offsets)s::integer[])[n + 1]) own (first, last),
     LATERAL (
         SELECT *, sum(octet_length(text) + pg_column_size(metadata || jsonb_build_object())) OVER () <= %(most)s AS fits
         FROM (SELECT t.id, t.text, s.score, t.metadata
               FROM unnest((%(bags)s::bigint[])[first:last], (%(scores)s::float8[])[first:last]) s (bag, score),
                    LATERAL (SELECT * FROM {i}_text t WHERE t.bag = s.bag AND {passes} OFFSET 0) t
               ORDER BY s.score DESC, _tie_rank(t.text, query), t.id LIMIT {k}) best) h

-- name: passage_hits
-- This is `hits` for an index with passages. Each text appears once, with the score of its best passage.
SELECT n::integer - 1 AS query, id, CASE WHEN fits THEN text END AS text, score, CASE WHEN fits THEN metadata::text END AS metadata,
       place, start, stop, title
FROM unnest(%(queries)b::text[]) WITH ORDINALITY q (query, n),
     LATERAL (SELECT (%(offsets)s::integer[])[n] + 1, (%(offsets)s::integer[])[n + 1]) own (first, last),
     LATERAL (
         SELECT *, {title} AS title, sum(octet_length(text) + pg_column_size(metadata || jsonb_build_object())) OVER () <= %(most)s AS fits
         FROM (SELECT * FROM (
                   SELECT DISTINCT ON (t.id) t.*, s.score
                   FROM unnest((%(bags)s::bigint[])[first:last], (%(scores)s::float8[])[first:last]) s (bag, score),
                        LATERAL (SELECT * FROM {bagged} t WHERE t.bag = s.bag AND {passes} OFFSET 0) t
                   ORDER BY t.id, s.score DESC, t.place) each
               ORDER BY score DESC, _tie_rank(text, query), id LIMIT {k}) t) h
