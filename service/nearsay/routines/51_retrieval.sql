-- Finding candidates and turning scored bags into hits. The SQL functions and the Python client share these.
-- `predicate` comes from _predicate().

CREATE OR REPLACE FUNCTION _passing(ix index_version, bag text, predicate text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(
        'EXISTS (SELECT FROM ' || _bagged(ix) || ' t WHERE t.bag = ' || bag || ' AND ' || predicate || ' OFFSET 0)',
        'true')
$$;

-- The first `most` of the bags that pass the filter, or all the bags if there is no filter.
CREATE OR REPLACE FUNCTION _first_passing(ix index_version, bags bigint[], predicate text, most integer)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF predicate IS NOT NULL THEN
        EXECUTE format('SELECT ARRAY(SELECT s.bag FROM unnest($1) s (bag) WHERE %s LIMIT %s)',
                       _passing(ix, 's.bag', predicate), most) INTO bags USING bags;
    END IF;
    RETURN bags;
END $$;

-- The nearest bags by the HNSW graph, which layouts 1 and 2 have.
CREATE OR REPLACE FUNCTION _nearest_in_graph(ix index_version, graph_column text, probe halfvec, wanted integer, predicate text)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    names CONSTANT text[] := '{hnsw.ef_search, hnsw.iterative_scan, enable_sort}';
    -- An iterative scan costs a fifth more. A small unfiltered search needs one only if most near bags were removed.
    scans CONSTANT text[] := CASE WHEN predicate IS NULL AND wanted <= 200 THEN '{off, relaxed_order}'
                             ELSE '{relaxed_order}' END;
    scan text;
    former text[];
    found_bags bigint[];
BEGIN
    -- pgvector's settings exist only once it is loaded. A SET clause would need a superuser to restore a dump.
    PERFORM vector_dims(probe);
    former := ARRAY(SELECT current_setting(name) FROM unnest(names) name);
    FOREACH scan IN ARRAY scans LOOP
        PERFORM set_config(name, value, true)
        FROM unnest(names, ARRAY[least(1000, greatest(wanted, 400))::text, scan, 'off']) s (name, value);
        EXECUTE format(
            'SELECT ARRAY(SELECT b.id FROM i%s_bag b WHERE %s ORDER BY b.%I <#> $1 LIMIT %s)',
            ix.id, _passing(ix, 'b.id', predicate), graph_column, wanted) INTO found_bags USING probe;
        EXIT WHEN cardinality(found_bags) = wanted;
    END LOOP;
    PERFORM set_config(name, value, true) FROM unnest(names, former) s (name, value);
    RETURN found_bags;
END $$;

-- The bags whose main centroids are nearest: `wanted` of them whenever that many pass the filter. The bags of `sharing`
-- are added, or with cells only the `extra` nearest of those. The source is chosen as in engine.planned.
CREATE OR REPLACE FUNCTION _nearest(
    ix index_version, main text, probe halfvec, wanted integer, predicate text,
    sharing bigint[] DEFAULT NULL, extra integer DEFAULT 0
) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    few CONSTANT integer := @few_passing@;
    scope text := 'true';
    passing bigint[];
    found_bags bigint[];
    is_broad boolean;
BEGIN
    -- Where every centroid is compared and nearly all texts pass, it is quicker to test only the nearest.
    IF predicate IS NOT NULL AND ix.cells = 0 AND (ix.layout >= 3 OR ix.passages <= @scanned_bags@) THEN
        EXECUTE format('SELECT count(*) > 30 FROM (SELECT * FROM i%s_text LIMIT 40) t WHERE %s', ix.id, predicate) INTO is_broad;
        found_bags := CASE WHEN is_broad THEN _first_passing(ix, _nearest(ix, main, probe, 2 * wanted, NULL), predicate, wanted) END;
        IF cardinality(found_bags) = wanted THEN
            RETURN found_bags || sharing;
        END IF;
    END IF;
    IF predicate IS NOT NULL THEN
        EXECUTE format('SELECT ARRAY(SELECT t.bag FROM %s t WHERE %s LIMIT %s)', _bagged(ix), predicate, few + 1)
        INTO passing;
        scope := CASE WHEN cardinality(passing) <= few THEN 'b.id = ANY ($2)'
                 ELSE format('b.id IN (SELECT t.bag FROM %s t WHERE %s)', _bagged(ix), predicate) END;
    END IF;
    IF ix.draft_of IS NULL AND probe IS NOT NULL AND coalesce(cardinality(passing), ix.passages) > few THEN
        IF ix.cells > 0 THEN
            found_bags := _nearest_in_cells(ix, main, probe, wanted, predicate, sharing, extra);
            IF found_bags IS NOT NULL THEN
                RETURN found_bags;
            END IF;
        ELSIF ix.layout < 3 AND ix.passages > @scanned_bags@ THEN
            found_bags := _nearest_in_graph(ix, main, probe, wanted, predicate);
            IF cardinality(found_bags) = wanted THEN
                RETURN found_bags || sharing;
            END IF;
        END IF;
    END IF;
    -- Adding zero stops the planner from using an HNSW index.
    EXECUTE format(
        'SELECT ARRAY(SELECT b.id FROM i%s_bag b WHERE %s ORDER BY (b.%I <#> $1) + 0 LIMIT %s)',
        ix.id, scope, main, wanted) INTO found_bags USING probe, passing;
    RETURN found_bags || sharing;
END $$;

-- The bags that share the most important words with the query, relative to their length, best first. Rare words are
-- read first, until `budget` postings are spent.
CREATE OR REPLACE FUNCTION _sharing_words(ix index_version, words integer[], weights float8[], budget integer, wanted integer)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    found_bags bigint[];
BEGIN
    EXECUTE format($q$
        WITH afforded AS (
            SELECT q.id, q.weight, sum(w.df) OVER (ORDER BY w.df, w.id) AS spent
            FROM unnest($1, $2) q (id, weight), LATERAL (SELECT id, df FROM i%1$s_word WHERE id = q.id OFFSET 0) w
        )
        SELECT ARRAY(
            SELECT p.bag
            FROM afforded a, LATERAL (SELECT %4$s unnest(bags) AS bag FROM i%1$s_posting WHERE word = a.id) p
            WHERE a.spent <= %2$s
            GROUP BY p.bag ORDER BY sum(a.weight) / ($3 + _bag_length(p.bag)) DESC, p.bag LIMIT %3$s)$q$,
        ix.id, budget, wanted, CASE WHEN ix.has_passages THEN 'DISTINCT' END)
    INTO found_bags USING words, weights, cardinality(weights);
    RETURN found_bags;
END $$;

-- The candidates that pass the filter: the `wanted` nearest bags, and some of the first 2 * `wanted` of `sharing`.
CREATE OR REPLACE FUNCTION _candidates(
    ix index_version, main text, probe halfvec, sharing bigint[], wanted integer, extra integer, predicate text
) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    sharing := (_first_passing(ix, sharing, predicate, 2 * wanted))[:2 * wanted];
    RETURN _nearest(ix, main, probe, wanted, predicate, sharing, extra);
END $$;

CREATE OR REPLACE FUNCTION _all_bags(ix index_version, predicate text) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    found_bags bigint[];
BEGIN
    EXECUTE format('SELECT ARRAY(SELECT DISTINCT t.bag FROM %s t WHERE %s ORDER BY 1)',
                   _bagged(ix), coalesce(predicate, 'true')) INTO found_bags;
    RETURN found_bags;
END $$;

-- `place` is that of the text's best passage, in an index that has passages.
CREATE TYPE _bag_hit AS (id text, text text, score float8, metadata jsonb, bag bigint, place integer);

-- The order among equal scores: 0 for the query's own text, 1 if only ASCII case and punctuation differ, and else 2.
CREATE OR REPLACE FUNCTION _tie_rank(stored text, query text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN stored = query THEN 0
                -- The next two tests only save time. The later ones would give the same answer.
                WHEN octet_length(stored) > 8 * length(query) THEN 2
                WHEN ascii(ltrim(stored, @tie_marks@)) | 32 <> ascii(ltrim(query, @tie_marks@)) | 32 THEN 2
                WHEN length(stored) > 2 * length(query) THEN 2
                WHEN translate(lower(stored COLLATE "C"), @tie_marks@, '') = translate(lower(query COLLATE "C"), @tie_marks@, '')
                THEN 1 ELSE 2 END
$$;

-- The best k texts of the scored bags. A removed bag has no text, and so drops out here. With passages, they are
-- the texts of the best k bags, each once.
CREATE OR REPLACE FUNCTION _ranked(
    ix index_version, bags bigint[], scores float8[], k integer, predicate text, query text
) RETURNS SETOF _bag_hit LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF ix.has_passages THEN
        RETURN QUERY EXECUTE format($q$
            SELECT * FROM (
                SELECT DISTINCT ON (t.id) t.id, t.text, s.score, t.metadata, s.bag, t.place
                FROM (SELECT * FROM unnest($1, $2) s (bag, score) ORDER BY score DESC FETCH FIRST %3$s ROWS WITH TIES) s,
                     LATERAL (SELECT * FROM %1$s t WHERE t.bag = s.bag AND %2$s OFFSET 0) t
                ORDER BY t.id, s.score DESC, t.place) best
            ORDER BY score DESC, _tie_rank(text, $3), id$q$, _bagged(ix), coalesce(predicate, 'true'), k) USING bags, scores, query;
        RETURN;
    END IF;
    RETURN QUERY EXECUTE format($q$
        SELECT t.id, t.text, s.score, t.metadata, s.bag, NULL::integer
        FROM (SELECT * FROM unnest($1, $2) s (bag, score) ORDER BY score DESC) s,
             LATERAL (SELECT * FROM i%s_text t WHERE t.bag = s.bag AND %s OFFSET 0) t
        ORDER BY s.score DESC, _tie_rank(t.text, $3), t.id LIMIT %s$q$, ix.id, coalesce(predicate, 'true'), k) USING bags, scores, query;
END $$;
