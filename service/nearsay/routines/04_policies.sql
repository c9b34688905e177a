-- Which texts the present role may see. A followed table's row-level security decides, at the moment of asking.
--
-- A view reads nearsay's tables with its owner's rights, but the functions that it calls run as the caller. So the
-- views here can combine what nearsay has stored with what the followed table shows the caller.

-- The corpora of which the caller may see only some texts, or none. They include dropped corpora, since spaces, runs
-- and jobs outlive the corpus that they were made from. Nothing is hidden from nearsay's own role.
CREATE OR REPLACE VIEW _hidden AS
SELECT corpus_id FROM (
    SELECT corpus_id FROM seal
    UNION ALL
    SELECT corpus_id FROM follow WHERE row_security_active(source) OR NOT EXISTS (SELECT FROM pg_class WHERE oid = source)
) guarded
WHERE NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = 'seal'::regclass), 'USAGE');

-- The ids that a followed table shows the caller, or NULL if the caller may not read its id column.
-- This runs under the caller's search path, which policies may need, so every name in it is qualified.
CREATE OR REPLACE FUNCTION _seen_ids(source regclass, id_column text) RETURNS text[]
LANGUAGE plpgsql STABLE STRICT SET extra_float_digits = 1 SET bytea_output = hex AS $$
DECLARE
    statement pg_catalog.text;
    ids pg_catalog.text[];
BEGIN
    -- The ids are spelled as a sync spells them, so a timestamp is written in UTC.
    SELECT pg_catalog.format(
        CASE WHEN a.atttypid OPERATOR(pg_catalog.=) 'pg_catalog.timestamptz'::pg_catalog.regtype
        THEN 'SELECT ARRAY(SELECT pg_catalog.concat(pg_catalog.jsonb_array_element_text('
             'pg_catalog.to_jsonb(t.%I AT TIME ZONE ''UTC0''), 0), ''+00:00'') FROM %I.%I t)'
        ELSE 'SELECT ARRAY(SELECT pg_catalog.jsonb_array_element_text(pg_catalog.to_jsonb(t.%I), 0) FROM %I.%I t)' END,
        a.attname, n.nspname, c.relname) INTO statement
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid OPERATOR(pg_catalog.=) c.relnamespace
    JOIN pg_catalog.pg_attribute a ON a.attrelid OPERATOR(pg_catalog.=) c.oid
    WHERE c.oid OPERATOR(pg_catalog.=) source AND a.attname OPERATOR(pg_catalog.=) id_column
      AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT');
    IF statement IS NOT NULL THEN
        EXECUTE statement INTO ids;
    END IF;
    RETURN ids;
END $$;

-- A query for the id, text and metadata of a followed table's rows `t`, as its corpus stores them.
CREATE OR REPLACE FUNCTION _rows_query(f follow) RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog AS $$
    SELECT format(
        'SELECT pg_catalog.jsonb_array_element_text(pg_catalog.to_jsonb(t.%I), 0) AS id, '
        'pg_catalog.concat_ws('' '', %s) AS text, (SELECT pg_catalog.to_jsonb(m.*) FROM (SELECT %s) m) AS metadata FROM %s t',
        f.id_column, (SELECT string_agg(format('t.%I', name), ', ') FROM unnest(f.text_columns) name),
        (SELECT string_agg(format('t.%I', name), ', ') FROM unnest(f.metadata_columns) name), f.source)
$$;

-- What the rows with these ids hold now, read as the caller. No row is returned unless the caller may read every
-- column that the corpus stores.
CREATE OR REPLACE FUNCTION _seen_rows(f follow, ids text[]) RETURNS TABLE (id text, text text, metadata jsonb)
LANGUAGE plpgsql STABLE SET TimeZone = 'UTC' SET extra_float_digits = 1 SET bytea_output = hex AS $$
BEGIN
    RETURN QUERY EXECUTE pg_catalog.format(
        'SELECT id, text, metadata FROM (%s) r WHERE id IN (SELECT pg_catalog.unnest($1))', nearsay._rows_query(f))
    USING ids;
EXCEPTION WHEN insufficient_privilege OR undefined_column THEN
    RETURN;
END $$;

