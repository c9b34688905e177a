-- How a function that runs as its owner learns which texts its caller may see.
--
-- A search must run as its owner to read an index's tables, and a followed table's policies then say nothing of the
-- caller. So each public function first takes a pass, as the caller: the ids from `_seen`, signed with a secret that
-- only a view can read. The function that runs as the owner checks the signature, so calling it directly gains nothing.

-- A grant on this function marks a role that may read every index.
CREATE OR REPLACE FUNCTION _reads_all() RETURNS void LANGUAGE sql IMMUTABLE AS '';

-- Only a grant to a named role counts, because PUBLIC may execute every function after `pg_restore --no-acl`.
CREATE OR REPLACE FUNCTION _reads_every_index(role name) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
    WHERE oid = '_reads_all()'::regprocedure AND CASE WHEN grantee <> 0 THEN pg_has_role(role, grantee, 'USAGE') END);

-- What a pass's signature covers besides its ids, so that it is good for one index version in one transaction.
CREATE OR REPLACE FUNCTION _pass_subject(index_id bigint) RETURNS bytea LANGUAGE sql STABLE
RETURN int8send(index_id) || int4send(pg_backend_pid()) || timestamptz_send(now());

-- A row for each way to name an index version that the caller may read. A pass is a signature of 64 hex digits,
-- followed by the visible ids, or by nothing if all are visible, or by * if only the space was learned from hidden texts.
CREATE OR REPLACE VIEW _passes WITH (security_barrier) AS
SELECT named.reference, i.id AS index_id, (
    SELECT encode(sha256(secret || sha256(_pass_subject(i.id) || convert_to(listed, 'UTF8'))), 'hex') || listed
    FROM pass_secret, (
        SELECT CASE
            WHEN NOT restricted THEN coalesce(
                (SELECT '*' FROM space_version JOIN _hidden USING (corpus_id) WHERE id = i.space_id LIMIT 1), '')
            WHEN ids IS NULL OR i.revision = (SELECT revision FROM corpus WHERE id = i.corpus_id) THEN ids::text
            -- This version is behind its corpus, so under an id that has changed since, it may hold another tenant's text.
            ELSE ARRAY(SELECT seen FROM unnest(ids) seen WHERE EXISTS (
                SELECT FROM corpus_text t
                WHERE t.corpus_id = i.corpus_id AND t.id = seen COLLATE "C" AND t.removed IS NULL AND t.added <= i.revision
                OFFSET 0))::text END
        FROM (SELECT restricted, ids FROM _seen WHERE corpus_id = i.corpus_id OFFSET 0) of_corpus OFFSET 0) s (listed)
) AS pass
FROM index_version i, LATERAL (VALUES (i.name || '@' || i.version), (CASE WHEN i.is_current THEN i.name END)) named (reference)
WHERE (SELECT _reads_every_index(current_user)) OR EXISTS (
    SELECT FROM index_grant g JOIN pg_roles r ON r.rolname = g.role WHERE g.index = i.name AND pg_has_role(r.oid, 'USAGE'));

-- The caller's pass for an index, or NULL if the caller may not read it. Left to itself, Postgres would plan the view
-- again for every call, which takes longer than running it.
CREATE OR REPLACE FUNCTION _pass(index text) RETURNS text LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT pass FROM nearsay._passes WHERE reference = index);
END $$;

-- Check a pass, and turn it into a condition on the index's texts `t`. The result is NULL if nothing is hidden.
CREATE OR REPLACE FUNCTION _scope(pass text, index_id bigint) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    listed text := substr(pass, 65);
BEGIN
    IF NOT EXISTS (
        SELECT FROM pass_secret
        WHERE encode(sha256(secret || sha256(_pass_subject(index_id) || convert_to(listed, 'UTF8'))), 'hex') = left(pass, 64))
    THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'this role may not read index %L; it needs nearsay.grant_read, and SELECT on any table with row-level '
            'security that the index follows', (SELECT name FROM index_version WHERE id = index_id));
    END IF;
    RETURN CASE listed WHEN '' THEN NULL WHEN '*' THEN 'true' ELSE format('t.id = ANY (%L::text[])', listed) END;
END $$;

-- Check a pass and return the index's row. This is for functions that show none of the index's texts.
CREATE OR REPLACE FUNCTION _permitted_index(pass text, reference text) RETURNS index_version LANGUAGE plpgsql STABLE AS $$
DECLARE
    ix index_version := _index(reference);
BEGIN
    PERFORM _scope(pass, ix.id);
    RETURN ix;
END $$;

-- Join two conditions with AND. Either may be NULL.
CREATE OR REPLACE FUNCTION _both(one text, other text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN coalesce(one || ' AND ' || other, one, other);
