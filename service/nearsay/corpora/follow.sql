-- name: table
SELECT c.oid, format('%%I.%%I', n.nspname, c.relname) AS name, c.relkind IN ('r', 'p') AS is_table
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass(%(table)s)

-- name: in_another_case
SELECT format('%%I.%%I', n.nspname, c.relname) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND lower(replace(%(table)s, '"', '')) IN (lower(c.relname), lower(n.nspname || '.' || c.relname))
  AND (n.nspname || c.relname) <> lower(n.nspname || c.relname)
ORDER BY 1 LIMIT 1

-- name: columns
-- The primary key comes first.
SELECT a.attname::text AS name, a.attnotnull AND count(i.*) > 0 AS is_key
FROM pg_attribute a
LEFT JOIN pg_index i ON i.indrelid = a.attrelid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL
                    AND i.indnkeyatts = 1 AND i.indkey[0] = a.attnum
WHERE a.attrelid = %(table)s::oid AND a.attnum > 0 AND NOT a.attisdropped
GROUP BY a.attnum, a.attname, a.attnotnull ORDER BY bool_or(i.indisprimary) IS TRUE DESC, a.attnum

-- name: source
SELECT source::oid FROM follow WHERE corpus_id = %(corpus)s

-- name: followed_by_name
SELECT f.source::text FROM follow f JOIN corpus c ON c.id = f.corpus_id WHERE c.name = %(name)s

-- name: record
WITH everything AS (INSERT INTO follow_log VALUES (%(corpus)s, NULL))
INSERT INTO follow VALUES (%(corpus)s, %(table)s::oid, %(key)s, %(texts)s, %(metadata)s)

-- name: trigger_body
DECLARE
    old_id text;
    new_id text;
BEGIN
    -- JSON spells an id alike under any DateStyle. If the column has been renamed or retyped, the user's
    -- write must still succeed, and NULL is logged.
    BEGIN
        old_id := to_jsonb(OLD.{key}) ->> 0;
        new_id := to_jsonb(NEW.{key}) ->> 0;
    EXCEPTION WHEN undefined_column OR datatype_mismatch THEN
        NULL;
    END;
    INSERT INTO nearsay.follow_log VALUES ({corpus}, coalesce(new_id, old_id));
    IF old_id <> new_id THEN
        INSERT INTO nearsay.follow_log VALUES ({corpus}, old_id);
    END IF;
    RETURN NULL;
END

-- name: install
-- The function runs as its owner, so the table's writers need no rights in nearsay's schema. Each corpus
-- has its own, because dropping it removes the triggers even where nearsay does not own the table.
CREATE FUNCTION _log_change_{corpus}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS {body};
REVOKE EXECUTE ON FUNCTION _log_change_{corpus} FROM PUBLIC;
CREATE TRIGGER nearsay_follow_{corpus} AFTER INSERT OR UPDATE OR DELETE ON {table}
FOR EACH ROW EXECUTE FUNCTION _log_change_{corpus}();
CREATE TRIGGER nearsay_follow_truncate_{corpus} AFTER TRUNCATE ON {table}
EXECUTE FUNCTION _log_change_{corpus}()

-- name: members
-- Postgres gives partitions their parent's trigger, but not tables that merely inherit.
SELECT member::regclass::text AS name, NOT is_watched AS lacks_trigger, pg_has_role(relowner, 'USAGE') AS is_owned
FROM follow f, _members(f) JOIN pg_class c ON c.oid = member
WHERE corpus_id = %(corpus)s AND (member = f.source OR NOT relispartition)

-- name: watch
CREATE TRIGGER nearsay_follow_{corpus} AFTER INSERT OR UPDATE OR DELETE ON {table}
FOR EACH ROW EXECUTE FUNCTION _log_change_{corpus}()

-- name: watch_replication
-- Logical replication, and tools that load data in bulk, fire no ordinary trigger. Only the table's owner may do this.
ALTER TABLE {table} ENABLE ALWAYS TRIGGER nearsay_follow_{corpus}

-- name: record_shape
UPDATE follow SET shape = _shape(follow) WHERE corpus_id = %(corpus)s

-- name: blinded_role
SELECT quote_ident(current_user) WHERE _hides_rows(%(table)s::text::regclass)

-- name: uninstall
DROP FUNCTION IF EXISTS _log_change_{corpus} CASCADE;
DELETE FROM follow_log WHERE corpus_id = {corpus}

-- name: has_pending_rows
SELECT EXISTS (SELECT FROM follow_log WHERE corpus_id = %(corpus)s AND logged_at <= %(until)s)
