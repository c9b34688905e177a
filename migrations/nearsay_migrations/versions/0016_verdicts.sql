-- A person's word that two records are one thing, or are not. `pair` is a hash of the two, in either order. The marks
-- are hashes of what each record held then, by metadata key.
CREATE TABLE verdict (
    pair bytea PRIMARY KEY,
    corpus_id bigint NOT NULL REFERENCES corpus ON DELETE CASCADE,
    id text COLLATE "C" NOT NULL,
    other_id bigint NOT NULL REFERENCES corpus ON DELETE CASCADE,
    match_id text COLLATE "C" NOT NULL,
    same boolean NOT NULL,
    marks jsonb NOT NULL,
    match_marks jsonb NOT NULL,
    given_by text NOT NULL,
    given_at timestamptz NOT NULL
);
CREATE INDEX ON verdict (corpus_id, id);
CREATE INDEX ON verdict (other_id, match_id);

-- Arrays that a job keeps with its result, in the form of its scratch data.
CREATE TABLE result_array (
    job bigint REFERENCES result ON DELETE CASCADE,
    name text,
    part integer,
    data bytea NOT NULL,
    PRIMARY KEY (job, name, part)
);
ALTER TABLE result_array ALTER data SET STORAGE EXTERNAL;

ALTER TABLE result_row ADD probability float8;

ALTER TABLE run DROP CONSTRAINT run_kind_check,
    ADD CONSTRAINT run_kind_check CHECK (kind IN ('pairs', 'search', 'classification', 'match'));

-- A match has other steps now, so an unfinished one starts again.
CREATE TEMPORARY TABLE restarted_match ON COMMIT DROP AS SELECT id FROM job WHERE kind = 'match' AND finished_at IS NULL;
DELETE FROM result_row WHERE job IN (TABLE restarted_match);
DELETE FROM result WHERE job IN (TABLE restarted_match);
DELETE FROM job_step WHERE job_id IN (TABLE restarted_match);
DELETE FROM workspace WHERE job_id IN (TABLE restarted_match);
INSERT INTO workspace TABLE restarted_match;
INSERT INTO job_step (job_id) TABLE restarted_match;

UPDATE result_row SET detail = jsonb_build_object('words', detail)
WHERE detail IS NOT NULL AND job IN (SELECT job FROM result WHERE task = 'match');
