-- name: activity
WITH able AS (SELECT * FROM worker WHERE alive_until > now() AND fault IS NULL)
SELECT ARRAY(SELECT name FROM able WHERE queues <> '{}' ORDER BY name) AS workers,
       ARRAY(SELECT name FROM able WHERE queues = '{}' ORDER BY name) AS beats,
       (SELECT coalesce(jsonb_object_agg(name, fault), '{}') FROM worker
        WHERE alive_until > now() AND fault IS NOT NULL) AS workers_broken,
       (SELECT jsonb_object_agg(queue, (SELECT count(*) FROM able WHERE queue = ANY (queues)))
        FROM unnest(ARRAY['short', 'long']) queue) AS workers_by_queue,
       (SELECT count(*) FROM job WHERE state = 'failed' AND finished_at > now() - interval '1 hour') AS failed_lately,
       (SELECT coalesce(jsonb_object_agg(i.name, refresh.error), '{}')
        FROM index_version i JOIN corpus c ON c.id = i.corpus_id, LATERAL (
            SELECT error FROM job WHERE target = 'refresh:' || i.name AND finished_at IS NOT NULL
            ORDER BY finished_at DESC LIMIT 1) refresh
        WHERE i.is_current AND i.revision < c.revision AND refresh.error IS NOT NULL) AS indexes_stuck,
       (SELECT jsonb_build_object('queued', count(*) FILTER (WHERE state = 'queued'),
                                  'running', count(*) FILTER (WHERE state = 'running'))
        FROM job WHERE id IN (SELECT job_id FROM workspace)) AS jobs,
       ARRAY(SELECT i.name FROM index_version i JOIN corpus c ON c.id = i.corpus_id
             WHERE i.is_current AND i.revision < c.revision ORDER BY 1) AS indexes_behind,
       ARRAY(SELECT jsonb_build_object('index', i.name, 'space', s.name, 'method', s.method, 'has_latest', (
                 SELECT analysis = %(latest)s FROM space_version WHERE name = s.name AND is_current))
             FROM index_version i JOIN space_version s ON s.id = i.space_id
             WHERE i.is_current AND s.analysis < %(latest)s ORDER BY i.name) AS outdated,
       ARRAY(
           SELECT jsonb_build_object(
               'corpus', c.name, 'table', f.source::text,
               -- A change that fired no trigger (see `_shape`), and that no beat has noticed yet, counts too.
               'pending', log.pending + (f.shape IS DISTINCT FROM _shape(f))::integer,
               -- Changes that have reached the corpus still lag until its indexes have them.
               'lag_seconds', round(coalesce(extract(epoch FROM now() - least(log.oldest, (
                   SELECT c.changed_at FROM index_version i
                   WHERE i.corpus_id = c.id AND i.is_current AND i.revision < c.revision LIMIT 1))), 0), 3),
               'error', coalesce((
                   SELECT 'the table is gone; follow it again, or unfollow' WHERE NOT EXISTS (SELECT FROM _members(f))
               ), sync.error, (
                   SELECT format('the trigger on %%s is disabled or missing, so changes arrive late; '
                                 'enable it, follow the table again, or unfollow', min(member::regclass::text))
                   FROM _members(f) WHERE NOT is_watched HAVING count(*) > 0)),
               'last_sync', CASE WHEN sync.result ? 'removed' THEN jsonb_build_object(
                   'at', sync.finished_at, 'added', sync.result -> 'added', 'changed', sync.result -> 'changed',
                   'removed', sync.result -> 'removed') END)
           FROM follow f JOIN corpus c ON c.id = f.corpus_id
           CROSS JOIN LATERAL (SELECT count(*) AS pending, min(logged_at) AS oldest FROM follow_log WHERE corpus_id = c.id) log
           LEFT JOIN LATERAL (
               SELECT * FROM job WHERE target = 'corpus:' || c.name AND kind = 'corpus.sync' AND finished_at IS NOT NULL
               ORDER BY finished_at DESC LIMIT 1) sync ON true
           ORDER BY c.name) AS following
