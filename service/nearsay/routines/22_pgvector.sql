-- Keeping clear of pgvector's known faults.

CREATE OR REPLACE FUNCTION _pgvector_before(version integer[]) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT string_to_array(substring(extversion FROM '^[0-9.]*[0-9]'), '.')::integer[] < version
    FROM pg_extension WHERE extname = 'vector'
$$;

-- Before 0.8.2 a parallel build can overflow a buffer. Each one also reserves all of maintenance_work_mem in shared
-- memory, which a container limits. So one graph at a time is built in parallel, and any others on one core.
CREATE OR REPLACE FUNCTION _before_building_graph() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF _pgvector_before('{0,8,2}') OR NOT pg_try_advisory_xact_lock(hashtextextended('nearsay graph', 0)) THEN
        SET LOCAL max_parallel_maintenance_workers = 0;
    END IF;
END $$;

-- Before 0.8.4 an insert during a vacuum can fail, or corrupt the graph. So this takes the lock that a vacuum takes,
-- and the two take turns. The lock holds up no reader, and autovacuum gives way to it.
CREATE OR REPLACE FUNCTION _before_adding_to_graph(bags regclass) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF _pgvector_before('{0,8,4}') THEN
        EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', bags);
    END IF;
END $$;
