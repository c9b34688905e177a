CREATE OR REPLACE TRIGGER immutable BEFORE UPDATE ON report EXECUTE FUNCTION _refuse_change('report');

-- The verdict of a scheduled run that failed quotes a job's error, which may name rows that a policy hides from the reader.
-- Reports that earlier releases stored begin such a verdict with the second wording.
CREATE OR REPLACE VIEW reports AS
SELECT id, title, CASE WHEN split_part(verdict, ':', 1) IN (@failed_firing@, 'The firing could not do all its work') AND EXISTS (TABLE _hidden)
                  THEN @failed_firing@ || '.' ELSE verdict END AS verdict, flagged, created_at, schedule
FROM report;

-- Each run, with what reports need to compare it. Runs with the same `name` and `method` differ only in the version and
-- the data evaluated. `texts` changes whenever the searched texts or the match do.
CREATE OR REPLACE VIEW _run_line AS
SELECT id, subject, digest, created_at, coalesce(index, space) AS version,
       split_part(coalesce(index, space), '@', 1) AS name, measure,
       jsonb_build_array(index IS NULL, split_part(dataset, '@', 1), measure, parameters) AS method,
       (coalesce(provenance -> 'index', provenance -> 'space') ->> 'created_at')::timestamptz AS built_at,
       job, CASE WHEN kind = 'match' THEN metrics #>> '{matching,job}'
                 WHEN kind <> 'pairs' THEN (provenance #>> '{index,corpus}') || '@' ||
                                           (provenance #>> '{index,corpus_revision}') END AS texts
FROM run;

-- Promoting a flagged version accepts it, even if it is current already. A flag is deleted once its version has been
-- replaced, so a later rollback to that version does not accept it.
CREATE OR REPLACE FUNCTION _accept_promoted() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE schedule SET accepted = NEW.token, accepted_at = now(), approved = NULL, approved_at = NULL
    WHERE id IN (SELECT schedule_id FROM schedule_flag WHERE token = NEW.token);
    EXECUTE format(
        'DELETE FROM schedule_flag WHERE token IN (SELECT token FROM %I WHERE name = $1 AND was_current)',
        TG_TABLE_NAME) USING NEW.name;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER accept_promoted AFTER UPDATE OF is_current ON space_version
FOR EACH ROW WHEN (NEW.is_current) EXECUTE FUNCTION _accept_promoted();
CREATE OR REPLACE TRIGGER accept_promoted AFTER UPDATE OF is_current ON index_version
FOR EACH ROW WHEN (NEW.is_current) EXECUTE FUNCTION _accept_promoted();
