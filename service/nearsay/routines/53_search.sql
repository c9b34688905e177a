-- Search, compare and explain. The functions that take a pass run as their owner, so that a role which was granted them
-- once can read the tables of index versions built later.

CREATE OR REPLACE FUNCTION _check_count(name text, value integer) RETURNS void LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF (value BETWEEN 1 AND @largest_k@) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            '%s is %L; give a number from 1 to %s', name, value, _grouped(@largest_k@));
    END IF;
END $$;

-- The start of a statement that scores the bags `b` which meet a condition, against a query of so many `words`. Its
-- parameters are $2, the query's centroid; $3, its words' importances; $4, their sum; and $5, their unit vectors.
-- In `aligned`, `best` has each query word's best cosine in the bag, and `align` is the measure of that name. Each query
-- word becomes a column, which is several times faster than joining words to words.
CREATE OR REPLACE FUNCTION _aligning(ix index_version, space space_version, words integer, centroid text, condition text)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN (SELECT format($q$
        WITH chosen AS MATERIALIZED (
            SELECT b.id, b.words, coalesce(1 - (b.%2$I <=> $2), 0) AS cosine FROM i%1$s_bag b WHERE %3$s
        ), similar_words AS MATERIALIZED (
            SELECT w.id, w.%4$I AS g, %5$s FROM i%1$s_word w WHERE w.id = ANY (ARRAY(SELECT DISTINCT unnest(words) FROM chosen))
        ), matched AS (
            SELECT held.id, min(held.cosine) AS cosine, ARRAY[%6$s] AS best, sum(g * greatest(0, %7$s)) / sum(g) AS r
            FROM (SELECT id, cosine, unnest(words) AS word FROM chosen) held JOIN similar_words s ON s.id = held.word
            GROUP BY held.id OFFSET 0
        ), aligned AS (
            SELECT id, cosine, best, coalesce(2 * p * r / nullif(p + r, 0), 0) AS align
            FROM (SELECT *, -(best::vector <#> $3::vector) / $4 AS p FROM matched OFFSET 0) sides
        )$q$, ix.id, centroid, condition, space.weights, string_agg(format('-(w.unit <#> $5[%1$s]) AS s%1$s', n), ', '),
        string_agg(format('greatest(0, max(s%s))', n), ', '), string_agg('s' || n, ', '))
    FROM generate_series(1, words) n);
END $$;

-- Hits by blend, align or a centroid measure.
CREATE OR REPLACE FUNCTION _vector_hits(
    ix index_version, space space_version, query _word[], raw text, measure _measure, k integer, predicate text,
    candidates integer, exact boolean
) RETURNS SETOF _bag_hit LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    main text := _main_centroid(space);
    centroid text := coalesce(measure.centroid, main);
    words _word[] := _without_pairs(query);
    ids integer[];
    weights float8[];
    units vector[];
    bags bigint[];
    scores float8[];
    uses_main boolean := measure.cosine > 0 AND centroid = main;
    usual integer := CASE WHEN uses_main THEN @candidates@ ELSE @candidates_off_centroid@ END;
    wanted integer := greatest(k, coalesce(candidates, greatest(usual, 2 * k)));
BEGIN
    SELECT array_agg(q.id), array_agg(_importance(q, space.weights)), array_agg(q.unit) INTO ids, weights, units
    FROM unnest(words) q;
    IF NOT exact THEN
        IF measure.align > 0 OR NOT uses_main THEN
            bags := _sharing_words(ix, ids, weights, @postings_per_candidate@ * wanted, @sharing_per_candidate@ * wanted);
        END IF;
        bags := _candidates(ix, main, l2_normalize(_sum(query, main))::halfvec, bags, wanted,
                            CASE WHEN uses_main THEN wanted / @candidates_per_extra@ ELSE 2 * wanted END, predicate);
    END IF;
    EXECUTE _aligning(ix, space, cardinality(words), centroid, CASE
        WHEN NOT exact THEN 'b.id = ANY ($1)' WHEN predicate IS NULL THEN 'true'
        ELSE format('b.id IN (SELECT t.bag FROM %s t WHERE %s)', _bagged(ix), predicate) END
    ) || format($q$
        SELECT array_agg(id), array_agg(_rounded(score))
        FROM (%s UNION ALL SELECT id, $8 FROM chosen WHERE words = '{}') scored (id, score)$q$, CASE
            WHEN measure.align > 0 THEN 'SELECT id, $6 * align + $7 * cosine FROM aligned'
            ELSE 'SELECT id, $7 * cosine FROM chosen WHERE cardinality(words) > 0' END)
    INTO bags, scores
    USING bags, l2_normalize(_sum(query, centroid))::halfvec, weights, (SELECT sum(w) FROM unnest(weights) w), units,
          measure.align, measure.cosine, measure.minimum;
    RETURN QUERY SELECT * FROM _ranked(ix, bags, scores, k, predicate, raw);
END $$;

-- The k best hits by any measure. `query` has the words of the text `raw`.
CREATE OR REPLACE FUNCTION _hits(
    ix index_version, space space_version, query _word[], raw text, k integer, measure _measure, predicate text,
    candidates integer, exact boolean, k1 float8, b float8
) RETURNS SETOF _bag_hit LANGUAGE plpgsql STABLE AS $$
DECLARE
    words _word[] := _without_pairs(query);
    -- How many of the best bags are looked at. With passages, many may belong to one text.
    depth integer := k * CASE WHEN ix.has_passages THEN @widening@ ELSE 1 END;
    hits _bag_hit[];
    passing integer;
BEGIN
    PERFORM _check_count('candidates', coalesce(candidates, 1));
    IF cardinality(words) > @query_words@ THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the query has %s distinct words, over the limit of %s; shorten it',
            cardinality(words), _grouped(@query_words@));
    ELSIF cardinality(words) = 0 THEN
        RETURN;
    ELSIF measure.retrieval = 'ShortList' THEN
        RETURN QUERY
        SELECT h.id, h.text, _score(ix, space, query, _bag_words(ix, space, h.bag), measure, k1, b), h.metadata, h.bag, h.place
        FROM _hits(ix, space, query, raw, greatest(k, coalesce(candidates, greatest(@short_list@, 2 * k))),
                   _find_measure('blend'), predicate, NULL, exact, k1, b) h
        ORDER BY 3 DESC, _tie_rank(h.text, raw), h.id COLLATE "C" LIMIT k;
        RETURN;
    END IF;
    LOOP
        IF measure.retrieval = 'Postings' THEN
            hits := ARRAY(SELECT h FROM _sts_query_hits(ix, space, words, raw, depth, predicate, k1, b) h LIMIT k);
        ELSIF measure.retrieval = 'Relevant' THEN
            hits := ARRAY(SELECT h FROM _relevant_hits(ix, space, query, raw, measure, depth, predicate, candidates, exact, k1, b) h LIMIT k);
        ELSE
            hits := ARRAY(SELECT h FROM _vector_hits(ix, space, query, raw, measure, depth, predicate, candidates, exact) h LIMIT k);
        END IF;
        EXIT WHEN NOT ix.has_passages OR cardinality(hits) = k OR depth >= ix.passages;
        EXECUTE format('SELECT count(*) FROM (SELECT FROM %s t WHERE %s GROUP BY id LIMIT %s) t', _bagged(ix), coalesce(predicate, 'true'), k)
        INTO passing;
        EXIT WHEN cardinality(hits) >= passing;
        depth := depth * @widening@;
    END LOOP;
    RETURN QUERY SELECT * FROM unnest(hits);
END $$;

-- One page of the hits for a query as it was typed, and the words that were searched for.
-- A deeper search may order the first hits differently. So the list is made by ever deeper searches, each of which adds
-- the hits that the earlier ones lacked, and every page is cut from that same list.
CREATE OR REPLACE FUNCTION _page(
    ix index_version, scope text, query text, k integer, measure _measure, filter jsonb, min_score float8, candidates integer,
    exact boolean, k1 float8, b float8, correct boolean, syntax boolean, prefix boolean, skipped integer,
    OUT hits _bag_hit[], OUT described _word[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    space space_version := _space(ix);
    predicate text := _both(scope, _predicate(filter, ix.layout));
    words text[];
    size integer := k;
    tier _bag_hit[];
BEGIN
    PERFORM _check_count('k', k);
    IF skipped NOT BETWEEN 0 AND @largest_k@ - k THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'offset is %s; give a number from 0 to %s', skipped, _grouped(@largest_k@ - k));
    ELSIF syntax OR prefix THEN
        SELECT * INTO query, predicate FROM _understood(ix, query, syntax IS TRUE, prefix IS TRUE, predicate);
    END IF;
    words := _analyse(space, _as_held(ix, query, scope), @query_characters@);
    IF correct THEN
        words := _corrected(ix, space, words, scope);
    END IF;
    described := _described(ix, space, words);
    LOOP
        tier := ARRAY(SELECT h FROM _hits(ix, space, described, query, size, measure, predicate, candidates, exact IS TRUE, k1, b) h);
        hits := CASE WHEN hits IS NULL THEN tier
                ELSE hits || ARRAY(SELECT h FROM unnest(tier) h WHERE h.id NOT IN (SELECT id FROM unnest(hits))) END;
        EXIT WHEN size >= skipped + k OR cardinality(tier) < size;
        size := least(size * @widening@, @largest_k@);
    END LOOP;
    IF filter IS NOT NULL THEN
        PERFORM _warn_of_keys(ix, filter, ARRAY(SELECT (h.id, '', h.score, h.metadata)::hit FROM unnest(hits) h), scope);
    END IF;
    hits := ARRAY(SELECT h FROM unnest(hits[skipped + 1:skipped + k]) h WHERE (h.score < min_score) IS NOT TRUE);
END $$;

CREATE OR REPLACE FUNCTION _search(
    pass text, index text, query text, k integer, measure text, filter jsonb, min_score float8, candidates integer,
    exact boolean, k1 float8, b float8, correct boolean, syntax boolean, prefix boolean, skipped integer
) RETURNS SETOF hit LANGUAGE plpgsql STABLE ROWS 10 SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    ix index_version := _index(index);
    scope text := _scope(pass, ix.id);
BEGIN
    RETURN QUERY SELECT h.id, h.text, h.score, h.metadata
    FROM unnest((_page(ix, scope, query, k, _find_measure(coalesce(measure, _usual_measure(ix)), k1, b), filter, min_score,
                       candidates, exact, k1, b, correct, syntax, prefix, coalesce(skipped, 0))).hits) h;
END $$;

-- The best passages of each hit. Each further round searches the same texts again, without the passages already taken.
CREATE OR REPLACE FUNCTION _passages(
    pass text, index text, query text, k integer, per_text integer, measure text, filter jsonb, min_score float8,
    correct boolean, syntax boolean, prefix boolean, skipped integer
) RETURNS TABLE (id text, passage text, start integer, score float8, metadata jsonb)
LANGUAGE plpgsql STABLE ROWS 10 SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    ix index_version := _index(index);
    scope text := _scope(pass, ix.id);
    used _measure := _find_measure(coalesce(measure, _usual_measure(ix)));
    page record;
    ids text[];
    taken _bag_hit[];
BEGIN
    IF NOT ix.has_passages THEN
        RAISE invalid_parameter_value USING MESSAGE = format(@no_passages@, ix.name);
    ELSIF (per_text BETWEEN 1 AND @most_passages@) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format('per_text is %L; give a number from 1 to @most_passages@', per_text);
    END IF;
    page := _page(ix, scope, query, k, used, filter, min_score, NULL, false, @k1@, @b@, correct, syntax, prefix, coalesce(skipped, 0));
    ids := ARRAY(SELECT h.id FROM unnest(page.hits) h);
    taken := page.hits;
    FOR round IN 2..CASE WHEN ids = '{}' THEN 1 ELSE per_text END LOOP
        taken := taken || ARRAY(SELECT h FROM _hits(ix, _space(ix), page.described, query, cardinality(ids), used, (
            SELECT _other_passages(array_agg(t.id), array_agg(t.place)) FROM unnest(taken) t), NULL, true, @k1@, @b@) h);
    END LOOP;
    RETURN QUERY EXECUTE format($q$
        SELECT h.id, substr(h.text, p.start + 1, p.stop - p.start), p.start, h.score, h.metadata
        FROM unnest($1) WITH ORDINALITY h, LATERAL (SELECT * FROM i%s_passage WHERE id = h.id AND place = h.place OFFSET 0) p
        ORDER BY array_position($2, h.id), h.ordinality$q$, ix.id) USING taken, ids;
END $$;

-- A condition that passes the other passages of some texts. A title, at place 0, stands for the first passage.
CREATE OR REPLACE FUNCTION _other_passages(ids text[], places integer[]) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('t.id = ANY (%L) AND greatest(t.place, 1) || '' '' || t.id <> ALL (%L)',
                  array_agg(DISTINCT id), array_agg(greatest(place, 1) || ' ' || id))
    FROM unnest(ids, places) taken (id, place)
$$;

CREATE OR REPLACE FUNCTION _similar(
    pass text, index text, itself text, k integer, measure text, filter jsonb, min_score float8, candidates integer,
    exact boolean, k1 float8, b float8
) RETURNS SETOF hit LANGUAGE plpgsql STABLE ROWS 10 SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    ix index_version := _index(index);
    scope text := _scope(pass, ix.id);
    space space_version := _space(ix);
    its_bag bigint;
    its_text text;
    hits hit[];
BEGIN
    PERFORM _check_count('k', k);
    EXECUTE format('SELECT bag, text FROM i%s_text t WHERE %s', ix.id, _both('id = $1', scope))
    INTO its_bag, its_text USING itself;
    IF its_bag IS NULL AND itself IS NOT NULL THEN
        RAISE no_data_found USING MESSAGE = format(
            'index %L has no text with id %L; if it is new, wait for the refresh or search by its text', index, itself);
    END IF;
    hits := ARRAY(
        SELECT (h.id, h.text, h.score, h.metadata)::hit
        FROM _hits(ix, space, _bag_words(ix, space, its_bag), its_text, k + 1,
                   _find_measure(coalesce(measure, _usual_measure(ix)), k1, b),
                   _both(scope, _predicate(filter, ix.layout)), candidates, exact IS TRUE, k1, b) h);
    PERFORM _warn_of_keys(ix, filter, hits, scope);
    RETURN QUERY SELECT * FROM unnest(hits) h WHERE h.id <> itself AND (h.score < min_score) IS NOT TRUE LIMIT k;
END $$;

CREATE OR REPLACE FUNCTION _compare(pass text, index text, text_a text, text_b text, measure text, k1 float8, b float8)
RETURNS float8 LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    ix index_version := _permitted_index(pass, index);
    space space_version := _space(ix);
BEGIN
    RETURN _score(ix, space, _text_words(ix, space, text_a), _text_words(ix, space, text_b),
                  _find_measure(measure, k1, b), k1, b);
END $$;

-- A fitted space has a word pair only if some text had it, which could reveal a hidden text. So if any are hidden from
-- the caller, no pair is listed, and a pair's share is divided between its words.
CREATE OR REPLACE FUNCTION _explain(pass text, index text, text_a text, text_b text, measure text, k1 float8, b float8)
RETURNS SETOF term LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    ix index_version := _index(index);
    hides_pairs boolean := _scope(pass, ix.id) IS NOT NULL;
    space space_version := _space(ix);
BEGIN
    RETURN QUERY
    SELECT t.side, shown, min(t.match) FILTER (WHERE t.word = shown), _rounded(min(t.similarity) FILTER (WHERE t.word = shown)),
           _rounded(sum(t.share / cardinality(words)))
    FROM _terms(ix, space, _text_words(ix, space, text_a), _text_words(ix, space, text_b),
                _find_measure(measure, k1, b), k1, b) WITH ORDINALITY t,
         LATERAL (SELECT CASE WHEN hides_pairs AND strpos(t.word, ' ') > 0
                         THEN array_remove(array_remove(string_to_array(t.word, ' '), @text_start@), @text_end@)
                         ELSE ARRAY[t.word] END) w (words), unnest(words) shown
    GROUP BY t.side, shown ORDER BY t.side, abs(sum(t.share / cardinality(words))) DESC, min(t.ordinality);
END $$;

CREATE OR REPLACE FUNCTION _embed(pass text, index text, raw text, measure text) RETURNS vector
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    ix index_version := _permitted_index(pass, index);
    space space_version := _space(ix);
BEGIN
    IF measure NOT IN ('centroid', 'idf-centroid') THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            '%L has no vector; choose centroid or idf-centroid', measure);
    END IF;
    RETURN l2_normalize(_sum(
        _text_words(ix, space, raw), coalesce((_find_measure(coalesce(measure, 'blend'))).centroid, _main_centroid(space))));
END $$;
