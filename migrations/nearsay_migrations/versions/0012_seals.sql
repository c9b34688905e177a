-- A corpus that once followed the table `source` under row-level security. It has no foreign key, since what was made
-- from the corpus must stay hidden after the corpus is dropped.
CREATE TABLE seal (corpus_id bigint, source oid, PRIMARY KEY (corpus_id, source));

-- A corpus that follows a guarded table again needs no seal.
INSERT INTO seal SELECT id, 0 FROM corpus c
WHERE sealed AND NOT EXISTS (SELECT FROM follow f JOIN pg_class t ON t.oid = f.source WHERE corpus_id = c.id AND relrowsecurity);

-- This view reads the column that goes. Users' views may depend on it, so it is emptied until the routines are installed.
DO $$
BEGIN
    IF to_regclass('_seen') IS NOT NULL THEN
        CREATE OR REPLACE VIEW _seen AS SELECT id AS corpus_id, name AS corpus, true AS restricted, NULL::text[] AS ids FROM corpus;
    END IF;
END $$;
ALTER TABLE corpus DROP sealed;

-- The corpora that these were made from, which may have been dropped since. A job records them when it starts.
ALTER TABLE space_version ADD corpus_id bigint;
ALTER TABLE run ADD corpus_id bigint;
ALTER TABLE job ADD corpora bigint[];

-- Corpus 0 stands for those that were dropped before now. Nothing says whether policies guarded them, so they count as
-- guarded in a database that uses row-level security at all.
INSERT INTO seal SELECT 0, 0 WHERE EXISTS (SELECT FROM pg_class WHERE relrowsecurity);

UPDATE space_version s
SET corpus_id = coalesce((SELECT id FROM corpus c WHERE c.name = s.corpus AND c.created_at <= s.created_at), 0)
WHERE corpus IS NOT NULL;
UPDATE space_version s
SET corpus_id = (SELECT CASE WHEN count(*) = 0 THEN 0 ELSE min(corpus_id) END FROM space_version base
                 WHERE base.name || '@' || base.version = s.parameters ->> 'base' AND base.created_at <= s.created_at)
WHERE method = 'senses';

ALTER TABLE run DISABLE TRIGGER USER;
UPDATE run r SET corpus_id = coalesce((
    SELECT id FROM corpus c
    WHERE c.name = coalesce(r.provenance #>> '{index,corpus}', r.parameters ->> 'held_out_of') AND c.created_at <= r.created_at), 0)
WHERE provenance ? 'index' OR parameters ? 'held_out_of';
ALTER TABLE run ENABLE TRIGGER USER;

-- A job names what it worked on. Where a name stands for nothing that was there when the job ended, it counts as corpus 0.
WITH owners (noun, name, corpus_id, since) AS (
    SELECT 'corpus', name, id, created_at FROM corpus
    UNION ALL SELECT noun, name, corpus_id, c.created_at
    FROM index_version i JOIN (SELECT id, created_at FROM corpus) c ON c.id = i.corpus_id, unnest('{index, refresh}'::text[]) noun
    UNION ALL SELECT 'space', name, corpus_id, created_at FROM space_version
), given AS (
    SELECT id, finished_at, split_part(each, ':', 1) AS noun, substr(each, strpos(each, ':') + 1) AS name
    FROM job, unnest(inputs || target) each
), named AS (
    SELECT * FROM given WHERE noun IN ('corpus', 'index', 'refresh', 'space')
    UNION ALL
    SELECT g.id, finished_at, its.* FROM given g JOIN schedule s USING (name),
         LATERAL (VALUES ('index', s.index), ('space', s.space)) its (noun, name)
    WHERE g.noun = 'schedule' AND its.name IS NOT NULL
), found AS (
    SELECT n.id, array_remove(array_agg(DISTINCT CASE WHEN o.name IS NULL THEN 0 ELSE o.corpus_id END), NULL) AS corpora
    FROM named n LEFT JOIN owners o ON (o.noun, o.name) = (n.noun, n.name) AND o.since <= coalesce(n.finished_at, 'infinity')
    GROUP BY n.id)
UPDATE job j SET corpora = coalesce(found.corpora, '{}')
FROM job every_job LEFT JOIN found USING (id) WHERE every_job.id = j.id AND j.state <> 'queued';
