-- Granting and revoking the right to read, and keeping those grants when the routines are installed again.

-- The privileges that a reader is granted, and PUBLIC is not. A reader of single indexes gets only those `by_pass`.
CREATE OR REPLACE VIEW _readable AS
SELECT oid, format('EXECUTE ON FUNCTION %s', oid::regprocedure) AS privilege, proname <> '_reads_all' AS by_pass
FROM pg_proc
WHERE pronamespace = 'nearsay'::regnamespace AND prorettype <> 'trigger'::regtype
  AND (prosecdef OR prosrc ~ 'nearsay[.]_pass[(]' OR proname IN (
      '_reads_all', '_reads_every_index', '_pass', '_pass_subject', '_seen_ids', '_seen_rows', '_rows_query',
      '_log_is_complete', '_shape', '_members', '_without_quotes', '_mark', '_marks'))
UNION ALL
SELECT oid, format('SELECT ON %s', oid::regclass), relname = '_passes' OR pg_get_viewdef(oid) ~ '_pass[(]'
FROM pg_class
WHERE relnamespace = 'nearsay'::regnamespace AND relkind = 'v' AND (NOT starts_with(relname, '_') OR relname = '_passes');

-- The roles whose grants on single indexes are in force. A role's rows in `index_grant` go by its name, so they outlive
-- its privileges if it is dropped and made again, or if the database is restored without privileges.
CREATE OR REPLACE VIEW _index_reader AS
SELECT r.oid::regrole AS role FROM pg_class c, aclexplode(c.relacl) given JOIN pg_roles r ON r.oid = given.grantee
WHERE c.oid = '_passes'::regclass AND r.rolname IN (SELECT role FROM index_grant);

-- Let a role search and read the views. It can change nothing.
CREATE OR REPLACE FUNCTION grant_read(role regrole) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA nearsay TO %s', role);
    EXECUTE (SELECT string_agg(format('GRANT %s TO %s', privilege, role), '; ') FROM _readable);
END $$;

-- Let a role read one index, in all its versions, through only the functions and views that name an index.
CREATE OR REPLACE FUNCTION grant_read(role regrole, index text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM index_grant g
    WHERE g.role = pg_get_userbyid($1) AND NOT EXISTS (SELECT FROM _index_reader r WHERE r.role = $1);
    INSERT INTO index_grant SELECT rolname, (_index($2)).name FROM pg_roles WHERE oid = $1 ON CONFLICT DO NOTHING;
    EXECUTE format('GRANT USAGE ON SCHEMA nearsay TO %s', role);
    EXECUTE (SELECT string_agg(format('GRANT %s TO %s', privilege, role), '; ') FROM _readable WHERE by_pass);
END $$;

-- Revoke a role's access to one index or, if none is named, to everything.
CREATE OR REPLACE FUNCTION revoke_read(role regrole, index text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    named name := (SELECT rolname FROM pg_roles WHERE oid = role);
BEGIN
    IF pg_has_role(role, (SELECT proowner FROM pg_proc WHERE oid = '_reads_all'::regproc), 'USAGE') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('role %s has nearsay''s own rights; name a reader', role);
    ELSIF index IS NOT NULL AND _reads_every_index(named) THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'role %s reads every index; revoke all, then grant the indexes that it may keep', role);
    END IF;
    DELETE FROM index_grant g WHERE g.role = named AND g.index = coalesce(split_part($2, '@', 1), g.index);
    IF NOT EXISTS (SELECT FROM index_grant g WHERE g.role = named) THEN
        EXECUTE (SELECT string_agg(format('REVOKE %s FROM %s', privilege, role), '; ') FROM _readable);
        EXECUTE format('REVOKE USAGE ON SCHEMA nearsay FROM %s', role);
    END IF;
END $$;

-- To Postgres, a function that gains an argument is a new one. The old function passes its grants and its name to the
-- new one. It stays, as a wrapper round the new one, for as long as a user's view depends on it.
CREATE OR REPLACE FUNCTION _succeed(old pg_proc, new regprocedure) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    retired name := format('_former_%s_%s', old.proname, old.pronargs);
    role text;
BEGIN
    FOR role IN SELECT coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') FROM aclexplode(old.proacl) LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', new, role);
    END LOOP;
    IF NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = old.oid) THEN
        EXECUTE format('DROP FUNCTION %s', old.oid::regprocedure);
        RETURN;
    END IF;
    EXECUTE format('ALTER FUNCTION %s RENAME TO %I', old.oid::regprocedure, retired);
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %I(%s) RETURNS %s LANGUAGE sql STABLE AS %L',
        retired, pg_get_function_arguments(old.oid), pg_get_function_result(old.oid),
        format('SELECT * FROM nearsay.%I(%s)', old.proname,
               (SELECT string_agg('$' || n, ', ') FROM generate_series(1, old.pronargs) n)));
END $$;

-- The last step of installing the routines. `former` lists the objects that existed before, whose grants are kept.
CREATE OR REPLACE FUNCTION _settle_new_routines(former oid[], readers regrole[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    added record;
    old pg_proc;
    reader regrole;
BEGIN
    -- A function that has no grants of its own is open to PUBLIC, as all are after `pg_restore --no-acl`.
    FOR added IN
        SELECT oid::regprocedure AS name FROM pg_proc WHERE pronamespace = 'nearsay'::regnamespace
           AND (prosecdef OR oid IN (SELECT oid FROM _readable)) AND proacl IS NULL
    LOOP
        EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', added.name);
    END LOOP;
    FOR added IN SELECT * FROM _readable WHERE oid <> ALL (former) LOOP
        EXECUTE format('REVOKE %s FROM PUBLIC', added.privilege);
        SELECT o.* INTO old FROM pg_proc n JOIN pg_proc o USING (pronamespace, proname)
        WHERE n.oid = added.oid AND o.oid = ANY (former);
        IF FOUND THEN
            PERFORM _succeed(old, added.oid);
        ELSE
            FOREACH reader IN ARRAY readers || ARRAY(SELECT role FROM _index_reader WHERE added.by_pass) LOOP
                EXECUTE format('GRANT %s TO %s', added.privilege, reader);
            END LOOP;
        END IF;
    END LOOP;
END $$;
