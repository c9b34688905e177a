-- name: drop_internal
-- Internal objects are dropped so that they can change or go, except those that a view or a trigger depends on.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('DROP %s %s', noun, name) FROM (
            SELECT 1 AS turn, 'VIEW' AS noun, oid::regclass::text AS name FROM pg_class
            WHERE relnamespace = 'nearsay'::regnamespace AND starts_with(relname, '_') AND relkind = 'v'
              AND relname NOT IN ('_hidden', '_seen', '_passes', '_result_rows', '_latest_result', '_latest_match')
            UNION ALL
            SELECT 2, 'FUNCTION', p.oid::regprocedure::text FROM pg_proc p
            WHERE pronamespace = 'nearsay'::regnamespace AND starts_with(proname, '_')
              AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = p.tableoid AND refobjid = p.oid)
            UNION ALL
            SELECT 3, 'TYPE', reltype::regtype::text FROM pg_class
            WHERE relnamespace = 'nearsay'::regnamespace AND starts_with(relname, '_') AND relkind = 'c'
        ) internal ORDER BY turn
    LOOP
        EXECUTE statement;
    END LOOP;
END $$

-- name: objects
SELECT oid FROM pg_proc WHERE pronamespace = 'nearsay'::regnamespace
UNION ALL SELECT oid FROM pg_class WHERE relnamespace = 'nearsay'::regnamespace AND relkind = 'v'

-- name: readers
-- The roles that may read every index are those with a grant on _reads_all. In a database from before that function,
-- every reader could, so the grants on _text_vectors are used.
SELECT DISTINCT given.grantee::regrole::text FROM pg_proc p, aclexplode(p.proacl) given
WHERE p.oid = coalesce(to_regproc('_reads_all'), to_regproc('_text_vectors')) AND given.grantee NOT IN (0, p.proowner)

-- name: declare_kind
INSERT INTO job_kind (kind, target, inputs, from_arguments) VALUES (%(name)s, %(target)s, %(inputs)s::jsonb, %(plain)s)
ON CONFLICT (kind) DO UPDATE
SET target = excluded.target, inputs = excluded.inputs, from_arguments = excluded.from_arguments
