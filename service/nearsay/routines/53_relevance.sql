-- Hits by `relevance`, as search/relevance.py finds them.

CREATE OR REPLACE FUNCTION _relevant_hits(
    ix index_version, space space_version, query _word[], raw text, measure _measure, k integer, predicate text,
    candidates integer, exact boolean, k1 float8, b float8
) RETURNS SETOF _bag_hit LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    main text := _main_centroid(space);
    probe halfvec := l2_normalize(_sum(query, main))::halfvec;
    wanted integer := greatest(k, coalesce(candidates, greatest(@relevant_candidates@, 2 * k)));
    matches _soft_match[];
    bags bigint[];
    scores float8[];
BEGIN
    SELECT array_agg(m) INTO matches FROM _soft_matches(ix, space, _without_pairs(query)) m WHERE m.weight > 0 AND m.id IS NOT NULL;
    IF exact OR ix.passages * ix.avgtl <= @scored_words@ THEN
        bags := _all_bags(ix, predicate);
    ELSE
        bags := _likely_relevant(ix, matches, predicate, wanted, k1, b);
        IF cardinality(bags) < wanted OR NOT ix.has_passages THEN
            bags := bags || _nearest(ix, main, probe, wanted, predicate);
        END IF;
    END IF;
    EXECUTE format($q$
        WITH chosen AS MATERIALIZED (
            SELECT id, words, coalesce(1 - (%2$I <=> $3), 0) AS cosine FROM i%1$s_bag WHERE id = ANY ($2)
        ), counted AS (
            SELECT held.id, m.weight * _sat(sum(m.gain), _bag_length(held.id), $4, $5, $6) / ($5 + 1) AS share
            FROM (SELECT id, unnest(words) AS word FROM chosen) held JOIN unnest($1) m ON m.id = held.word
            GROUP BY held.id, m.place, m.weight)
        SELECT array_agg(id), array_agg(_rounded(CASE WHEN _bag_length(id) > 0 THEN score ELSE $9 END))
        FROM (SELECT id, sum(part) AS score
              FROM (SELECT id, $7 * share FROM counted UNION ALL SELECT id, $8 * cosine FROM chosen) parts (id, part)
              GROUP BY id) scored$q$, ix.id, main)
    INTO bags, scores USING matches, bags, probe, ix.avgtl, k1, b, measure.align, measure.cosine, measure.minimum;
    RETURN QUERY SELECT * FROM _ranked(ix, bags, scores, k, predicate, raw);
END $$;

-- The bags that score best by the postings. The posting lists that can add most to a score for their length are read
-- first, until the budget is spent.
CREATE OR REPLACE FUNCTION _likely_relevant(
    ix index_version, matches _soft_match[], predicate text, wanted integer, k1 float8, b float8
) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    budget bigint := wanted * least(@relevant_postings@, @relevant_postings_a_word@ * (SELECT count(DISTINCT place) FROM unnest(matches)));
    afforded _soft_match[] := ARRAY(
        SELECT m FROM (SELECT m, sum(df) OVER (ORDER BY weight * gain / (df + 1) DESC, id, place) - df AS spent FROM unnest(matches) m) listed
        WHERE spent < budget);
    bags bigint[];
BEGIN
    IF afforded = '{}' THEN
        RETURN '{}';
    END IF;
    -- Testing each bag also leaves out those that were removed.
    predicate := coalesce(predicate, CASE WHEN ix.changes > 0 THEN 'true' END);
    -- Each of the query's words becomes a column, which is quicker than grouping twice.
    EXECUTE format($q$
        SELECT ARRAY(
            SELECT bag
            FROM (SELECT m.place, m.gain, unnest(p.bags) AS bag
                  FROM unnest($1) m, LATERAL (SELECT bags FROM i%s_posting WHERE word = m.id OFFSET 0) p) postings
            GROUP BY bag ORDER BY %s DESC, bag LIMIT $5)$q$, ix.id, (
        SELECT string_agg(format('%L::float8 * _sat(sum(gain) FILTER (WHERE place = %s), _bag_length(bag), $2, $3, $4)', weight, place), ' + ')
        FROM (SELECT DISTINCT place, weight FROM unnest(afforded)) words))
    INTO bags USING afforded, ix.avgtl, k1, b, CASE WHEN predicate IS NULL THEN wanted END;
    RETURN _first_passing(ix, bags, predicate, wanted);
END $$;
