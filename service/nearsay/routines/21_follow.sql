-- These functions read only the catalogs, so no lock on a followed table holds them up.

-- A followed table, with its partitions and the tables that inherit from it.
CREATE OR REPLACE FUNCTION _members(f follow) RETURNS TABLE (member oid, file oid, trigger_version xid, is_watched boolean)
LANGUAGE plpgsql STABLE ROWS 1 SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE family (id) AS (
        SELECT f.source::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)
    SELECT c.oid, c.relfilenode, t.xmin, t.tgenabled IN ('O', 'A') IS TRUE
    FROM family JOIN pg_class c ON c.oid = family.id
    LEFT JOIN pg_trigger t ON t.tgrelid = c.oid AND t.tgname = ('nearsay_follow_' || f.corpus_id)::name;
END $$;

-- A hash that changes whenever rows may have changed with no trigger firing: a table was rewritten, truncated, attached
-- or detached, a column was replaced, a trigger was switched (even off and on), or an unwatched table was written.
CREATE OR REPLACE FUNCTION _shape(f follow) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN encode(sha256(convert_to(concat(
        (SELECT array_agg((member, file, trigger_version, CASE WHEN NOT is_watched THEN
                    pg_stat_get_tuples_inserted(member) + pg_stat_get_tuples_updated(member)
                    + pg_stat_get_tuples_deleted(member) END) ORDER BY member) FROM _members(f)),
        (SELECT array_agg((attname, attnum, atttypid) ORDER BY attnum) FROM pg_attribute
         WHERE attrelid = f.source AND attname = ANY (f.id_column || f.text_columns || f.metadata_columns))
    ), 'UTF8')), 'hex');
END $$;

-- Ask for each table whose shape has changed to be read again whole.
CREATE OR REPLACE FUNCTION _notice_unlogged_changes() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH changed AS (
        UPDATE follow SET shape = _shape(follow) WHERE corpus_id IN (
            SELECT corpus_id FROM follow f WHERE shape IS DISTINCT FROM _shape(f) FOR NO KEY UPDATE SKIP LOCKED)
        RETURNING corpus_id)
    INSERT INTO follow_log SELECT corpus_id, NULL FROM changed;
END $$;

CREATE OR REPLACE FUNCTION _sync_followed_tables() RETURNS SETOF bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM _notice_unlogged_changes();
    RETURN QUERY
    SELECT _submit('corpus.sync', jsonb_build_object('name', c.name, 'periodic', true))
    FROM follow f JOIN corpus c ON c.id = f.corpus_id
    WHERE EXISTS (SELECT FROM follow_log l WHERE l.corpus_id = c.id) AND NOT EXISTS (
        SELECT FROM job j WHERE j.kind = 'corpus.sync' AND j.target = 'corpus:' || c.name
          AND (j.finished_at IS NULL OR (j.state <> 'succeeded' AND j.finished_at > now() - interval '1 min')))
      -- Without triggers every sync reads the whole table, so syncs are spaced out by a second for each 2,000 texts.
      AND (c.changed_at + c.texts * interval '0.5 ms' < now() OR (SELECT bool_and(is_watched) FROM _members(f)) IS NOT FALSE);
END $$;

-- Whether row-level security may hide any of a table's rows from the current role.
CREATE OR REPLACE FUNCTION _hides_rows(source regclass) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT row_security_active(source) AND (
        SELECT bool_or(polpermissive AND is_open) IS NOT TRUE OR bool_or(NOT polpermissive AND NOT is_open) IS TRUE
        FROM pg_policy, LATERAL (SELECT pg_get_expr(polqual, polrelid) = 'true' AS is_open) rule
        WHERE polrelid = source AND polcmd IN ('r', '*')
          AND EXISTS (SELECT FROM unnest(polroles) role WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(role, 'USAGE') END))
$$;
