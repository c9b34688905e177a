-- Stored duplicates. In `result_row`, `part` is a group. Its texts of rank 2 were scored against those of rank 1.

CREATE TYPE _duplicate AS (representative text, id text, score float8, text text, metadata jsonb);

-- Group some texts again, because the caller sees none of those that their group was scored against.
CREATE OR REPLACE FUNCTION _regrouped(ix index_version, members _duplicate[], threshold float8) RETURNS SETOF _duplicate
LANGUAGE plpgsql STABLE AS $$
DECLARE
    space space_version := _space(ix);
    ids text[] := ARRAY(SELECT id FROM unnest(members));
    bag_of jsonb;
    bags bigint[];
    leader _word[];
    scores jsonb;
BEGIN
    EXECUTE format('SELECT jsonb_object_agg(id, bag), array_agg(DISTINCT bag ORDER BY bag) FROM i%s_text WHERE id = ANY ($1)', ix.id)
    INTO bag_of, bags USING ids;
    WHILE cardinality(bags) > 0 LOOP
        leader := CASE WHEN cardinality(bags) > 1 THEN _bag_words(ix, space, bags[1]) END;
        SELECT jsonb_object_agg(bag, score) INTO scores FROM (
            SELECT bag, CASE bag WHEN bags[1] THEN 1 ELSE least(1, _score(
                ix, space, leader, _bag_words(ix, space, bag), _find_measure('blend'), @k1@, @b@)) END AS score
            FROM unnest(bags) bag OFFSET 0) scored
        WHERE score >= threshold;
        RETURN QUERY
        SELECT min(m.id COLLATE "C") FILTER (WHERE bag = bags[1]::text) OVER () COLLATE "default", m.id,
               (scores ->> bag)::float8, m.text, m.metadata
        FROM unnest(members) m, LATERAL (SELECT bag_of ->> m.id) its (bag) WHERE scores ? bag;
        bags := ARRAY(SELECT bag FROM unnest(bags) bag WHERE NOT scores ? bag::text);
    END LOOP;
END $$;

-- Return the members of the groups that still have at least two. A group whose texts of rank 1 have all changed is left
-- out, as its scores mean nothing now. With a `scope`, those texts may be merely hidden from the caller, so the rest
-- are grouped again.
CREATE OR REPLACE FUNCTION _duplicate_members(job bigint, ix index_version DEFAULT NULL, scope text DEFAULT NULL)
RETURNS TABLE (representative text, id text, score float8, text text, metadata jsonb) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        WITH member AS (
            SELECT part, min(id) FILTER (WHERE rank = 1) OVER (PARTITION BY part) AS representative, id, score, text, metadata
            FROM (%s) m
        ), grouped AS (
            SELECT representative, id, score, text, metadata FROM member WHERE representative IS NOT NULL
            UNION ALL
            SELECT again.* FROM (
                SELECT array_agg((NULL, id, score, text, metadata)::_duplicate) AS members FROM member
                WHERE representative IS NULL AND $2 GROUP BY part HAVING count(*) > 1) leaderless, _regrouped($1, members, $3) again)
        SELECT representative, id, score, text, metadata
        FROM (SELECT *, count(*) OVER (PARTITION BY representative) AS size FROM grouped) sized WHERE size > 1$q$,
        _members_query(job, scope))
    USING ix, scope <> 'true', (SELECT (options ->> 'threshold')::float8 FROM result s WHERE s.job = $1);
END $$;

CREATE OR REPLACE FUNCTION _duplicates(pass text, index_id bigint)
RETURNS TABLE (threshold float8, representative text, id text, score float8, text text, metadata jsonb)
LANGUAGE sql STABLE STRICT SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT (s.options ->> 'threshold')::float8, m.*
    FROM _latest_result l JOIN result s USING (job) JOIN index_version i ON i.id = l.index_id,
         _duplicate_members(s.job, i, _scope(pass, $2)) m
    WHERE l.index_id = $2 AND l.task = 'duplicates'
$$;

CREATE OR REPLACE VIEW duplicates AS
SELECT i.name AS index, i.version, d.* FROM index_version i, LATERAL _duplicates(_pass(i.name), i.id) d
WHERE i.is_current;
