-- How many words a bag has. The low bits of its id hold that number, so no look-up is needed.
CREATE OR REPLACE FUNCTION _bag_length(bag bigint) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN bag & @length_mask@;

-- A table to read in SQL, with a row for each bag of each text. Only an index with passages has several for a text.
CREATE OR REPLACE FUNCTION _bagged(ix index_version) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN ix.has_passages THEN replace(@bagged@, '{i}', 'i' || ix.id) ELSE 'i' || ix.id || '_text' END
$$;

-- Why a task that compares whole texts cannot use an index, or NULL if it can.
CREATE OR REPLACE FUNCTION _needs_whole_texts(ix index_version, task text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('index %L is cut into passages, and %s compares whole texts; build another index of its corpus without --passages',
                  ix.name, task)
    WHERE ix.has_passages
$$;

-- Drop an index version's tables, or return false at once if any of them is in use.
CREATE OR REPLACE FUNCTION _try_to_drop_tables(index_id bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    tables text := (SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
                    WHERE relnamespace = 'nearsay'::regnamespace AND relkind = 'r' AND starts_with(relname, 'i' || index_id || '_'));
BEGIN
    IF tables IS NOT NULL THEN
        EXECUTE format('LOCK TABLE %1$s NOWAIT; DROP TABLE %1$s', tables);
    END IF;
    RETURN true;
EXCEPTION WHEN lock_not_available OR undefined_table THEN
    RETURN false;
END $$;

-- A version that was published may be in a reader's snapshot, so its tables are left for _drop_retired_indexes().
CREATE OR REPLACE FUNCTION _drop_index_tables() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF (CASE WHEN coalesce(OLD.version, OLD.companion_of) IS NULL THEN NOT _try_to_drop_tables(OLD.id) ELSE true END) THEN
        INSERT INTO retired_index VALUES (OLD.id);
    END IF;
    RETURN NULL;
END $$;

-- Drop the tables of the deleted versions that no snapshot can see, here or on a replica that reports its snapshots.
-- It waits for nothing, and returns how many versions are left.
CREATE OR REPLACE FUNCTION _drop_retired_indexes() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    retired bigint;
BEGIN
    FOR retired IN
        SELECT id FROM retired_index r
        WHERE age(r.xmin) > ALL (
            SELECT age(backend_xmin) FROM pg_stat_activity
            WHERE backend_xmin IS NOT NULL AND pid <> pg_backend_pid() AND coalesce(datname = current_database(), true)
            UNION ALL SELECT age(xmin) FROM pg_replication_slots WHERE xmin IS NOT NULL)
        FOR UPDATE SKIP LOCKED
    LOOP
        IF _try_to_drop_tables(retired) THEN
            DELETE FROM retired_index WHERE id = retired;
        END IF;
    END LOOP;
    RETURN (SELECT count(*) FROM retired_index);
END $$;
CREATE OR REPLACE TRIGGER drop_tables AFTER DELETE ON index_version FOR EACH ROW EXECUTE FUNCTION _drop_index_tables();

-- Whether the confidences of `classify` are out of date, and no job is calibrating them or has just failed to.
CREATE OR REPLACE FUNCTION _needs_calibrating(ix index_version) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM calibration WHERE index_id = ix.id AND due) AND NOT EXISTS (
        SELECT FROM job j
        WHERE j.kind = 'calibrate' AND j.arguments ->> 'index' = ix.name || '@' || ix.version
          AND (j.finished_at IS NULL OR (j.state <> 'succeeded' AND j.finished_at > now() - interval '5 min')))
$$;

-- Enqueue a refresh of each current index that is behind its corpus or its labels: of one corpus, or of all.
CREATE OR REPLACE FUNCTION _refresh_indexes(changed bigint, parent bigint) RETURNS SETOF bigint LANGUAGE sql AS $$
    SELECT _submit('index.refresh', jsonb_build_object('name', i.name), parent)
    FROM index_version i JOIN corpus c ON c.id = i.corpus_id
    WHERE i.is_current AND c.id = coalesce(changed, c.id) AND (i.revision < c.revision OR _needs_calibrating(i))
      AND (parent IS NOT NULL OR NOT EXISTS (
          SELECT FROM job j
          WHERE j.target = 'refresh:' || i.name
            AND (j.finished_at IS NULL OR (j.state <> 'succeeded' AND j.finished_at > now() - interval '5 min'))))
$$;

-- Delete the removed texts, except those that a job has pinned or that a current index has not yet been refreshed for.
CREATE OR REPLACE FUNCTION _forget_removed_texts() RETURNS void LANGUAGE sql AS $$
    WITH horizon AS (
        SELECT c.id, c.forgotten_until, least(
            c.revision,
            (SELECT min(revision) FROM corpus_pin WHERE corpus_id = c.id),
            (SELECT min(revision) FROM index_version WHERE corpus_id = c.id AND is_current)) AS until
        FROM corpus c
    ), free AS (
        SELECT h.id, h.until FROM horizon h JOIN corpus c USING (id)
        WHERE h.until > h.forgotten_until
        FOR NO KEY UPDATE OF c SKIP LOCKED
    ), moved AS (
        UPDATE corpus c SET forgotten_until = greatest(c.forgotten_until, free.until) FROM free WHERE c.id = free.id
    )
    DELETE FROM corpus_text t USING free WHERE t.corpus_id = free.id AND t.removed <= free.until
$$;

CREATE OR REPLACE FUNCTION _text_vectors(pass text, index_id bigint)
RETURNS TABLE (id text, text text, metadata jsonb, centroid halfvec, idf_centroid halfvec)
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    ix index_version := (SELECT i FROM index_version i WHERE i.id = index_id);
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT t.id, %s, t.metadata, b.centroid::halfvec, b.idf_centroid::halfvec
         FROM %s t JOIN i%s_bag b ON b.id = t.bag WHERE %s',
        CASE WHEN ix.has_passages THEN 'substr(t.text, t.start + 1, t.stop - t.start)' ELSE 't.text' END, _bagged(ix), index_id,
        coalesce(_both(_scope(pass, index_id), CASE WHEN ix.has_passages THEN 't.place > 0' END), 'true'));
END $$;

CREATE OR REPLACE VIEW text_vectors AS
SELECT i.name AS index, i.version, t.*
FROM index_version i, LATERAL _text_vectors(_pass(i.name), i.id) t
WHERE i.is_current;
