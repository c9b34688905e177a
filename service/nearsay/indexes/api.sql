-- name: describe
SELECT i.name, i.version, i.is_current AS current,
       CASE WHEN i.draft_of IS NULL THEN 'ready' ELSE 'scanning' END AS state,
       c.name AS corpus, s.name || '@' || s.version AS space, i.texts, i.next_word AS words,
       round(i.coverage::numeric, 4)::float8 AS coverage, i.revision, c.revision - i.revision AS behind,
       round(i.changes::numeric / greatest(i.built_texts, 1), 4)::float8 AS drift,
       (SELECT coalesce(sum(pg_total_relation_size(to_regclass(format('i%%s_%%s', v.id, part)))), 0)::bigint
        FROM unnest(ARRAY['word', 'spelling', 'neighbour', 'bag', 'text', 'passage', 'posting', 'centre', 'axis', 'cell']) part,
             index_version v WHERE i.id IN (v.id, v.companion_of)) AS bytes,
       i.created_at, round(i.composed::numeric, 4)::float8 AS composed,
       CASE WHEN i.has_passages THEN i.passages END AS passages, i.title
FROM index_version i JOIN corpus c ON c.id = i.corpus_id JOIN space_version s ON s.id = i.space_id
WHERE i.version IS NOT NULL AND i.id = coalesce(%(index)s::bigint, i.id) ORDER BY i.name, i.version
