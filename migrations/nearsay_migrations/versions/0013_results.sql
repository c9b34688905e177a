-- What one job of `duplicates`, `match`, `topics` or `classify` found. `other_id` is the right corpus of a match, and
-- `options` are the job's arguments.
CREATE TABLE result (
    job bigint PRIMARY KEY,
    task text NOT NULL,
    draft_of bigint REFERENCES workspace ON DELETE CASCADE,
    corpus_id bigint NOT NULL REFERENCES corpus ON DELETE CASCADE,
    other_id bigint REFERENCES corpus ON DELETE CASCADE,
    index text,
    version integer,
    options jsonb NOT NULL
);

-- A result has numbered parts: its groups, its topics, or the texts that it answers for. A row of rank 0 describes its
-- part. Any other names a text of the corpus by its id and a mark of its content, and perhaps one of the other corpus.
-- A trigger stands in for the foreign key, whose check of each row would double the time of storing them.
CREATE TABLE result_row (
    job bigint,
    part bigint,
    mark bigint,
    other_mark bigint,
    score float8,
    margin float8,
    rank integer,
    place integer DEFAULT 0,
    id text COLLATE "C",
    other_id text COLLATE "C",
    detail jsonb,
    PRIMARY KEY (job, part, rank, place)
);
CREATE INDEX ON result_row (job, id) WHERE id IS NOT NULL;
CREATE INDEX ON result_row (job, other_id) WHERE other_id IS NOT NULL;

-- The texts that vote in a `classify` job of several steps, with the labels that they had when it started.
CREATE TABLE pinned_label (
    job bigint REFERENCES workspace ON DELETE CASCADE,
    bag bigint,
    seq bigint,
    id text COLLATE "C" NOT NULL,
    label text NOT NULL,
    PRIMARY KEY (job, bag, seq)
);

ALTER TYPE classification ADD ATTRIBUTE corrections jsonb;

-- Users' views may depend on these, so each is emptied, with the same columns, until the routines are installed.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('CREATE OR REPLACE VIEW %I AS SELECT %s WHERE false', relname, string_agg(format(
            'NULL::%s%s AS %I', format_type(atttypid, atttypmod), ' COLLATE ' || nullif(attcollation, 0)::regcollation, attname),
            ', ' ORDER BY attnum))
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
        WHERE relnamespace = 'nearsay'::regnamespace AND relkind = 'v'
          AND relname IN ('duplicates', 'matches', 'topics', 'topic_texts', 'classifications')
        GROUP BY relname
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;
DROP FUNCTION IF EXISTS _erase_duplicates, _erase_explanations, _drop_duplicates CASCADE;

CREATE FUNCTION _first_mark(text text) RETURNS bigint LANGUAGE sql STABLE STRICT
RETURN ('x' || encode(substr(sha256(convert_to(jsonb_build_array(text, NULL)::text, 'UTF8')), 1, 8), 'hex'))::bit(64)::bigint;

-- A search for duplicates did not record its job. Where the job's own record has expired too, it gets a negative number.
CREATE TEMPORARY TABLE searched ON COMMIT DROP AS
SELECT s.*, i.version, coalesce((
    SELECT max(j.id) FROM job j
    WHERE j.kind = 'duplicates' AND j.state = 'succeeded' AND split_part(j.result ->> 'index', '@', 1) = s.name
      AND s.found_at BETWEEN j.started_at AND j.finished_at AND j.result ->> 'index' = coalesce(i.name || '@' || i.version, j.result ->> 'index')
      AND NOT EXISTS (SELECT FROM duplicate_search o WHERE o.name = s.name AND o.id > s.id AND o.found_at <= j.finished_at)
), s.id - max(s.id) OVER () - 1) AS job
FROM duplicate_search s LEFT JOIN index_version i ON i.id = s.index_id;
INSERT INTO result
SELECT job, 'duplicates', NULL, corpus_id, NULL, name, version,
       jsonb_build_object('threshold', threshold, 'within', within, 'where', filter) FROM searched;
INSERT INTO result_row (job, part, rank, place, id, mark, score)
SELECT s.job, m.group_id, CASE WHEN m.leads THEN 1 ELSE 2 END, row_number() OVER (PARTITION BY s.job, m.group_id), m.id, m.mark, m.score
FROM duplicate_member m JOIN searched s ON s.id = m.search_id;

INSERT INTO result
SELECT s.job, 'match', draft_of, left_id, right_id, NULL, NULL,
       coalesce(j.arguments - 'within', '{}') || jsonb_build_object('k', k, 'explain', explained)
FROM match_search s LEFT JOIN job j ON j.id = s.job;
INSERT INTO result_row (job, part, rank, id, mark, other_id, other_mark, score, margin, detail)
SELECT m.job, m.seq, m.rank, l.id, _first_mark(l.text), r.id, _first_mark(r.text), m.score, m.margin, m.explanation
FROM match_link m JOIN match_search s USING (job)
JOIN corpus_text l ON (l.corpus_id, l.seq) = (s.left_id, m.seq)
LEFT JOIN corpus_text r ON (r.corpus_id, r.seq) = (s.right_id, m.match_seq)
WHERE m.match_seq IS NULL OR r.id IS NOT NULL;

INSERT INTO result
SELECT s.job, 'topics', NULL, i.corpus_id, NULL, i.name, i.version, coalesce(j.arguments, '{}') || jsonb_build_object('where', filter)
FROM topic_search s JOIN index_version i ON i.id = s.index_id LEFT JOIN job j ON j.id = s.job;
INSERT INTO result_row (job, part, rank, detail) SELECT job, topic, 0, to_jsonb(t) - 'job' - 'topic' FROM topic t;
DO $$
DECLARE
    search record;
BEGIN
    FOR search IN SELECT job, index_id FROM topic_search LOOP
        EXECUTE format($q$
            INSERT INTO result_row (job, part, rank, place, id, mark, score)
            SELECT m.job, m.topic, m.rank, row_number() OVER (PARTITION BY m.bag ORDER BY t.id), t.id, _first_mark(t.text),
                   CASE WHEN m.topic > 0 THEN m.score END
            FROM topic_member m JOIN i%s_text t USING (bag) WHERE m.job = $1$q$, search.index_id) USING search.job;
    END LOOP;
END $$;

INSERT INTO result
SELECT b.job, 'classify', draft_of, corpus_id, NULL, index, version,
       coalesce(j.arguments, '{}') || jsonb_build_object('label', key, 'calibrated', calibrated)
FROM classified_batch b LEFT JOIN job j ON j.id = b.job;
INSERT INTO result_row (job, part, rank, score, detail)
SELECT job, place, 0, confidence, to_jsonb(c) - '{job, place, confidence, evidence}'::text[] FROM classified_text c;
INSERT INTO result_row (job, part, rank, id, mark, score)
SELECT c.job, c.place, e.rank, t.id, _first_mark(t.text), (e.pair ->> 1)::float8
FROM classified_text c JOIN classified_batch b USING (job), jsonb_array_elements(c.evidence) WITH ORDINALITY e (pair, rank),
     LATERAL (SELECT * FROM corpus_text WHERE corpus_id = b.corpus_id AND id = (e.pair ->> 0) COLLATE "C" AND removed IS NULL OFFSET 0) t;

DROP FUNCTION _first_mark;
DROP TABLE duplicate_member, duplicate_search, match_link, match_search, topic_member, topic, topic_search,
           classified_text, classified_batch;
ANALYZE result, result_row;