-- Whether the log names, as a sync spells them, the ids of all the rows that may differ from the corpus. It does not
-- if rows changed with no trigger firing, if two rows can share an id, or if each session spells the ids its own way.
CREATE OR REPLACE FUNCTION _log_is_complete(f follow) RETURNS boolean LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN f.shape = _shape(f) AND (SELECT bool_and(is_watched) FROM _members(f)) AND EXISTS (
        SELECT FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_index i ON i.indrelid = c.oid
        WHERE c.oid = f.source AND a.attname = f.id_column AND (c.relkind = 'p' OR NOT c.relhassubclass)
          AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indnkeyatts = 1 AND i.indkey[0] = a.attnum
          AND a.atttypid = ANY ('{int2, int4, int8, text, varchar, bpchar, uuid}'::regtype[]));
END $$;

-- For each corpus, whether the caller sees only some of its texts, and then their ids. An id can pass from one tenant
-- to another, so a row that awaits a sync is seen only if the corpus already holds just what the row holds now.
CREATE OR REPLACE VIEW _seen AS
SELECT c.id AS corpus_id, c.name AS corpus, r.restricted, CASE WHEN r.restricted THEN (
    SELECT CASE WHEN listed IS NULL OR unsynced = '{}' THEN listed ELSE ARRAY(
        SELECT unnest(listed) EXCEPT SELECT unnest(unsynced)
        UNION ALL
        SELECT now.id FROM _seen_rows(f, unsynced) now WHERE EXISTS (
            SELECT FROM corpus_text t
            WHERE t.corpus_id = c.id AND t.id = now.id COLLATE "C" AND t.removed IS NULL AND t.text = now.text
              AND jsonb_strip_nulls(t.metadata) = jsonb_strip_nulls(now.metadata) OFFSET 0)) END
    FROM (SELECT _seen_ids(f.source, f.id_column) OFFSET 0) shown (listed), LATERAL (
        SELECT CASE WHEN _log_is_complete(f) AND NOT EXISTS (SELECT FROM follow_log WHERE corpus_id = c.id AND id IS NULL)
               THEN ARRAY(SELECT id FROM follow_log WHERE corpus_id = c.id AND id IN (SELECT unnest(listed)))
               ELSE listed END OFFSET 0) pending (unsynced)
) END AS ids
FROM corpus c LEFT JOIN follow f ON f.corpus_id = c.id,
     LATERAL (SELECT EXISTS (SELECT FROM _hidden WHERE corpus_id = c.id)) r (restricted);

-- A corpus is sealed when it stops following a table whose policies guarded its texts. Only following that same table
-- again lifts the seal, since no other table's policies say who may see what was made from those texts.
CREATE OR REPLACE FUNCTION _seal_corpus() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM seal WHERE (corpus_id, source) = (NEW.corpus_id, NEW.source);
    INSERT INTO seal SELECT OLD.corpus_id, OLD.source
    WHERE TG_OP = 'DELETE' AND NOT EXISTS (SELECT FROM pg_class WHERE oid = OLD.source AND NOT relrowsecurity)
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER seal_corpus AFTER INSERT OR DELETE ON follow FOR EACH ROW EXECUTE FUNCTION _seal_corpus();

-- Spaces and runs record their corpus by its id, because a later corpus may have the same name.
CREATE OR REPLACE FUNCTION _record_corpus() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_TABLE_NAME = 'run' THEN
        -- Of the two corpora of a match, one that follows a table is the one that policies may guard.
        NEW.corpus_id := (SELECT id FROM corpus LEFT JOIN follow ON corpus_id = id
                          WHERE name = coalesce(NEW.provenance #>> '{index,corpus}', NEW.parameters ->> 'held_out_of')
                             OR NEW.parameters -> 'match' ? name
                          ORDER BY (SELECT relrowsecurity FROM pg_class WHERE oid = source) DESC NULLS LAST LIMIT 1);
    ELSE
        -- A sense space copies the words of its base.
        NEW.corpus_id := coalesce(
            (SELECT id FROM corpus WHERE name = NEW.corpus),
            (SELECT corpus_id FROM space_version WHERE name || '@' || version = NEW.parameters ->> 'base'));
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER record_corpus BEFORE INSERT ON run FOR EACH ROW EXECUTE FUNCTION _record_corpus();
CREATE OR REPLACE TRIGGER record_corpus BEFORE INSERT ON space_version FOR EACH ROW EXECUTE FUNCTION _record_corpus();
